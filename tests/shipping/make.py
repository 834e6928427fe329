"""Runs make on the build under test, whatever the make that started the tests was given."""

import os

from support import builds
from support.process import run


def environment():
    build = os.path.relpath(builds.main(), builds.SOURCE)
    return {"MAKEFLAGS": f"-- BUILD={build} NEED=:", "DESTDIR": ""}


def make(*words, **variables):
    return run("make", "-s", "-C", builds.SOURCE, *words, env=environment() | variables)
