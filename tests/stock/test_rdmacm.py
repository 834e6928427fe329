"""Packaged programs that connect through librdmacm."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from stacks.network import Network
from stock.pair import has_rdma_listener, has_tcp_listener, run_in_turn, wait_until_ready
from stock.test_tools import Checks
from support import builds
from support.case import add_test
from support.counters import assert_crossed
from support.process import Process, run

HOST = "127.0.0.1"
GROUP = "239.1.2.3"
# Well above what connecting takes, so that the counters show the messages themselves.
COUNT, SIZE = 50, 1000
CONNECTIONS = 4
FIRST_PORT = 19765  # for TCP, in a network namespace of the test's own

# Each takes a second, whatever its share of the processors.
QPERF_TESTS_AT_ONCE = 4
QPERF_RC_TESTS = ["rc_bw", "rc_bi_bw", "rc_lat", "rc_rdma_read_bw", "rc_rdma_read_lat",
                  "rc_rdma_write_bw", "rc_rdma_write_lat", "rc_rdma_write_poll_lat",
                  "rc_compare_swap_mr", "rc_fetch_add_mr", "ver_rc_compare_swap",
                  "ver_rc_fetch_add"]
QPERF_OTHER_TESTS = ["uc_bw", "uc_bi_bw", "uc_lat", "uc_rdma_write_bw", "uc_rdma_write_lat",
                     "uc_rdma_write_poll_lat", "ud_bw", "ud_bi_bw", "ud_lat"]


class Programs(Checks):
    def meet(self, device, server, client, at_least_bytes, is_ready=None):
        """Of several devices, the traffic must cross the last."""
        launcher = self.on(device)
        sides = run_in_turn([*launcher, *server],
                            is_ready or (lambda _: has_rdma_listener(self.fabric)),
                            [*launcher, *client], cwd=self.dir)
        assert_crossed(launcher, at_least_bytes, f"softhca{device.count(',')}")
        return sides


class Examples(Programs):
    """rdma-core's, from the system."""

    def program(self, name):
        return name

    def check_rping(self, device, host, *options):
        command = [self.program("rping"), "-a", host, "-C", COUNT, "-S", SIZE, "-V", "-v", *options]
        # Each ping is read by the server, and written back.
        server, client = self.meet(device, [*command, "-s"], [*command, "-c"], 2 * COUNT * SIZE)
        pings = re.findall(r"^ping data: (rdma-ping-\d+: .*)", client.stdout, re.MULTILINE)
        self.assertEqual(len(pings), COUNT, client)
        self.assertEqual(re.findall(r"ping data: (.*)", server.stdout), pings)

    def check_both_ways(self, device, name, *options):
        command = [self.program(name), "-c", CONNECTIONS, "-C", COUNT, "-S", SIZE, *options]
        for side in self.meet(device, [*command, "-b", HOST], [*command, "-s", HOST],
                              2 * CONNECTIONS * COUNT * SIZE):
            self.assertIn("data transfers complete", side.stdout, side)

    def check_mckey(self, device, *sender_options):
        def has_joined(receiver):
            return "joined" in Path(f"/proc/{receiver.pid}/fd/1").read_text()

        command = [self.program("mckey"), "-m", GROUP, "-b", HOST, "-C", COUNT, "-S", SIZE]
        for side in self.meet(device, ["stdbuf", "-oL", *command],
                              [*command, "-s", *sender_options], COUNT * SIZE, has_joined):
            self.assertIn("data transfers complete", side.stdout, side)

    def check_one_message(self, device, server, client, *options):
        for side in self.meet(device, [self.program(server), *options],
                              [self.program(client), "-s", HOST, *options], 16):
            self.assertRegex(side.stdout, r": end 0\n", side)

    def check_rsockets_fail(self, name):
        process = run(*self.on("roce"), self.program(name), "-s", HOST)
        self.assertGreater(process.status, 0, process)
        self.assertRegex(process.stderr, r"\Arsocket( failed)?: Operation not supported\n\Z")


class SystemExamples(Examples):
    def test_rping_passes_over_an_efa(self):
        self.check_rping("efa,hns", HOST)

    def test_cmtime(self):
        command = ["cmtime", "-c", 200]
        launcher = self.on("roce")
        # The server never ends.
        with Process(*launcher, *command, "-b", HOST) as server:
            wait_until_ready(server, lambda _: has_rdma_listener(self.fabric))
            client = run(*launcher, *command, "-s", HOST)
        self.assertEqual(client.status, 0, client)
        self.assertEqual(client.stderr + server.stderr, "")
        self.assertNotIn("error", client.stdout + server.stdout)
        self.assertRegex(client.stdout, r"(?m)^disconnect +:", client)
        assert_crossed(launcher, 1)


class CondaForgeExamples(Examples):
    """rdma-core 65's."""

    def program(self, name):
        return builds.rdma_core_65() / "bin" / name

    def test_cmtime(self):
        """This release's two sides also meet over TCP. It connects with QPs, and without."""
        launcher = self.on("roce")
        command = [*Network(self).enter, *launcher, self.program("cmtime"), "-b", HOST, "-C", HOST,
                   "-p", FIRST_PORT, "-P", 2, "-c", 200, "-n", 2]
        for side in run_in_turn([*command, "-L"],
                                lambda server: has_tcp_listener(server, FIRST_PORT), command):
            self.assertEqual(side.stderr, "", side)
            self.assertNotIn("error", side.stdout, side)
        assert_crossed(launcher, 1)


