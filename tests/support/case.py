"""The base of every test."""

import re
import tempfile
import unittest
from pathlib import Path

from support import builds

# Forked children report these too, and their exit status may go unseen.
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|: runtime error: ")
TAP_PLAN = re.compile(r"^1\.\.(\d+)$", re.MULTILINE)
TAP_RESULT = re.compile(r"^(ok|not ok) \d+ (-|# SKIP) (.*)$", re.MULTILINE)


class Case(unittest.TestCase):
    """Has a directory, `self.dir`, and a fabric that no other test shares."""

    maxDiff = None

    def setUp(self):
        directory = tempfile.TemporaryDirectory(prefix="softhca-test-")
        self.addCleanup(directory.cleanup)
        self.dir = Path(directory.name).resolve()
        self.fabric = self.dir / "fabric"

    def under_softhca(self, *options, softhca=None):
        """The words that precede a program."""
        return [softhca or builds.softhca(), "run", "--fabric", self.fabric, *options, "--"]

    def assert_refused(self, process, status, cause):
        """softhca ended with `status`, and printed only one line, which names `cause`."""
        self.assertEqual((process.status, process.stdout), (status, ""), process)
        self.assertRegex(process.stderr, r"\Asofthca: .*\n\Z")
        self.assertIn(cause, process.stderr)

    def report_tap(self, process):
        """Makes a subtest of each result that a finished process printed in the Test Anything
        Protocol. Returns the names of those that passed, and of those that were skipped."""
        results = TAP_RESULT.findall(process.stdout)
        passed = [name for verdict, mark, name in results if (verdict, mark) == ("ok", "-")]
        skipped = [name for _, mark, name in results if mark == "# SKIP"]
        failed = [name for verdict, mark, name in results if (verdict, mark) == ("not ok", "-")]

        for name in passed + skipped + failed:
            with self.subTest(name):
                if name in skipped:
                    self.skipTest("")
                if name in failed:
                    self.fail(self._details(process) if name == failed[0] else "see above")

        planned = sum(map(int, TAP_PLAN.findall(process.stdout)))
        if (not results or len(results) != planned or (process.status and not failed)
                or SANITIZER_REPORT.search(process.stderr)):
            self.fail(f"ended badly after {len(results)} of {planned} cases: "
                      + self._details(process))
        return passed, skipped

    @staticmethod
    def _details(process):
        return re.sub(r"^(ok \d|not ok \d+ # SKIP).*\n", "", str(process), flags=re.MULTILINE)


def add_test(case_class, name, method, *arguments):
    """Gives `case_class` the test `test_NAME`, which calls `method` with `arguments`."""
    setattr(case_class, "test_" + name, lambda self: method(self, *arguments))
