"""The parts of the system's stacks that some releases of Debian lack."""

import re

from support import builds
from support.process import output


def require_ucx():
    if not re.search(r"^#define HAVE_IB +1$", output("ucx_info", "-b"), re.MULTILINE):
        raise builds.lacking("the system's UCX was built without verbs")


def require_what_is_named(settings):
    """`settings` is the text of a job's options or environment."""
    if "UCX_TLS" in settings:
        require_ucx()
    # Open MPI 5 dropped these.
    for component in "pt2pt", "openib":
        if component in settings and f":{component}:" not in output("ompi_info", "--parsable"):
            raise builds.lacking(f"the system's Open MPI has no {component}")
