"""fi_pingpong on the devices, endpoints and version that the recipes leave out."""

from stacks.base import StackCase
from stock.pair import has_tcp_listener, run_in_turn
from support import builds
from support.case import add_test
from support.counters import assert_crossed

PORT = 47592
# By default it makes 10 round trips of each size, up to 1 MiB or the endpoint's limit.
SIZES = {"1k": 1 << 10, "4k": 4 << 10, "1m": 1 << 20}
# docs/recipes.md says why RxM may end so, after its last row.
LAST_SEND_FLUSHED = r"\[error\] \S+: cq_readerr: Work Request Flushed Error\n"


def excuse_for(command):
    return LAST_SEND_FLUSHED if "ofi_rxm" in command else None


def row_pattern(size):
    return rf"(?m)^{size} +10 +=10 "


def row_bytes(size):
    return 2 * 10 * SIZES[size]


class Checks(StackCase):
    def environment(self):
        return {"FI_EFA_ENABLE_SHM_TRANSFER": 0, "FI_EFA_USE_DEVICE_RDMA": 1}

    def check_pingpong(self, size, device, provider, endpoint, *options, **settings):
        command = [*self.on(device), "fi_pingpong", "-c", "-p", provider, "-e", endpoint, *options]
        server, client = run_in_turn(command, lambda server: has_tcp_listener(server, PORT),
                                     [*command, "127.0.0.1"], excuse=excuse_for(provider),
                                     env=self.environment() | settings)
        self.assert_content(server, client)
        for side in server, client:
            self.assertRegex(side.stdout, row_pattern(size), side)
        assert_crossed(self.on(device), row_bytes(size))


class System(Checks):
    def test_rxm_on_xrc(self):
        self.check_pingpong("1m", "roce", "verbs;ofi_rxm", "rdm", "-d", "softhca0-xrc",
                            FI_OFI_RXM_USE_SRX=1)

    def test_efa_tagged(self):
        """docs/recipes.md says why libfabric 2.6 fails this."""
        self.check_pingpong("1m", "efa", "efa", "rdm", "-m", "tagged")


class CondaForge(Checks):
    """The package has no programs, so the system's runs on its library."""

    def environment(self):
        return {**super().environment(),
                "LD_PRELOAD": builds.newer_stacks() / "lib/libfabric.so.1"}

    def test_efa_direct(self):
        """Without tags this release picks `efa-direct`, whose messages are single packets."""
        self.check_pingpong("4k", "efa", "efa", "rdm")


for name, row in {
    "verbs_ib": ("1m", "ib", "verbs", "msg"),
    "verbs_datagrams": ("1k", "roce", "verbs", "dgram"),
    "rxm_tagged": ("1m", "roce", "verbs;ofi_rxm", "rdm", "-m", "tagged"),
    "efa_datagrams": ("1k", "efa", "efa", "dgram"),
}.items():
    add_test(System, name, Checks.check_pingpong, *row)
    add_test(CondaForge, name, Checks.check_pingpong, *row)
