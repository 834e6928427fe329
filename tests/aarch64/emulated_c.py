"""The C tests of a build for aarch64, under qemu-user. Only `make test-aarch64` runs them."""

from support import builds
from support.case import Case, add_test
from support.process import run

# It is linked statically, so what `softhca run` preloads reaches only the program inside it.
EMULATOR = "qemu-aarch64"
ENVIRONMENT = {"CMOCKA_MESSAGE_OUTPUT": "TAP"}
DEVICES = {"verbs": "roce", "cm": "roce", "efa": "efa,efa", "hns": "hns"}


class Emulated(Case):
    def check(self, program, device=None):
        launcher = [EMULATOR, *self.under_softhca("--device", device)] if device else []
        self.report_tap(run(*launcher, EMULATOR, builds.main() / program, cwd=self.dir,
                            env=ENVIRONMENT))


for folder in "unit", *DEVICES:
    for program in builds.c_programs(folder):
        add_test(Emulated, f"{folder}/{program.name}", Emulated.check, program, DEVICES.get(folder))
