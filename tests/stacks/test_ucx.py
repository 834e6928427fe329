"""UCX's own programs. ucx_perftest checks no data, but io_demo and the MPI program do."""

import re

from stacks import system
from stacks.base import StackCase
from stacks.network import ADDRESS
from stock.pair import has_rdma_listener, has_tcp_listener, run_in_turn, wait_until_ready
from support import builds
from support.case import add_test
from support.counters import assert_crossed
from support.process import Process, assert_silent, run

PERFTEST_PORT = 13337
ITERATIONS = 200

# A test of ucx_perftest, how it passes its data, and how many bytes.
MESSAGES = [("am_lat", "short", 8), ("am_bw", "bcopy", 4000), ("am_bw", "zcopy", 4000)]
READS = [("get", "bcopy", 4000), ("get", "zcopy", 100_000)]
WRITES = [("put_lat", "short", 8), ("put_bw", "bcopy", 4000), ("put_bw", "zcopy", 100_000)]
ATOMICS = [("add_lat", "short", 8), ("fadd", "short", 8), ("cswap", "short", 8)]
TRANSPORT_TESTS = {"rc_verbs": MESSAGES + READS + WRITES + ATOMICS, "ud_verbs": MESSAGES,
                   "srd": MESSAGES + READS}
PROTOCOL_TESTS = [("tag_lat", "contig", 8), ("tag_bw", "contig", 300_000),
                  ("stream_bw", "contig", 20_000), ("ucp_put_bw", "contig", 100_000),
                  ("ucp_get", "contig", 100_000), ("ucp_fadd", "contig", 8)]


class System(StackCase):
    settings = {}

    def program(self, name):
        system.require_ucx()
        return name

    def check_perftest(self, device, tests, *options, env=None):
        batch = self.dir / "batch"
        batch.write_text("".join(f"{test} -t {test} -D {layout} -s {size}\n"
                                 for test, layout, size in tests))
        command = [*self.on(device), self.program("ucx_perftest"), "-b", batch, "-f",
                   "-n", ITERATIONS, "-w", 10, *options]
        server, client = run_in_turn(
            command, lambda server: has_tcp_listener(server, PERFTEST_PORT),
            [*command, "127.0.0.1"], env=env)
        self.assert_content(server, client)
        self.assertEqual(re.findall(rf"(\w+) +{ITERATIONS} ", client.stdout),
                         [test for test, _, _ in tests], client)
        assert_crossed(self.on(device), ITERATIONS * sum(size for _, _, size in tests))

    def check_transport(self, device, transport):
        self.check_perftest(device, TRANSPORT_TESTS[transport], "-d", "softhca0:1", "-x", transport)

    def check_protocols(self, device, transport):
        self.check_perftest(device, PROTOCOL_TESTS, env={"UCX_TLS": transport, **self.settings})

    def test_sleeping(self):
        self.check_perftest("roce", PROTOCOL_TESTS[:2], "-E", "sleep", env={"UCX_TLS": "rc"})

    def check_client_and_server(self, device):
        smallest = 10_000
        command = [*self.on(device), self.program("io_demo"), "-q", "-d", f"{smallest}:500000"]
        env = {"UCX_TLS": "rc", "UCX_SOCKADDR_TLS_PRIORITY": "rdmacm"}
        # The server never ends.
        with Process(*command, env=env) as server:
            wait_until_ready(server, lambda _: has_rdma_listener(self.fabric))
            client = run(*command, "-o", "read,write", "-w", 8, "-i", ITERATIONS, "-c", 1, ADDRESS,
                         env=env)
            self.assertIsNone(server.wait(0), "the server ended")
        self.assert_content(client)
        assert_silent(server)
        self.assertNotIn("ERROR", server.stdout + client.stdout, f"{server}{client}")
        assert_crossed(self.on(device), ITERATIONS * smallest)


class CondaForge(System):
    settings = {"UCX_FENCE_MODE": "weak"}  # docs/recipes.md says why

    def program(self, name):
        return builds.newer_stacks() / "bin" / name


for device in "roce", "ib":
    add_test(System, f"client_and_server_{device}", System.check_client_and_server, device)
    for transport in "rc_verbs", "ud_verbs":
        add_test(System, f"{transport}_{device}", System.check_transport, device, transport)
for transport in "rc", "ud":
    add_test(System, f"protocols_{transport}", System.check_protocols, "roce", transport)
for transport in "srd", "ud_verbs":
    add_test(CondaForge, f"{transport}_efa", System.check_transport, "efa", transport)
add_test(CondaForge, "protocols_srd", System.check_protocols, "efa", "srd")
