"""The C tests of this folder."""

from limits.sandbox import Sandbox
from support import builds
from support.case import Case, add_test
from support.process import run
from test_c import run_client

# Enough for one sysfs tree and a little more.
SMALL_DISK = "size=1m,nr_inodes=256"


class Sweeps(Case):
    """They fill a disk, and RLIMIT_NPROC does not bind root."""

    def check_program(self, name):
        launcher = Sandbox(self, tmp=SMALL_DISK).softhca_run("--fabric", "/tmp/fabric")
        process = run(*launcher, f"/mnt/{name}",
                      env={"CMOCKA_MESSAGE_OUTPUT": "TAP", "TEST_SMALL_DISK": "/tmp"})
        self.report_tap(process)
        return process

    def test_verbs(self):
        explanations = self.check_program("verbs").stderr
        self.assertIn("this process lacks the descriptors or the memory", explanations)
        self.assertNotIn("the peer is dead", explanations)

    def test_cm(self):
        self.check_program("cm")


class Others(Case):
    build = product = staticmethod(builds.main)


for program in "closing", "deletion":
    add_test(Others, program, run_client, f"tests/limits/{program}", [])
