"""Counts and prints results. A test that has subtests counts as those subtests."""

import time
import unittest
from collections import Counter

SLOW_SECONDS = 2


def count_line(counts):
    line = f"{counts['passed']} passed, {counts['failed']} failed"
    return line + (f", {counts['skipped']} skipped" if counts["skipped"] else "")


class Report(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.total = Counter()

    def startTest(self, test):
        super().startTest(test)
        self.started = time.monotonic()
        self.before = self.total.copy()
        self.skip_reason = None

    def stopTest(self, test):
        super().stopTest(test)
        counts = self.total - self.before
        seconds = time.monotonic() - self.started
        notes = [self.skip_reason] if self.skip_reason else []
        if sum(counts.values()) > 1:
            notes.append(", ".join(f"{count} {what}" for what, count in counts.items()))
        if seconds >= SLOW_SECONDS:
            notes.append(f"{seconds:.0f} s")
        verdict = "FAIL" if counts["failed"] else "ok" if counts["passed"] else "skip"
        print(f"{verdict:4} {test.id()}" + (f" ({'; '.join(notes)})" if notes else ""), flush=True)

    def addSuccess(self, test):
        if self.total == self.before:
            self.total["passed"] += 1

    def addFailure(self, test, err):
        super().addFailure(test, err)
        self.total["failed"] += 1

    addError = addFailure

    def addSubTest(self, test, subtest, err):
        if err:
            self.addFailure(subtest, err)
        else:
            self.total["passed"] += 1

    def addSkip(self, test, reason):
        self.total["skipped"] += 1
        self.skip_reason = reason

    def print_summary(self):
        for test, details in self.failures:
            print(f"\n===== {test.id()}\n{details}")
        print(count_line(self.total))
