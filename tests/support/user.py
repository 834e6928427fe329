"""An unprivileged user for root to run tests as."""

import os
import pwd

from support import builds

NOBODY = pwd.getpwnam("nobody")


def unprivileged(case):
    """Returns a softhca command, and the keywords with which Process runs it without privilege.
    The test's directory becomes that user's."""
    if os.geteuid():
        return builds.softhca(), {}
    os.chown(case.dir, NOBODY.pw_uid, NOBODY.pw_gid)
    # The build may lie in a directory that only root can enter.
    return (builds.install(case.dir / "prefix"),
            {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid, "extra_groups": [], "cwd": case.dir})
