"""Containers, and machines that are set up in unusual ways."""

import os
import random
import shutil
import signal
import time

from limits.sandbox import SOFTHCA, Sandbox, assert_pair_works, program, unshare
from stacks.network import Network
from support import builds
from support.case import Case, add_test
from support.process import Process, output, run

WORKS = {
    "64_mib_of_dev_shm": "",
    "full_dev_shm": "fallocate -l 64M /dev/shm/all",
    "read_only_home": "mount -t tmpfs -o ro home /home",
    "noexec_tmp": "mount -o remount,bind,noexec,nosuid,nodev /tmp",
    "unlistable_tmp": "chmod 1733 /tmp",
}

LIBRARIES_ALONE = ["env", "LD_LIBRARY_PATH=/mnt"]


class Mounts(Case):
    def check_works(self, set_up):
        launcher = ["env", "HOME=/home", *Sandbox(self, set_up).softhca_run()]
        assert_pair_works(launcher, launcher)

    def test_read_only_tmp(self):
        sandbox = Sandbox(self, tmp="ro")
        self.assert_refused(run(*sandbox.softhca_run(), "true"), 125,
                            "Read-only file system (--fabric DIR names another place)")
        launcher = sandbox.softhca_run("--fabric", "/dev/shm/fabric")
        assert_pair_works(launcher, launcher)

    def test_no_proc(self):
        sandbox = Sandbox(self, "mount -t tmpfs none /proc")
        self.assert_refused(run(*sandbox.softhca_run(), "true"), 125, "is /proc mounted?")
        for fabric in "", "/tmp/fabric":
            process = run(*sandbox.enter(), *LIBRARIES_ALONE, f"SOFTHCA_FABRIC={fabric}",
                          "/mnt/client", "requester")
            self.assertEqual(process.status, 1, process)
            self.assertIn("is /proc mounted?", process.stderr)

    def check_run_on_full_disk(self, fill, free_one):
        """Each run gets one step further with the sysfs tree."""
        sandbox = Sandbox(self, tmp="size=1m,nr_inodes=256")
        process = run(*sandbox.enter(), "sh", "-c", f"""
            cd /tmp; {{ {fill}; }} 2>/dev/null
            until {SOFTHCA} run -- true; do [ $? = 125 ] && {free_one} || exit; done
            rm full*; exec {SOFTHCA} run -- grep -r . /sys/class/infiniband/softhca0/""")
        self.assertEqual(process.status, 0, process)
        self.assertRegex(process.stderr, r"\A(softhca: .*: No space left on device\n){50,}\Z")
        whole = output(*sandbox.softhca_run("--fabric", "/dev/shm/whole"), "grep", "-r", ".",
                       "/sys/class/infiniband/softhca0/")
        self.assertCountEqual(process.stdout.splitlines(), whole.splitlines())
        assert_pair_works(sandbox.softhca_run(), sandbox.softhca_run())

    def test_run_without_blocks(self):
        self.check_run_on_full_disk("cat /dev/zero >full", "truncate -s -4096 full")

    def test_run_without_inodes(self):
        self.check_run_on_full_disk("n=0; while touch full$n; do n=$((n + 1)); done",
                                    "n=$((n - 1)) && rm full$n")


for name, script in WORKS.items():
    add_test(Mounts, name, Mounts.check_works, script)


