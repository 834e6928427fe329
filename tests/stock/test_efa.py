"""rdma-core's suite and perftest on an EFA."""

from stock import test_pyverbs
from stock.pair import run_pair
from stock.test_tools import PERFTEST_ITERATIONS
from support.case import Case, add_test

MAX_SEND_BYTES = 8928


class Suite(test_pyverbs.Suite):
    skips = "efa-skips.txt"

    def test_efa(self):
        self.check_suite("efa")


class Perftest(Case):
    def check_srd(self, program, sizes):
        for size in sizes:
            # An AH needs a GID, which perftest supplies only when given its index.
            command = [*self.under_softhca("--device", "efa"), program, "-c", "SRD", "-x", 0, "-F",
                       "-n", PERFTEST_ITERATIONS, "-s", size]
            _, client = run_pair(command, command)
            self.assertRegex(client.stdout, r"Connection type *: SRD", client)
            self.assertRegex(client.stdout, rf"(?m)^ {size} +{PERFTEST_ITERATIONS}\s", client)


for operation, largest in ("send", MAX_SEND_BYTES), ("read", 3_000_000):
    for program in f"ib_{operation}_lat", f"ib_{operation}_bw":
        add_test(Perftest, program, Perftest.check_srd, program, [8, largest])
