"""The C tests of a build for aarch64, under qemu-user. Only `make test-aarch64` runs them."""

from support import builds
from support.case import Case, add_test
from support.process import run

# It is linked statically, so what `softhca run` preloads reaches only the program inside it.
EMULATOR = "qemu-aarch64"
ENVIRONMENT = {"CMOCKA_MESSAGE_OUTPUT": "TAP"}
DEVICES = {"verbs": "roce", "cm": "roce", "efa": "efa,efa", "hns": "hns"}
OTHER_DEVICES = {"cm/no_device": "efa"}
# The cases that the emulator cannot run, as patterns for the harness.
LEFT_OUT = {
    # It has a thread of its own in each process.
    "verbs/guest": ["!nothing_happens_before_*", "!nothing_remains_after_*"],
    # It has neither MADV_POPULATE_WRITE nor an mremap() that copies a mapping.
    "verbs/atomic": ["!*: on demand in two processes"],
    "verbs/paging": ["!only_a_prefetch_*"],
    # It passes no descriptor in a message without data.
    "verbs/import": ["!another_process_*"],
}
TOO_SLOW = ["cm/leak"]


class Emulated(Case):
    def check(self, program, device, patterns):
        launcher = [EMULATOR, *self.under_softhca("--device", device)] if device else []
        self.report_tap(run(*launcher, EMULATOR, builds.main() / program, *patterns,
                            cwd=self.dir, env=ENVIRONMENT))


for folder in "unit", *DEVICES:
    for program in builds.c_programs(folder):
        name = f"{folder}/{program.name}"
        if name not in TOO_SLOW:
            add_test(Emulated, name, Emulated.check, program,
                     OTHER_DEVICES.get(name, DEVICES.get(folder)), LEFT_OUT.get(name, []))
