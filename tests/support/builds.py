"""The builds under test, and conda-forge's packages. Each is made when a test first asks for it."""

import fcntl
import functools
import json
import os
import shutil
import unittest
import uuid
from pathlib import Path

from support.process import output

SOURCE = Path(__file__).resolve().parents[2]
LIBRARIES = ["libibverbs", "librdmacm", "libefa", "libhns", "libmlx5"]

_main_dir = SOURCE / "build"
_this_run = str(uuid.uuid4())


def use(directory):
    global _main_dir
    _main_dir = directory.resolve()


def _make_once(name, make):
    """Of a run's workers, the first makes it and the others wait."""
    _main_dir.mkdir(parents=True, exist_ok=True)
    with open(_main_dir / f"{name}.lock", "a+") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        lock.seek(0)
        if lock.read() != _this_run:
            make()
            lock.truncate(0)
            lock.write(_this_run)


def _build(directory, *options, targets=(), env=None):
    def make():
        if (directory / "build.ninja").exists():
            output("meson", "configure", *options, directory)
        else:
            output("meson", "setup", "--prefix=/", *options, directory, SOURCE, env=env)
        output("ninja", "-C", directory, *targets, seconds=None)  # a slow machine is no hang

    _make_once(directory.name, make)
    return directory


@functools.cache
def main():
    """The build that users get."""
    return _build(_main_dir, "-Dtests=true")


@functools.cache
def sanitized():
    """Everything under AddressSanitizer and UndefinedBehaviorSanitizer."""
    return _build(_main_dir / "sanitized", "-Db_sanitize=address,undefined", "-Db_lto=false",
                  "-Doptimization=1", "-Ddebug=false", "-Dc_args=-g1")


@functools.cache
def thread_sanitized(*programs):
    """Only these programs, libibverbs and librdmacm, under ThreadSanitizer."""
    return _build(_main_dir / "thread-sanitized", "-Db_sanitize=thread", "-Db_lto=false",
                  "-Doptimization=1", "-Ddebug=false", "-Dc_args=-g1 -Wno-tsan",
                  targets=["src/abi/librdmacm.so.1", *programs])


@functools.cache
def fuzzing():
    """The fuzz targets with libFuzzer, which only clang has."""
    return _build(_main_dir / "fuzzing", "-Db_sanitize=address,undefined", "-Db_lto=false",
                  "-Db_lundef=false", "-Doptimization=1",
                  "-Dc_args=-fsanitize=fuzzer-no-link -fno-sanitize-recover=all",
                  targets=["tests/fuzz/fuzzer"], env={"CC": "clang-22"})


@functools.cache
def against_65():
    """Everything against rdma-core 65's headers, with warnings as errors."""
    return _build(_main_dir / "against-65", "-Dwerror=true", "-Db_lto=false", "-Doptimization=1",
                  "-Ddebug=false", f"-Dpkg_config_path={rdma_core_65() / 'lib/pkgconfig'}")


def lacking(reason):
    """The exception for a test that this machine cannot run. CI may not skip it."""
    return (AssertionError if os.environ.get("CI") == "true" else unittest.SkipTest)(reason)


@functools.cache
def _conda_forge(name, *packages):
    """A prefix that has `packages`, each given as NAME=VERSION."""
    prefix = _main_dir / name
    if not shutil.which("micromamba"):
        raise lacking(f"needs micromamba, to get {', '.join(packages)} from conda-forge")

    def make():
        if not all(list(prefix.glob(f"conda-meta/{package.replace('=', '-')}.*"))
                   for package in packages):
            output("micromamba", "create", "--yes", "--prefix", prefix, "--override-channels",
                   "--channel", "conda-forge", *packages)

    _make_once(name, make)
    return prefix


def rdma_core_65():
    return _conda_forge("rdma-core-65", "rdma-core=65")


def newer_stacks():
    """The prefix of conda-forge's UCX, libfabric and Open MPI."""
    return _conda_forge("newer-stacks", "ucx=1.22", "libfabric=2.6", "openmpi=5.0")


def newer_mpich():
    """A prefix holds only one MPI."""
    return _conda_forge("newer-mpich", "ucx=1.22", "libfabric=2.6", "mpich=5.0")


def actionlint():
    return _conda_forge("actionlint", "actionlint=1") / "bin/actionlint"


def softhca():
    return main() / "softhca"


def library_dir(command):
    return command.resolve().parent


def install(prefix):
    """Installs the main build, and returns the command's path."""
    output("meson", "install", "-C", main(), "--no-rebuild", "--destdir", prefix)
    return prefix / "bin/softhca"


def c_programs(folder):
    """The test programs of tests/`folder`, as paths within any build."""
    tests = json.loads(output("meson", "introspect", "--tests", main()))
    programs = {Path(test["cmd"][0]) for test in tests}
    return sorted(program.relative_to(main()) for program in programs
                  if program.is_relative_to(main() / "tests" / folder))