class Perftest(Programs):
    def check_perftest_cm(self, device, program, *options):
        size = 8 if "atomic" in program else SIZE
        command = [program, "-R", "-F", "-n", COUNT, *options]
        command += [] if "atomic" in program else ["-s", size]
        _, client = self.meet(device, command, [*command, HOST], COUNT * size)
        self.assertRegex(client.stdout, r"rdma_cm QPs\s*: ON", client)
        self.assertRegex(client.stdout, rf"(?m)^ {size} +\d+\s", client)


class Fio(Programs):
    def check_verb(self, verb):
        blocks, size = 256, 16 << 20
        job = ["fio", "--name=job", "--ioengine=rdma", "--port=8998", f"--size={size}",
               f"--bs={size // blocks}"]
        # fio allows no RNR retry, so the server has a receive ready for every block.
        sides = self.meet("roce", [*job, "--rw=read", f"--iodepth={blocks}"],
                          [*job, "--rw=write", "--iodepth=16", f"--hostname={HOST}",
                           f"--verb={verb}"], size)
        for side in sides:
            self.assertIn("err= 0", side.stdout, side)
        self.assertIn("io=16.0MiB", sides[1].stdout, sides[1])


class Qperf(Checks):
    def run_one(self, network, port, device, test, options):
        launcher = [builds.softhca(), "run", "--fabric", self.dir / test, "--device", device, "--"]
        command = [*network.enter, *launcher, "qperf", "--listen_port", port]
        # With the connection manager it frees its MR under a busy QP, which is rightly reported.
        tidy = "--use_cm" not in options
        server, client = run_in_turn(command, lambda server: has_tcp_listener(server, port),
                                     [*command, HOST, "--time", 1, *options, test, "quit"], tidy)
        for line in re.findall(r"(?m)^softhca: .*", server.stderr + client.stderr):
            self.assertIn("was deregistered", line)
        self.assertRegex(client.stdout, rf"\A{test}:\n( +\w+ += +[\d.]*[1-9].*\n)+quit:\n\Z")
        self.assertEqual(re.sub(r"(?m)^softhca: .*\n", "", client.stderr), "")
        assert_crossed(launcher, 1)

    def check_all(self, device, tests, *options):
        network = Network(self)
        builds.main()
        with ThreadPoolExecutor(QPERF_TESTS_AT_ONCE) as pool:
            runs = [pool.submit(self.run_one, network, port, device, test, options)
                    for port, test in enumerate(tests, FIRST_PORT)]
        for test, outcome in zip(tests, runs):
            with self.subTest(test):
                outcome.result()

    def test_with_the_connection_manager(self):
        self.check_all("roce", QPERF_RC_TESTS, "--use_cm", 1)

    def test_by_lid(self):
        """Without the connection manager it sends no GRH, which RoCE requires."""
        self.check_all("ib", QPERF_RC_TESTS + QPERF_OTHER_TESTS)


for kind, device in (SystemExamples, "roce"), (SystemExamples, "ib"), (CondaForgeExamples, "roce"):
    for name, (check, *arguments) in {
        "rping": (Examples.check_rping, HOST),
        "rping_own_qp": (Examples.check_rping, HOST, "-q"),
        "ucmatose": (Examples.check_both_ways, "ucmatose"),
        "ucmatose_migrating": (Examples.check_both_ways, "ucmatose", "-m"),
        "udaddy": (Examples.check_both_ways, "udaddy"),
        "rdma_server": (Examples.check_one_message, "rdma_server", "rdma_client"),
        "rdma_xserver": (Examples.check_one_message, "rdma_xserver", "rdma_xclient"),
        "rdma_xserver_xrc": (Examples.check_one_message, "rdma_xserver", "rdma_xclient", "-c", "x"),
    }.items():
        add_test(kind, f"{name}_{device}", check, device, *arguments)
del kind  # unittest runs a class once for each global that names it

# It sleeps for three seconds.
add_test(SystemExamples, "mckey_roce", Examples.check_mckey, "roce")
add_test(CondaForgeExamples, "mckey_ib_send_only", Examples.check_mckey, "ib", "-o")
for name in "rstream", "udpong":
    add_test(SystemExamples, f"{name}_fails", Examples.check_rsockets_fail, name)
    add_test(CondaForgeExamples, f"{name}_fails", Examples.check_rsockets_fail, name)

for operation in "send", "write", "read", "atomic":
    for program in f"ib_{operation}_lat", f"ib_{operation}_bw":
        add_test(Perftest, program, Perftest.check_perftest_cm, "roce", program)
add_test(Perftest, "ib_write_bw_ib_many_qps", Perftest.check_perftest_cm, "ib", "ib_write_bw",
         "-q", CONNECTIONS)
add_test(Perftest, "ib_send_lat_ud", Perftest.check_perftest_cm, "roce", "ib_send_lat", "-c", "UD")

for verb in "write", "read", "send":
    add_test(Fio, verb, Fio.check_verb, verb)
