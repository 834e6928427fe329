"""What `softhca --help` says, which the command prints from its own tables."""

import functools
import re

from support import builds
from support.process import output


@functools.cache
def text():
    return output(builds.softhca(), "--help")


def synopsis():
    return re.findall(r"^(?:Usage:| {6}) (softhca .*)", text(), re.MULTILINE)


def commands():
    return [line.split()[1] for line in synopsis()]


def options():
    """Each as it is written with its value, such as `--trace[=FILE]`."""
    return re.findall(r"^  (?:-\w, )?(--\S+(?: [A-Z]+\b)?)", text(), re.MULTILINE)
