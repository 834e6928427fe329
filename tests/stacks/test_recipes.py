"""Runs the commands of docs/recipes.md."""

import os
import re
import shutil
from dataclasses import dataclass

from stacks import mpi, system, test_libfabric, test_ucx
from stacks.base import StackCase
from stock.pair import has_rdma_listener, has_tcp_listener, run_in_turn
from support import builds
from support.case import add_test
from support.counters import assert_crossed
from support.process import run

# The rest needs other machines.
PAGE, _ = (builds.SOURCE / "docs/recipes.md").read_text().split("\n## CI, containers")
RECIPE = re.compile(r"^### ([^\n]+)\n(?:(?!^#).)*?^```sh\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# A command goes on after a backslash.
COMMAND = re.compile(r"(?:.*\\\n)*.+")
QPERF_PORT = 19765
MPI_RANKS = 8


@dataclass(frozen=True)
class Outcome:
    pattern: str  # of the client's output
    at_least_bytes: int
    tcp_port: int = None  # of a server that does not listen through librdmacm


PINGPONG = Outcome(test_libfabric.row_pattern("1m"), test_libfabric.row_bytes("1m"),
                   test_libfabric.PORT)
OUTCOMES = {
    "rping": Outcome(r"ping data: rdma-ping-99: ", 2 * 100 * 4096),
    "ucmatose": Outcome(r"data transfers complete", 2 * 4 * 100 * 1000),
    "perftest": Outcome(r"(?s)rdma_cm QPs\s*: ON.*\n 65536 +1000 ", 65536 * 1000),
    "qperf": Outcome(r"rc_bw:\n +bw += +[\d.]*[1-9]", 65536, QPERF_PORT),
    "fio": Outcome(r"(?s)err= 0.*io=64.0MiB", 64 << 20),
    "ucx_perftest": Outcome(r"Final: +1000 ", 65536 * 1000, test_ucx.PERFTEST_PORT),
    "verbs": PINGPONG,
    "verbs with RxM": PINGPONG,
    "efa": PINGPONG,
}


class Recipes(StackCase):
    def setUp(self):
        super().setUp()
        self.options = {"cwd": self.dir, "env": {
            "PATH": f"{builds.softhca().parent}:{os.environ['PATH']}", "TMPDIR": self.dir,
            "SOFTHCA_FABRIC": self.fabric, **mpi.AS_ROOT}}

    def shell(self, *commands):
        system.require_what_is_named("\n".join(commands))
        return [*self.isolated, "sh", "-ec", "\n".join(commands)]

    def check_server_and_client(self, heading, block):
        outcome = OUTCOMES[heading]
        *exports, server_command, client_command = COMMAND.findall(block)
        self.assertRegex(server_command, r" &\Z")

        def is_ready(server):
            if outcome.tcp_port:
                return has_tcp_listener(server, outcome.tcp_port)
            return has_rdma_listener(self.fabric)

        server, client = run_in_turn(self.shell(*exports, server_command, "wait $!"), is_ready,
                                     self.shell(*exports, client_command),
                                     excuse=test_libfabric.excuse_for(block), **self.options)
        self.assert_content(server, client)
        self.assertRegex(client.stdout, outcome.pattern, client)
        assert_crossed(self, outcome.at_least_bytes)

    def check_mpi(self, _heading, block):
        shutil.copytree(mpi.SOURCES[0].parent, self.dir, dirs_exist_ok=True)
        job = run(*self.shell(block), **self.options)
        self.assert_content(job)
        assert_crossed(self, mpi.checked_bytes(job, MPI_RANKS))


if len(RECIPE.findall(PAGE)) * 2 != PAGE.count("```"):
    raise ValueError("each block of docs/recipes.md must be `sh`, and have a `###` heading")
for heading, block in RECIPE.findall(PAGE):
    check = Recipes.check_mpi if "mpicc" in block else Recipes.check_server_and_client
    add_test(Recipes, heading.lower().replace(" ", "_"), check, heading, block)
