"""Correct programs, of the kinds that come closest to each rule."""

from check.test_findings import FAILED_CHECK
from stacks import mpi, system, test_libfabric
from stacks.base import StackCase
from stacks.test_ucx import PERFTEST_PORT
from stock.pair import has_rdma_listener, has_tcp_listener, run_in_turn, run_pair
from support.case import add_test

HOST = "127.0.0.1"


class Silence(StackCase):
    def checked(self, *options):
        return self.under_softhca("--check", *options)

    def check_perftest(self, *words):
        command = [*self.checked(), *words, "-F", "-n", 200]
        self.assert_content(*run_pair(command, command))

    def check_pair(self, port, *words, **options):
        command = [*self.isolated, *self.checked(), *words]
        server, client = run_in_turn(command, lambda server: has_tcp_listener(server, port),
                                     [*command, HOST], **options)
        self.assert_content(server, client)
        return client

    def test_a_packages_leak_counts_on_request(self):
        """ib_atomic_lat's server destroys nothing."""
        words = ["ib_atomic_lat", "-F", "-n", 5]
        with self.assertRaisesRegex(AssertionError, rf"(?s)leak: QP .*\[status {FAILED_CHECK}\]"):
            run_pair([*self.checked("--leaks", "all"), *words], [*self.checked(), *words])

    def test_rping(self):
        command = [*self.checked(), "rping", "-a", HOST, "-C", 20, "-V"]
        self.assert_content(*run_in_turn([*command, "-s"], lambda _: has_rdma_listener(self.fabric),
                                         [*command, "-c"]))

    def test_ucx(self):
        system.require_ucx()
        self.check_pair(PERFTEST_PORT, "ucx_perftest", "-t", "ucp_put_bw", "-s", 100_000, "-n", 50,
                        "-w", 5, env={"UCX_TLS": "rc"})

    def test_libfabric(self):
        client = self.check_pair(test_libfabric.PORT, "fi_pingpong", "-c", "-p", "verbs;ofi_rxm",
                                 "-e", "rdm", "-S", 65536, excuse=test_libfabric.LAST_SEND_FLUSHED)
        self.assertRegex(client.stdout, test_libfabric.row_pattern("64k"), client)

    def test_mpi(self):
        job = mpi.mpich().using(mpi.over_ucx("rc")).run(
            self.dir, [*self.isolated, *self.checked()], (2, []))
        self.assert_content(job)
        self.assertGreater(mpi.checked_bytes(job, 2), 0)


for name, words in {
    "write_lat": ["ib_write_lat", "-s", 1024],
    "send_bw_both_ways": ["ib_send_bw", "-b", "-s", 4096],
    "write_bw_mostly_unsignaled": ["ib_write_bw", "-b", "-s", 4096, "-Q", 50],
    "atomic_lat": ["ib_atomic_lat"],
}.items():
    add_test(Silence, name, Silence.check_perftest, *words)
