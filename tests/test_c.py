"""The cmocka programs of the folders beside this file, in every build and configuration."""

from pathlib import Path

from support import builds
from support.case import Case, add_test
from support.process import run

ENVIRONMENT = {"CMOCKA_MESSAGE_OUTPUT": "TAP", "UBSAN_OPTIONS": "print_stacktrace=1"}

# Those in which threads meet, with the cases to run. The rest of them take too long for CI.
THREADED = {
    "tests/unit/lock_test": [],
    "tests/verbs/blocking": [],
    "tests/verbs/notification": [],
    "tests/verbs/revocation": ["*deregistration*", "*destruction, short*"],
    "tests/verbs/thread": ["!threads_share*", "threads_share*(one process)"],
    "tests/cm/channel": [],
    # That case needs its thread to run within half a second.
    "tests/cm/destroy": ["!an_event_thread_gets_the_event_that_it_polled"],
    "tests/cm/load": [],
    "tests/cm/migrate": [],
}


def run_unit(case, program):
    case.report_tap(run(case.build() / program, cwd=case.dir, env=ENVIRONMENT))


def run_client(case, program, options):
    launcher = case.under_softhca(*options, softhca=case.product() / "softhca")
    case.report_tap(run(*launcher, case.build() / program, cwd=case.dir, env=ENVIRONMENT))


def run_threaded(case, program, patterns):
    """To save time, that build has no command."""
    build = builds.thread_sanitized(*THREADED)
    environment = {**ENVIRONMENT, "SOFTHCA_FABRIC": case.fabric,
                   "LD_LIBRARY_PATH": build / "src/abi",
                   "TSAN_OPTIONS": "halt_on_error=1 atexit_sleep_ms=0"}
    case.report_tap(run(build / program, *patterns, cwd=case.dir, env=environment))


class Plain(Case):
    build = product = staticmethod(builds.main)


class Sanitized(Case):
    build = product = staticmethod(builds.sanitized)


class ThreadSanitized(Case):
    pass


class Clients65(Case):
    """Programs compiled and linked for rdma-core 65 run on the one build."""

    build = staticmethod(builds.against_65)
    product = staticmethod(builds.main)


def add_tests():
    """In a function, since unittest runs a class once for each global that names it."""
    for program in builds.c_programs("unit"):
        for kind in Plain, Sanitized:
            add_test(kind, f"unit/{program.name}", run_unit, program)

    for program, patterns in THREADED.items():
        add_test(ThreadSanitized, program.removeprefix("tests/"), run_threaded, program, patterns)

    configurations = {
        "roce": (["--device", "roce"], [Plain, Sanitized, Clients65]),
        "roce_no_shortcut": (["--device", "roce", "--no-shortcut"], [Plain]),
        "ib": (["--device", "ib"], [Plain]),
    }
    for program in builds.c_programs("verbs"):
        for name, (options, kinds) in configurations.items():
            for kind in kinds:
                add_test(kind, f"verbs/{program.name}/{name}", run_client, program, options)

    for device in "efa", "hns":
        add_test(Plain, f"verbs/capability/{device}", run_client, Path("tests/verbs/capability"),
                 ["--device", device])

    usual = [(Plain, "roce"), (Plain, "ib"), (Sanitized, "roce")]
    # EFA has no connection manager. The other two take seconds.
    exceptions = {"no_device": [(Plain, "efa"), (Sanitized, "efa")],
                  "backlog": [(Sanitized, "roce")],
                  "leak": [(Plain, "roce")]}
    for program in builds.c_programs("cm"):
        runs = exceptions.get(program.name, usual)
        if "_65" in (builds.SOURCE / f"{program}_test.c").read_text():
            runs = [*runs, (Clients65, "roce")]
        for kind, device in runs:
            add_test(kind, f"cm/{program.name}/{device}", run_client, program, ["--device", device])

    # Two devices, so that a sender's GID can differ from its receiver's.
    for program in builds.c_programs("efa"):
        for kind in Plain, Sanitized, Clients65:
            add_test(kind, f"efa/{program.name}", run_client, program, ["--device", "efa,efa"])

    for program in builds.c_programs("hns"):
        for kind in Plain, Sanitized, Clients65:
            add_test(kind, f"hns/{program.name}", run_client, program, ["--device", "hns"])


add_tests()
