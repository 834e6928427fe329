"""Runs a stock server and its client, which meet on loopback."""

import contextlib
import fcntl
import os
import re
import socket
import struct
import time
from pathlib import Path

from support.process import WATCHDOG_SECONDS, Process, assert_silent

TCP_LISTEN = "0A"
POLL_SECONDS = 0.005
FLOCK = struct.Struct("hhqqi4x")
# In the fabric's file of ports, only a listener holds a lock this far out.
LISTENERS_OFFSET = 2**62


def free_port():
    """From a range of this worker's own, and below those that the kernel gives to clients."""
    first = 10_000 + os.getpid() % 200 * 100
    for port in range(first, first + 100):
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("", port))
            return port
    raise AssertionError(f"no TCP port is free from {first}")


def has_tcp_listener(server, port):
    """Asks the kernel: a trial connection would be the only one that the server accepts."""
    rows = []
    with contextlib.suppress(OSError):  # it has just ended
        rows = [line.split() for table in Path(f"/proc/{server.pid}/net").glob("tcp*")
                for line in table.read_text().splitlines()]
    return any(row[1].endswith(f":{port:04X}") and row[3] == TCP_LISTEN for row in rows)


def has_rdma_listener(fabric):
    question = FLOCK.pack(fcntl.F_RDLCK, os.SEEK_SET, LISTENERS_OFFSET, 0, 0)
    with open(fabric / "ports") as ports:
        return FLOCK.unpack(fcntl.fcntl(ports, fcntl.F_OFD_GETLK, question))[0] != fcntl.F_UNLCK


def wait_until_ready(server, is_ready):
    """Returns early if the server ends, so that its output explains the client's failure."""
    deadline = time.monotonic() + WATCHDOG_SECONDS
    while time.monotonic() < deadline and server.wait(POLL_SECONDS) is None:
        # What it asks about may not exist yet, or any more.
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if is_ready(server):
                return


def run_in_turn(server_command, is_ready, client_command, silent=True, excuse=None, **options):
    """The client starts once is_ready(server). Both must succeed, and are returned. With `silent`,
    softhca must have nothing to say of either. A failure that only says `excuse` is none."""
    with Process(*server_command, **options) as server:
        wait_until_ready(server, is_ready)
        with Process(*client_command, **options) as client:
            # A server whose client has failed may wait for ever.
            server.wait(WATCHDOG_SECONDS if client.wait() == 0 or excuse else 1)
    for process in server, client:
        if excuse and re.fullmatch(excuse, process.stderr):
            process.status = 0
    if server.status or client.status:
        raise AssertionError(f"{server}{client}")
    if silent:
        assert_silent(server, client)
    return server, client


def run_pair(server_command, client_command, **options):
    """For programs that take `-p PORT` for TCP, and are the client when given a host."""
    port = free_port()
    return run_in_turn([*server_command, "-p", port],
                       lambda server: has_tcp_listener(server, port),
                       [*client_command, "-p", port, "127.0.0.1"], **options)
