"""Another user can neither join a fabric nor keep its owner from having one."""

import os
from pathlib import PurePath

from limits.sandbox import SOFTHCA, STRANGER, USER, Sandbox, assert_pair_works
from support.case import Case, add_test
from support.process import Process, output, run

DEFAULT = f"/tmp/softhca-{USER}-{os.stat('/proc/self/ns/net').st_ino}"

# What the stranger puts at the default place. /tmp/own is a private directory of the user's.
OBSTACLES = {
    "directory": f"mkdir -m 777 {DEFAULT}",
    "file": f"touch {DEFAULT}",
    "link_to_the_strangers": f"mkdir -m 777 /tmp/theirs; ln -s theirs {DEFAULT}",
    "link_to_the_users": f"ln -s own {DEFAULT}",
    "dangling_link": f"ln -s absent {DEFAULT}",
    "many": f"mkdir -m 777 {DEFAULT} $(seq -f {DEFAULT}.%g 20); ln -s own {DEFAULT}.21",
}


class Users(Case):
    def setUp(self):
        super().setUp()
        self.sandbox = Sandbox(self)
        self.user = self.sandbox.enter()
        self.stranger = self.sandbox.enter(STRANGER)

    def fabric_in_use(self):
        return PurePath(output(*self.sandbox.softhca_run(), "printenv", "SYSFS_PATH")).parent

    def check_default_place_is_taken(self, obstacle):
        output(*self.user, "mkdir", "-m", "700", "/tmp/own")
        output(*self.stranger, "sh", "-ec", obstacle)
        assert_pair_works(self.sandbox.softhca_run(), self.sandbox.softhca_run())

        fabric = self.fabric_in_use()
        self.assertEqual(output(*self.user, "stat", "-c", "%F %u %a", fabric),
                         f"directory {USER} 700\n")
        self.assertEqual(output(*self.user, "find", "/tmp", "-mindepth", "2", "!", "-path",
                                f"{fabric}/*"), "")
        # Or later processes would not meet those that are running.
        output(*self.stranger, "find", "/tmp", "-maxdepth", "1", "-user", STRANGER, "-delete")
        self.assertEqual(self.fabric_in_use(), fabric)

    def test_named_place_is_the_strangers_link(self):
        output(*self.user, "mkdir", "-m", "700", "/tmp/own")
        output(*self.stranger, "ln", "-s", "own", "/tmp/fabric")
        self.assert_refused(run(*self.sandbox.softhca_run("--fabric", "/tmp/fabric"), "true"), 125,
                            f"symbolic link that belongs to user {STRANGER}")

    def test_own_link_is_followed(self):
        output(*self.user, "sh", "-ec", "mkdir -m 700 /tmp/own; ln -s own /tmp/link")
        assert_pair_works(self.sandbox.softhca_run("--fabric", "/tmp/own"),
                          self.sandbox.softhca_run("--fabric", "/tmp/link"))

    def test_stranger_cannot_join(self):
        fabric = self.fabric_in_use()
        self.assert_refused(run(*self.stranger, SOFTHCA, "run", "--fabric", fabric, "true"), 125,
                            "wrong owner")
        process = run(*self.stranger, "env", "LD_LIBRARY_PATH=/mnt", f"SOFTHCA_FABRIC={fabric}",
                      "/mnt/client", "both")
        self.assertEqual(process.status, 1, process)
        self.assertIn("wrong owner", process.stderr)

    def test_entries_stay_private_in_a_directory_that_was_opened(self):
        fabric = self.fabric_in_use()
        with Process(*self.user, "sh", "-c",
                     f"umask 0; exec {SOFTHCA} run /mnt/client endless") as running:
            running.run_until(
                lambda: output(*self.user, "find", fabric, "-type", "s", "-perm", "600"))
            output(*self.user, "chmod", "755", fabric)
            self.assertEqual(output(*self.stranger, "find", fabric, "-maxdepth", "1", "-type", "f",
                                    "(", "-readable", "-o", "-writable", ")"), "")


for name, script in OBSTACLES.items():
    add_test(Users, f"default_place_has_{name}", Users.check_default_place_is_taken, script)
