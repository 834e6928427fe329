"""What make says to a user who lacks GCC 16."""

import os
import shutil
from unittest import mock

from shipping.make import make
from support.case import Case


class Compiler(Case):
    def assert_told(self, problem, *words, **variables):
        process = make(f"BUILD={self.dir / 'build'}", *words, **variables)
        self.assertNotEqual(process.status, 0, process)
        self.assertIn(f"softhca needs GCC 16 or later, and {problem}.\n", process.stderr)
        self.assertFalse((self.dir / "build").exists())

    def write_compiler(self, name, version):
        (self.dir / name).write_text(f"#!/bin/sh\necho {version}\n")
        (self.dir / name).chmod(0o755)
        return self.dir / name

    def test_named_and_too_old(self):
        compiler = self.write_compiler("gcc", "15.2.0")
        self.assert_told(f"{compiler} is version 15.2.0", f"CC={compiler}")

    def test_named_and_missing(self):
        self.write_compiler("cc", "9")
        self.assert_told("no-such-gcc is not installed (cc is version 9)", "CC=no-such-gcc",
                         PATH=f"{self.dir}:{os.environ['PATH']}")

    def test_old_default_gives_way_to_gcc_16(self):
        self.enterContext(mock.patch.dict(os.environ))
        os.environ.pop("CC", None)
        self.write_compiler("cc", "12")
        for tool in "make", "bash", "cat":
            (self.dir / tool).symlink_to(shutil.which(tool))
        self.assert_told("gcc-16 is not installed (cc is version 12)", PATH=self.dir)
