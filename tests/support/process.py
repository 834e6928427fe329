"""Child processes that neither hang a test nor outlive it."""

import contextlib
import os
import shlex
import signal
import subprocess
import tempfile
import time

WATCHDOG_SECONDS = 300


class Process:
    """Starts a command in a process group of its own, which is killed when the `with` ends.

    `env` adds to the environment. Other keywords go to Popen."""

    def __init__(self, *command, env=None, **options):
        self.command = [str(word) for word in command]
        self.status = None
        # Files, since a pipe would wait for every descendant that holds it.
        self._files = [tempfile.TemporaryFile(), tempfile.TemporaryFile()]
        self._popen = subprocess.Popen(
            self.command, env={**os.environ, **{k: str(v) for k, v in (env or {}).items()}},
            stdout=self._files[0], stderr=self._files[1], start_new_session=True,
            **{"stdin": subprocess.DEVNULL, **options})
        self.pid = self._popen.pid

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.status = self._popen.wait()
        self.stdout, self.stderr = map(self._read, self._files)

    @staticmethod
    def _read(file):
        with file:
            file.seek(0)
            return file.read().decode(errors="replace")

    def wait(self, seconds=WATCHDOG_SECONDS):
        """Returns the exit status, or None if the process still runs."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self._popen.wait(seconds)

    def run_until(self, is_done):
        """It must neither end first, nor keep us waiting for ever."""
        deadline = time.monotonic() + WATCHDOG_SECONDS
        while not is_done():
            if self.wait(0.01) is not None or time.monotonic() > deadline:
                raise AssertionError(f"ended early, or hung: {shlex.join(self.command)}")

    def __str__(self):
        killed = " (killed: hung, or its peer failed)" if self.status == -signal.SIGKILL else ""
        return (f"\n$ {shlex.join(self.command)}\n{self.stdout}{self.stderr}"
                f"[status {self.status}{killed}]")


def run(*command, seconds=WATCHDOG_SECONDS, **options):
    """Runs a command to its end. The result has `status`, `stdout` and `stderr`."""
    with Process(*command, **options) as process:
        process.wait(seconds)
    return process


def output(*command, **options):
    """The standard output of a command that must succeed."""
    process = run(*command, **options)
    if process.status:
        raise AssertionError(process)
    return process.stdout


def assert_silent(*processes):
    """softhca printed nothing. Launchers merge the streams, and programs leave lines unfinished."""
    for process in processes:
        if "softhca: " in process.stdout + process.stderr:
            raise AssertionError(f"softhca was not silent: {process}")