class Settings(Case):
    def check_umask(self, mask):
        sandbox = Sandbox(self)
        masked = [*sandbox.enter(), "sh", "-c", f'umask {mask}; exec "$@"', "sh"]
        assert_pair_works(*[[*masked, SOFTHCA, "run", "--"]] * 2)
        assert_pair_works(*[[*masked, *LIBRARIES_ALONE, "SOFTHCA_FABRIC=/tmp/named"]] * 2)
        self.assertEqual(output(*masked, SOFTHCA, "run", "--check", "--", "sh", "-c",
                                'cat "$SOFTHCA_CHECK_LOG" /sys/class/infiniband/*/node_desc'),
                         "softhca0\n")
        self.assertEqual(output(*sandbox.enter(), "sh", "-c", "stat -c %a /tmp/*"), "700\n700\n")
        self.assertEqual(output(*sandbox.enter(), "find", "/tmp", "-mindepth", "1", "!", "-type",
                                "l", "-perm", "/022"), "")

    def test_umask_of_nothing(self):
        self.check_umask("0")

    def test_umask_of_everything(self):
        self.check_umask("777")

    def test_run_without_standard_descriptors(self):
        report = 'ls /proc/$$/fd/[012] >"$0" 2>/dev/null & wait; exec "$1" both'
        for options in [], ["--check", "--leaks", "none"]:
            process = run("sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", *self.under_softhca(*options),
                          "sh", "-c", report, self.dir / "open", program("client"))
            self.assertEqual((process.status, (self.dir / "open").read_text()), (0, ""), process)

    def test_run_with_few_descriptors(self):
        for limit in range(4, 64):
            process = run("prlimit", f"--nofile={limit}", *self.under_softhca(), "true")
            if not process.status:
                return
            self.assert_refused(process, 125, "Too many open files")
        self.fail(process)


class Containers(Case):
    def own_pids(self):
        words = unshare("--pid", "--fork", "--mount-proc")
        if run(*words, "true").status:
            raise builds.lacking("needs a PID namespace")
        return [*words, *self.under_softhca()]

    def test_two_pid_namespaces(self):
        assert_pair_works(self.own_pids(), self.own_pids(), program("client"))

    def test_one_pid_namespace_inside_the_other(self):
        assert_pair_works(self.own_pids(), self.under_softhca(), program("client"))
        assert_pair_works(self.under_softhca(), self.own_pids(), program("client"))

    def test_seccomp(self):
        for profile in "new", "old":
            confined = [program("confine"), profile, *self.under_softhca()]
            assert_pair_works(confined, confined, program("client"))
            assert_pair_works(confined, self.under_softhca(), program("client"))


class Deletion(Case):
    def test_a_later_process_shares_the_network_port(self):
        launcher = [*Network(self).enter, *self.under_softhca("--net", "veth0")]

        def await_roll():
            survivor.run_until(
                lambda: any(roll.stat().st_size for roll in self.fabric.glob("roll-*")))

        with Process(*launcher, "rping", "-s", "-a", "127.0.0.1") as survivor:
            await_roll()
            survivor.run_until((self.fabric / "ports").exists)
            # Or it might put something back before the directory is empty.
            os.kill(survivor.pid, signal.SIGSTOP)
            os.waitid(os.P_PID, survivor.pid, os.WSTOPPED)
            shutil.rmtree(self.fabric)
            os.kill(survivor.pid, signal.SIGCONT)
            await_roll()
            assert_pair_works(launcher, launcher, program("client"))


class Killed(Case):
    RUNS = int(os.environ.get("TEST_KILLED_RUNS", 50))

    def test_nothing_piles_up(self):
        sandbox = Sandbox(self)
        moments = random.Random(1)

        def names():
            """The doctor joins the fabric, and leaves it in good order."""
            output(*sandbox.softhca_run("--check"), "true")
            output(*sandbox.enter(), SOFTHCA, "doctor")
            found = output(*sandbox.enter(), "find", "/tmp", "/dev/shm", "-mindepth", "1",
                           "-maxdepth", "2", "-printf", "%f ")
            return sorted(name.partition("-")[0] for name in found.split())

        for number in range(self.RUNS):
            options = ["--check"] if number % 4 == 0 else []
            with Process(*sandbox.softhca_run(*options), "/mnt/client", "endless"):
                time.sleep(moments.uniform(0, 0.25) ** 2)
        output(*sandbox.softhca_run(), "/mnt/client", "both")

        expected = ["numbers", "ports", "softhca", "sysfs", "traffic"]
        # A killed run's children die in their own time.
        self.assertTrue(any(names() == expected for _ in range(100)), names())
        self.assertLess(int(output(*sandbox.enter(), "du", "-sk", "/tmp").split()[0]), 1024)
