"""Each fuzz target passes its kept inputs and some random ones, under the sanitizers."""

from fuzz.targets import TARGETS, inputs_of
from support import builds
from support.case import Case, add_test
from support.process import output


class Replay(Case):
    pass


def replay(case, target):
    successes = output(builds.sanitized() / "tests/fuzz/fuzzer", f"--target={target}",
                       *inputs_of(target), cwd=case.dir,
                       env={"UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1"})
    case.assertGreater(int(successes), 0, "no input gets as far as a success any more")


for name in TARGETS:
    add_test(Replay, name, replay, name)
