"""Runs rdma-core's suite as its own run_tests.py does, and reports in the Test Anything Protocol.

The suite is the package `tests` in the current directory. The arguments are its own."""

import importlib
import multiprocessing
import os
import sys
import unittest


class TapResult(unittest.TestResult):
    def startTest(self, test):
        super().startTest(test)
        self.seen = len(self.errors), len(self.failures), len(self.skipped)

    def stopTest(self, test):
        super().stopTest(test)
        errors, failures, skipped = self.seen
        problems = self.errors[errors:] + self.failures[failures:]
        name = test.id().removeprefix("tests.")
        if problems:
            print(f"\nnot ok {self.testsRun} - {name}", *(text for _, text in problems), sep="\n")
        elif self.skipped[skipped:]:
            print(f"\nok {self.testsRun} # SKIP {name}")
        else:
            print(f"\nok {self.testsRun} - {name}")
        sys.stdout.flush()  # before a test forks


def main():
    multiprocessing.set_start_method("fork")  # as the suite expects, and Python 3.14 does not
    sys.path[:1] = [os.path.abspath("tests"), os.getcwd()]
    importlib.import_module("args_parser").parser.parse_args()
    suite = unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module("tests"))
    print(f"1..{suite.countTestCases()}", flush=True)
    suite.run(TapResult())


if __name__ == "__main__":
    main()
