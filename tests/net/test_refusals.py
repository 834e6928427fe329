"""What a user is told when the network cannot be used."""

import subprocess
import sys

from net.base import NetCase
from net.hosts import INTERFACE, ROCE_PORT
from stock.pair import has_tcp_listener, wait_until_ready
from support.case import add_test
from support.process import Process, run

SETUP_FAILED = 125
USAGE = 2
HELD = f"UDP port {ROCE_PORT} of {INTERFACE} is held by another"
HOLDER = f"""
import socket, sys
holder = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, int(sys.argv[1]))
holder.bind(("", {ROCE_PORT}))
print(flush=True)
sys.stdin.read()
"""


class Refusals(NetCase):
    def assert_start_refused(self, cause, status=SETUP_FAILED, **options):
        self.assert_refused(run(*self.on(self.near, **options), "true"), status, cause)

    def test_without_net_nothing_listens(self):
        self.assertEqual(self.run_client("net/no_net", "nothing*", net=None).stderr, "")

    def check_names_the_option(self, call):
        process = self.run_client("net/no_net", f"{call}*", net=None)
        self.assertCountEqual(process.stderr.splitlines(), [
            f"softhca: {host.ipv4} is not an address of this host; to reach other hosts, run with "
            "--net INTERFACE" for host in self.hosts])

    def test_paths(self):
        self.near.ip(f"route add {self.far.ipv4} dev {INTERFACE} mtu 576")
        stderr = self.run_client("net/route", "!an_inline*").stderr
        self.assertIn("which --net names", stderr)
        for reason in "Message too long", "Permission denied":
            self.assertEqual(stderr.count(reason), 1, stderr)

    def test_an_inline_datagram_above_a_small_mtu(self):
        for host in self.hosts:
            host.ip(f"link set {INTERFACE} mtu 700")
        self.assertIn("longer than the MTU of 512 B",
                      self.run_client("net/route", "an_inline*").stderr)

    def test_the_requester_names_a_misaligned_atomic(self):
        stderr = self.run_client("verbs/protection", "a_misaligned*").stderr
        self.assertRegex(stderr, r"QP \w+: [\w-]+ of 8 B at \w+ is not aligned")

    def test_a_timeout_under_an_injected_delay_names_it(self):
        command, keywords = self.client("verbs/retry", "a_deaf*in INIT")
        keywords["env"]["SOFTHCA_FAULT"] = "delay=1ms"
        self.assertIn("an injected fault slows our packets", run(*command, **keywords).stderr)

    def test_bad_values(self):
        self.assert_start_refused("its value is empty", USAGE, net="")
        self.assert_start_refused("no network interface 'nonesuch'", net="nonesuch")
        self.assert_start_refused("no network interface 'xxx", net="x" * 100)
        self.assert_start_refused("InfiniBand device cannot use it", device="ib")
        self.assert_start_refused("one efa device at most", device="efa,efa")

    def test_a_connection_manager_on_infiniband_is_pointed_out(self):
        for devices, warned in ("ib,roce", True), ("efa,ib,roce", True), ("roce,ib", False):
            process = run(*self.on(self.near, device=devices), "true")
            self.assertEqual(process.status, 0, process)
            self.assertEqual("put roce before ib" in process.stderr, warned, process)

    def test_unfit_interface(self):
        self.near.ip(f"link set {INTERFACE} mtu 351")
        self.assert_start_refused(f"the MTU of {INTERFACE} is 351")
        self.near.ip(f"link set {INTERFACE} mtu 1500 down")
        self.assert_start_refused("is down, or has no IP address")
        # The small MTU reset IPv6's settings, and the kernel would soon make an address.
        self.near.ip(f"link set {INTERFACE} addrgenmode none", f"address flush dev {INTERFACE}",
                     f"link set {INTERFACE} up")
        self.assert_start_refused("is down, or has no IP address")

    def check_another_program_holds_the_port(self, would_share):
        with subprocess.Popen([*self.near.enter, sys.executable, "-c", HOLDER, would_share],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
            holder.stdout.readline()
            self.assert_start_refused(HELD)
        self.assertEqual(run(*self.on(self.near), "true").status, 0)

    def test_another_fabric_holds_the_port(self):
        command = [*self.on(self.near, fabric="another"), "ibv_rc_pingpong", "-g", 1, "-p", 18515]
        with Process(*command) as holder:
            wait_until_ready(holder, lambda _: has_tcp_listener(holder, 18515))
            self.assert_start_refused(HELD)


for call in "modify_qp", "create_ah", "resolve_addr":
    add_test(Refusals, f"without_net_{call}_names_it", Refusals.check_names_the_option, call)
for name, would_share in ("holds", "0"), ("would_share", "1"):
    add_test(Refusals, f"another_program_{name}_the_port",
             Refusals.check_another_program_holds_the_port, would_share)
