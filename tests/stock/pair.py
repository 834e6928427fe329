"""Runs a stock server and its client, which meet over TCP on loopback."""

import socket
import time
from pathlib import Path

from support.process import WATCHDOG_SECONDS, Process

TCP_LISTEN = "0A"
POLL_SECONDS = 0.005


def free_port():
    with socket.socket() as probe:
        probe.bind(("", 0))
        return probe.getsockname()[1]


def is_listening(port):
    """Asks the kernel: a trial connection would be the only one that the server accepts."""
    rows = [line.split() for table in Path("/proc/net").glob("tcp*")
            for line in table.read_text().splitlines()]
    return any(row[1].endswith(f":{port:04X}") and row[3] == TCP_LISTEN for row in rows)


def wait_for_listener(server, port):
    """Returns early if the server ends, so that its output explains the client's failure."""
    deadline = time.monotonic() + WATCHDOG_SECONDS
    while not is_listening(port) and time.monotonic() < deadline:
        if server.wait(POLL_SECONDS) is not None:
            return


def run_pair(server_command, client_command, **options):
    """Both must succeed. Returns the finished server and client."""
    port = free_port()
    with Process(*server_command, "-p", port, **options) as server:
        wait_for_listener(server, port)
        with Process(*client_command, "-p", port, "127.0.0.1", **options) as client:
            # A server whose client has failed may wait for ever.
            server.wait(WATCHDOG_SECONDS if client.wait() == 0 else 1)
    if server.status or client.status:
        raise AssertionError(f"{server}{client}")
    return server, client
