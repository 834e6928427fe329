"""The C tests, with each case's peers on the far host."""

from net.base import JUMBO, NetCase
from net.hosts import INTERFACE
from support import builds
from support.case import add_test

ENDLESS = 100000
RELIABLE = ["!*U[CD]*", "!u[cd]_*"]

# Each program, with the patterns that choose its cases. docs/network.md has the differences.
PROGRAMS = {
    **dict.fromkeys([
        "verbs/atomic", "verbs/cq", "verbs/cq_timing", "verbs/datagram", "verbs/device",
        "verbs/device_memory", "verbs/dmabuf", "verbs/import", "verbs/length_error", "verbs/memory",
        "verbs/notification", "verbs/null_mr", "verbs/ordering", "verbs/paging",
        "verbs/parent_domain", "verbs/placement", "verbs/protection", "verbs/rereg", "verbs/srq",
        "verbs/state_effect", "verbs/stream", "verbs/tag_matching", "verbs/thread", "verbs/window",
        "verbs/xrc", "efa/peers", "efa/transfer", "hns/attach", "cm/channel", "cm/datagram",
        "cm/destroy", "cm/disconnect", "cm/endpoint", "cm/load", "cm/migrate", "cm/own_qp", "cm/qp",
        "net/exit", "net/gathering"], []),
    "verbs/guest": ["!no_network_port*", "!a_target_without_descriptors*"],
    # A megabyte of UC overflows a default socket buffer.
    "verbs/transfer": ["!sizes_around_each_boundary: UC*"],
    # A packet does not name the QP that sent it. With `retry_cnt` 0, one overflow is fatal.
    "verbs/retry": ["!*accepts_only_its_peer", "!*: LID", "!seven_rnr*: long*"],
    # A stopped peer times out. That takes half a second, so few of the others wait for it.
    "verbs/peer_loss": ["!rc_waits*", "!killed_*", "killed_*: long send", "killed_*: read"],
    # Likewise. And a refusal that follows a long response may be lost with its end.
    "verbs/revocation": ["!*: destruction*", "!*: RESET*", "!*: ERR*", "!no_read*long"],
    # These two GIDs would be those of silent hosts.
    "efa/error": ["!*another device", "!*no device"],
    # Its server never opens the port.
    "cm/connect": ["!a_port_where_nobody_listens*"],
}
UNDER_LOSS = {
    "verbs/atomic": [],
    "verbs/ordering": RELIABLE,
    "verbs/stream": [],
    "verbs/transfer": [*RELIABLE, "!*each_path_mtu"],
    # A QP that refuses a request says so only once, as on hardware.
    "verbs/xrc": ["every_operation*", "one_file*"],
    "efa/transfer": RELIABLE,
}


class Clients(NetCase):
    def check(self, program, patterns):
        folder = program.split("/")[0]
        self.run_client(program, *patterns, device=folder if folder in ("efa", "hns") else "roce")
        self.assert_arrived(self.far, 1)

    def check_under_loss(self, program, patterns, split):
        self.start_losing(split)
        self.check(program, patterns)
        for host in self.hosts:
            self.assertGreater(host.lost(), 0)


class Lossless(Clients):
    mtu = JUMBO


class LosingPackets(Clients):
    pass


class LosingTrains(Clients):
    """The kernel keeps up to 64 datagrams together, and they are lost together."""

    mtu = JUMBO
    build = staticmethod(builds.sanitized)


class Sharing(Clients):
    def test_port(self):
        self.near.ip(f"ntable change name arp_cache dev {INTERFACE} mcast_probes {ENDLESS}")
        self.check("net/sharing", [])

    def test_with_loopback_down(self):
        """No process learns its place among the sockets, so a stopped one would hold up others."""
        for host in self.hosts:
            host.ip("link set lo down")
        self.check("net/sharing", ["others_start*"])
        for host in self.hosts:
            self.assertGreater(self.counts(host, "rx_handed_over")["rx_handed_over"], 0)


for program, patterns in PROGRAMS.items():
    add_test(Lossless, program, Clients.check, program, patterns)
for program, patterns in UNDER_LOSS.items():
    add_test(LosingPackets, program, Clients.check_under_loss, program, patterns, True)
for program in "verbs/atomic", "verbs/stream", "efa/transfer":
    add_test(LosingTrains, program, Clients.check_under_loss, program, UNDER_LOSS[program], False)
