"""The product compiles without a warning against either set of headers, which checks the struct
layouts that src/abi/verbs/layout.h asserts, and has the same interface with both."""

from abi.test_symbols import exports, ours
from support import builds
from support.case import Case


class Headers(Case):
    def check_same_interface(self, build):
        for library in builds.LIBRARIES:
            self.assertEqual(exports(builds.library_dir(build / "softhca"), library), ours(library))

    def test_system(self):
        self.check_same_interface(builds.strict())

    def test_65(self):
        self.check_same_interface(builds.against_65())
