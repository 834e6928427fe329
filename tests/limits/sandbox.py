"""A mount namespace for one test, with its own /tmp and /dev/shm, and unprivileged users."""

import os
import shutil
import socket

from support import builds, namespaces
from support.process import Process, assert_silent

# Nobody has these, and two runs of the tests seldom have the same.
USER = 1_000_000 + 2 * os.getpid()
STRANGER = USER + 1

SOFTHCA = "/mnt/softhca"


def program(name):
    return builds.main() / "tests/limits" / name


def unshare(*options):
    user = ["--user", "--map-current-user", "--keep-caps"] if os.geteuid() else []
    return ["unshare", *user, *options]


def assert_pair_works(first, second, client="/mnt/client"):
    """Two launchers each start a client, and the two meet."""
    near, far = socket.socketpair()
    with Process(*first, client, "requester", stdin=near) as requester, \
            Process(*second, client, "responder", stdin=far) as responder:
        near.close()
        far.close()
        statuses = requester.wait(), responder.wait()
    if statuses != (0, 0):
        raise AssertionError(f"{requester}{responder}")
    assert_silent(requester, responder)


class Sandbox:
    """Lasts as long as `case`. /mnt has the product and the programs of this folder. `set_up` is
    for a shell that may mount."""

    def __init__(self, case, set_up="", tmp="size=16m"):
        # The build may lie in /tmp, or in a directory that only root can enter.
        files = case.dir / "mnt"
        library_dir = builds.library_dir(builds.softhca())
        (files / "bin").mkdir(parents=True)
        for path in (library_dir / "softhca", *library_dir.glob("lib*.so"),
                     *library_dir.glob("lib*.so.1"), *program("").iterdir()):
            if path.is_file():
                shutil.copyfile(path, files / path.name)
        for path in files, *files.iterdir():
            path.chmod(0o755)

        script = f"""
            mount --bind "$0" /mnt
            mount -t tmpfs -o {tmp} tmp /tmp
            mount -t tmpfs -o size=64m shm /dev/shm
            cd /
            {set_up}
            echo ready
            exec cat
        """
        self._holder = namespaces.hold(case, [*unshare("--mount"), "sh", "-ec", script, files],
                                       "a mount namespace")
        self._case = case

    def enter(self, user=USER):
        """The words that run a program in it. Without root, there is only the one user."""
        if not os.geteuid():
            identity = ["--setuid", user, "--setgid", user]
        elif user == USER:
            identity = ["--user", "--preserve-credentials"]
        else:
            self._case.skipTest("only root can be another user")
        return ["nsenter", "--target", self._holder, "--mount", *identity, "--"]

    def softhca_run(self, *options, user=USER):
        return [*self.enter(user), SOFTHCA, "run", *options, "--"]
