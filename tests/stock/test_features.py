"""XRC, shared receive queues, on-demand paging, device memory and timestamps in stock programs."""

import re

from stock.pair import run_pair
from stock.test_tools import ADDRESSING, PERFTEST_ITERATIONS, Checks
from support.case import add_test

LARGE_SIZE = 3_000_000
XSRQ_OPTIONS = {"plain": [], "events": ["-e"], "odp": ["-o"], "large": ["-s", LARGE_SIZE]}
# ibv_rc_pingpong refuses -P without on-demand paging, and -j with it.
MEMORY_OPTIONS = {
    "odp": ["-o"],
    "odp_prefetch": ["-o", "-P"],
    "implicit_odp": ["-O"],
    "implicit_odp_prefetch": ["-O", "-P"],
    "device_memory": ["-j"],
}
PERFTEST_FEATURES = {
    "xrc": (["-c", "XRC"], ["send", "write", "read", "atomic"]),
    "odp": (["--odp"], ["send", "write", "read"]),  # perftest itself refuses atomics
    "srq": (["--use-srq"], ["send"]),
    "xrc_odp": (["-c", "XRC", "--odp"], ["send"]),
    "srq_odp": (["--use-srq", "--odp"], ["send"]),
}


class Features(Checks):
    def play(self, device, program, *options):
        command = [*self.on(device), program, *ADDRESSING[device], *options]
        sides = run_pair(command, command)
        for side in sides:
            # Some failures, such as that of a prefetch, do not change the exit status.
            self.assertEqual(side.stderr, "", side)
        return sides

    def check_xsrq(self, device, *options):
        # Only its last send is signaled, so the queue has an entry for each.
        for side in self.play(device, "ibv_xsrq_pingpong", "-n", 100, *options):
            self.assertIn("success", side.stdout, side)

    def check_rc(self, device, *options):
        for side in self.play(device, "ibv_rc_pingpong", "-c", *options):
            self.assertIn("1000 iters in", side.stdout, side)
            self.assertNotIn("invalid data", side.stdout, side)
            if "-t" in options:
                self.assert_timestamps_advance(side)

    def assert_timestamps_advance(self, side):
        """The program reports the gaps between receives, where a step back wraps around."""
        gaps = dict(re.findall(r"^(Min|Max) receive completion clock cycles = (\d+)$",
                               side.stdout, re.MULTILINE))
        self.assertEqual(set(gaps), {"Min", "Max"}, side)
        self.assertTrue(0 < int(gaps["Max"]) < 2**62, side)

    def check_perftest_with(self, program, *options):
        command = [*self.on("roce"), program, "-F", "-n", PERFTEST_ITERATIONS, *options]
        # Atomics have one size. A sweep with -a takes over ten seconds in the latency tools.
        for size in [8] if "atomic" in program else [8, LARGE_SIZE]:
            sizing = [] if "atomic" in program else ["-s", size]
            _, client = run_pair(command + sizing, command + sizing)
            self.assertRegex(client.stdout, rf"(?m)^ {size} +{PERFTEST_ITERATIONS}\s", client)


for device in ADDRESSING:
    for name, options in XSRQ_OPTIONS.items():
        add_test(Features, f"xsrq_pingpong_{device}_{name}", Features.check_xsrq, device, *options)

    # Never -t with -e: the program then fails on an event whose completion it has already taken.
    add_test(Features, f"rc_pingpong_{device}_timestamps", Features.check_rc, device, "-t")
    for name, options in MEMORY_OPTIONS.items():
        for suffix, more in ("", []), ("_timestamps", ["-t"]), ("_new_send", ["-N"]):
            add_test(Features, f"rc_pingpong_{device}_{name}{suffix}", Features.check_rc, device,
                     *options, *more)

for name, (options, operations) in PERFTEST_FEATURES.items():
    for operation in operations:
        for program in f"ib_{operation}_lat", f"ib_{operation}_bw":
            add_test(Features, f"{program}_{name}", Features.check_perftest_with, program, *options)
