"""Runs each fuzz target under libFuzzer for a time. Fails if any finds a fault."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from fuzz.targets import FOLDER, TARGETS, inputs_of
from support import builds

INPUT_BYTES = 1024
RANDOM_INPUTS = 100


def sow(corpus, target):
    """Random bytes make a long series of valid steps, which libFuzzer would be slow to grow."""
    corpus.mkdir(parents=True, exist_ok=True)
    for path in inputs_of(target):
        shutil.copy(path, corpus)
    for number in range(RANDOM_INPUTS):
        (corpus / f"random-{number}").write_bytes(os.urandom(INPUT_BYTES))


def fuzz(build, target, seconds):
    corpus = build / "corpus" / target
    sow(corpus, target)
    dictionary = [f"-dict={path}" for path in FOLDER.glob(f"{target}.dict")]
    # It makes and removes fabrics there, which is slow on a disk.
    with tempfile.TemporaryDirectory(prefix="softhca-fuzz-", dir="/dev/shm") as directory:
        return subprocess.run(
            [build / "tests/fuzz/fuzzer", f"--target={target}", f"-max_total_time={seconds}",
             f"-max_len={INPUT_BYTES}", "-len_control=0", "-timeout=60", "-verbosity=0",
             "-print_final_stats=1", f"-artifact_prefix={build}/{target}-", *dictionary, corpus],
            cwd=directory).returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=builds.SOURCE / "build", metavar="DIR",
                        help="the build directory (default: build)")
    parser.add_argument("--seconds", type=int, default=600, metavar="N",
                        help="for each target (default: %(default)s)")
    parser.add_argument("targets", nargs="*", metavar="TARGET",
                        help=f"any of {', '.join(TARGETS)} (default: all)")
    arguments = parser.parse_args()
    if arguments.seconds < 1:
        parser.error("--seconds must be at least 1")
    if not set(arguments.targets) <= set(TARGETS):
        parser.error(f"the targets are {', '.join(TARGETS)}")

    builds.use(arguments.build)
    failed = []
    for target in arguments.targets or TARGETS:
        print(f"fuzz: {target}", flush=True)
        if not fuzz(builds.fuzzing(), target, arguments.seconds):
            failed.append(target)
    if failed:
        sys.exit(f"fuzz: failed: {' '.join(failed)}")


if __name__ == "__main__":
    main()
