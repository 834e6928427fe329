#!/usr/bin/env python3
"""Runs softhca's tests, and ends with the line `N passed, N failed[, N skipped]`."""

import argparse
import os
import sys
import unittest
from pathlib import Path

from support import builds
from support.report import print_summary
from support.workers import run_groups


def flatten(suite):
    for test in suite:
        yield from flatten(test) if isinstance(test, unittest.TestSuite) else [test]


def leave_enclosing_softhca():
    for name in list(os.environ):
        if name.startswith("SOFTHCA_") or name in ("LD_PRELOAD", "LD_LIBRARY_PATH"):
            del os.environ[name]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=builds.SOURCE / "build", metavar="DIR",
                        help="the build directory (default: build)")
    parser.add_argument("--interop", action="store_true",
                        help="run the checks against Soft-RoCE and tshark, in place of the tests")
    parser.add_argument("--aarch64", action="store_true",
                        help="run a cross build's C tests under qemu-user, in place of the tests")
    parser.add_argument("--jobs", type=int, default=2, metavar="N",
                        help="how many tests run at once (default: %(default)s)")
    parser.add_argument("--list", action="store_true", help="print the tests' names and stop")
    parser.add_argument("words", nargs="*", metavar="WORD",
                        help="run only the tests whose name contains one of these")
    arguments = parser.parse_args()
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")

    leave_enclosing_softhca()
    builds.use(arguments.build)
    loader = unittest.TestLoader()
    folders = [str(builds.SOURCE / name) for name in ("tests", "bench")]
    pattern = ("interop_*.py" if arguments.interop
               else "emulated_*.py" if arguments.aarch64 else "test*.py")
    suites = [loader.discover(folder, pattern, top_level_dir=folder) for folder in folders]
    tests = [test for test in flatten(suites)
             if any(word in test.id() for word in arguments.words or [""])]
    if loader.errors:
        sys.exit("\n".join(loader.errors))
    if not tests:
        parser.error("no test has such a name (see --list)")
    if arguments.list:
        print("\n".join(test.id() for test in tests))
        return

    # The interop checks share one guest.
    groups = [tests] if arguments.interop else [[test] for test in tests]
    sys.exit(0 if print_summary(run_groups(groups, arguments.jobs)) else 1)


if __name__ == "__main__":
    main()
