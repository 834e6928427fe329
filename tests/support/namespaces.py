"""Namespaces that last as long as a test."""

import subprocess

from support import builds


def hold(case, command, need):
    """Returns the process number of `command`, which makes them, prints "ready", and waits for the
    end of its input. `need` names what this machine lacks if it prints anything else."""
    holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, text=True)
    case.addCleanup(holder.communicate)
    answer = holder.stdout.readline().strip()
    if answer != "ready":
        raise builds.lacking(f"needs {need}: {answer}")
    return holder.pid
