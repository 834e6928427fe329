"""Brief random walks. Their length is in kills and steps, so a slow machine walks as far."""

import re

from support import builds
from support.case import SANITIZER_REPORT, Case
from support.process import run

PROGRAM = "tests/walk/walk"
COUNT = re.compile(r"^ *(\d+)  (.*)$", re.MULTILINE)
# The seed alone does not decide the others, which are too rare to be sure of in a brief walk.
SURE_COUNTS = ["kills", "stops", "calms", "RC QPs connected", "sends completed",
               "writes completed", "reads completed", "atomics completed", "RC receives completed",
               "UC and UD receives completed", "requests failed", "requests flushed",
               "completion events", "invalid calls refused", "QPs reset", "QPs destroyed"]


class Walk(Case):
    def walk(self, build, *options, seed, kills):
        process = run(*self.under_softhca(*options, softhca=build / "softhca"), build / PROGRAM,
                      "--seed", seed, "--kills", kills, "--steps", 2000 * kills,
                      env={"UBSAN_OPTIONS": "print_stacktrace=1"})
        self.assertEqual(process.status, 0, process)
        self.assertIsNone(SANITIZER_REPORT.search(process.stderr), process)
        counts = {name: int(count) for count, name in COUNT.findall(process.stdout)}
        self.assertEqual([name for name in SURE_COUNTS if not counts[name]], [], process)

    def test_roce(self):
        self.walk(builds.main(), "--quiet", seed=1, kills=50)

    def test_ib_without_the_shortcut(self):
        self.walk(builds.main(), "--quiet", "--device", "ib", "--no-shortcut", seed=2, kills=30)

    def test_sanitized_with_explanations(self):
        self.walk(builds.sanitized(), seed=3, kills=20)

    def test_bad_options_are_refused(self):
        for words, cause in [([], "usage"), (["--kills", "1", "more"], "usage"),
                             (["--kills", "-1"], "--kills takes a number from 1"),
                             (["--steps", "1", "--processes", "1"], "from 2 to 16")]:
            process = run(builds.main() / PROGRAM, *words)
            self.assertEqual(process.status, 2, process)
            self.assertIn(cause, process.stderr)
