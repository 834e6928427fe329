"""The tools that yield a figure: nanoseconds, messages a second, or bytes."""

from __future__ import annotations

import math
import re
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import hosts
import processes
from processes import BenchError
from testbed import Testbed

REQUIRED_PACKAGES = {"ib_send_lat": "perftest", "ucx_perftest": "ucx-utils",
                     "mpirun.openmpi": "openmpi-bin", "taskset": "util-linux", "ip": "iproute2",
                     "gnuplot": "gnuplot-nox"}
# UCX looks for its interfaces there, and /sys shows those of the namespace that mounted it.
WITH_OWN_SYSFS = ["unshare", "--mount", "sh", "-c", 'mount -t sysfs sysfs /sys && exec "$@"', "sh"]


class Reading(NamedTuple):
    figure: float
    tail: float | None = None  # the 99th percentile, where the figure is a median


def as_printed(output: str) -> Reading:
    """Our own programs print the figure, and perhaps its tail."""
    figure, *tail = map(float, output.split())
    return Reading(figure, *tail[:1])


@dataclass(frozen=True)
class Contestant:
    name: str
    run: Callable[[Testbed], str]
    parse: Callable[[str], Reading] = as_printed
    is_difference: bool = False  # and so may be zero, or less

    def measure(self, testbed: Testbed) -> Reading:
        output = self.run(testbed)
        try:
            reading = self.parse(output)
        except (ValueError, LookupError):
            reading = Reading(math.nan)
        if not math.isfinite(reading.figure) or (reading.figure <= 0 and not self.is_difference):
            raise BenchError(f"{self.name} gave no figure. Its output ends:\n{output[-600:]}")
        return reading

    def named(self, name: str) -> Contestant:
        return replace(self, name=name)


@dataclass(frozen=True)
class Network:
    """For a contestant whose two sides are on two hosts."""

    loss: float | None = None


def perftest(tool: str, size: int, iterations: int, *options: str, device: Sequence[str],
             network: Network | None) -> Callable[[Testbed], str]:
    """`device` has the options of `softhca run`."""
    command = [tool, "-F", "-s", str(size), "-n", str(iterations), *options]
    if network:
        gid = [] if "efa" in device else ["-x", str(hosts.GID_INDEX["ipv4"])]
        return partial(Testbed.run_between_hosts, loss=network.loss, device=device,
                       command=[*command, *gid])
    return lambda testbed: testbed.run_server_and_client(
        testbed.with_device(*command, options=device))


def perftest_latency(tool: str, iterations: int, *options: str, size: int = 8,
                     device: Sequence[str] = (), network: Network | None = None) -> Contestant:
    """The summary has only two decimals of a microsecond, so rank the samples of -H."""
    def rank(output: str) -> Reading:
        samples = sorted(map(float, re.findall(r"^\d+, (\S+)$", output, re.MULTILINE)))
        return Reading(statistics.median(samples) * 1e3, samples[len(samples) * 99 // 100] * 1e3)

    run = perftest(tool, size, iterations, "-H", *options, device=device, network=network)
    return Contestant(tool, run, rank)


def perftest_rate(tool: str, size: int, iterations: int, *options: str,
                  device: Sequence[str] = (), network: Network | None = None) -> Contestant:
    """-N skips the search for the peak, whose time is quadratic in the iterations."""
    def messages_per_second(output: str) -> Reading:
        _size, _iterations, _peak, _average, millions = output.split("MsgRate[Mpps]")[1].split()[:5]
        return Reading(float(millions) * 1e6)

    run = perftest(tool, size, iterations, "-N", *options, device=device, network=network)
    return Contestant(tool, run, messages_per_second)


def ucx(test: str, size: int, iterations: int, column: str, factor: float,
        network: Network | None = None) -> Contestant:
    transports = ["UCX_TLS=sm,self"]
    if network:
        transports = ["UCX_TLS=tcp", f"UCX_NET_DEVICES={hosts.INTERFACE}"]
    command = ["env", *transports, "ucx_perftest", "-t", test, "-s", str(size),
               "-n", str(iterations), "-w", str(iterations // 10), "-f", "-v"]

    def read_column(output: str) -> Reading:
        csv_lines = re.findall(r"^ *([\w.,]+)$", output, re.MULTILINE)
        names, values = (line.split(",") for line in csv_lines)
        return Reading(float(dict(zip(names, values))[column]) * factor)

    if network:
        run = partial(Testbed.run_between_hosts, loss=network.loss, device=None,
                      command=[*WITH_OWN_SYSFS, *command])
        return Contestant(f"UCX `{test}` on TCP", run, read_column)
    return Contestant(f"UCX `{test}`", lambda testbed: testbed.run_server_and_client(command),
                      read_column)


def ucx_latency(iterations: int, size: int = 8, network: Network | None = None) -> Contestant:
    return ucx("tag_lat", size, iterations, "50.0_percentile_lat", 1e3, network)


def ucx_rate(size: int, iterations: int, network: Network | None = None) -> Contestant:
    return ucx("tag_bw", size, iterations, "overall_mr", 1, network)


def mpi_on_softhca(program: str, ranks: int) -> Contestant:
    """With only these transports, UCX has no way round the device."""
    options = ["--mca", "pml", "ucx", "--mca", "pml_ucx_tls", "any",
               "--mca", "pml_ucx_devices", "any"]

    def run(testbed: Testbed) -> str:
        launch = testbed.mpi_job(program, ranks, options)
        return processes.run(testbed.with_device("env", "UCX_TLS=rc", *launch))

    return Contestant("Open MPI", run)


def mpi_on_tcp(program: str, ranks: int) -> Contestant:
    options = ["--mca", "pml", "ob1", "--mca", "btl", "tcp,self",
               "--mca", "btl_tcp_if_include", "lo"]
    return Contestant("Open MPI on TCP",
                      lambda testbed: processes.run(testbed.mpi_job(program, ranks, options)))


def without_device(program: str, *arguments: str) -> Callable[[Testbed], str]:
    return lambda testbed: testbed.run_forking([testbed.program(program), *arguments])


def floor(name: str, mechanism: str, round_trips: float) -> Contestant:
    return Contestant(name, without_device("bench-floor", mechanism),
                      lambda output: Reading(float(output) * round_trips))


def udp_floor(round_trips: float = 0.5) -> Contestant:
    return Contestant("busy-polled UDP", partial(Testbed.run_udp_floor, program="bench-floor"),
                      lambda output: Reading(float(output) * round_trips))


def udp_stream_floor() -> Contestant:
    return Contestant("batched UDP with a CRC",
                      partial(Testbed.run_udp_floor, program="bench-stream-floor"))


def ring_floor() -> Contestant:
    return Contestant("bare ring", without_device("bench-stream-floor", "ring"))


def copy_floor(size: int) -> Contestant:
    return Contestant("`memcpy`", without_device("bench-copy", str(size)))


def own_client(program: str, *arguments: str, device: Sequence[str] = ()) -> Contestant:
    def run(testbed: Testbed) -> str:
        command = [testbed.program(program), *arguments]
        return testbed.run_forking(testbed.with_device(*command, options=device))

    return Contestant(program, run)


def load(words: str) -> Contestant:
    return own_client("bench-load", *words.split(),
                      device=["--device", "hns"] if "--dca" in words else [])


def watched(contestant: Contestant) -> Contestant:
    def run(testbed: Testbed) -> str:
        top = [str(testbed.build / "softhca"), "top", "--fabric", str(testbed.fabric),
               "--interval", "100ms"]
        with processes.on_a_terminal(top):
            return contestant.run(testbed)

    return replace(contestant, run=run)


def start_up() -> Contestant:
    def run(testbed: Testbed) -> str:
        control = testbed.program("bench-control")
        return testbed.run_forking([control, "command", *testbed.with_device(control, "open")])

    return Contestant("bench-control", run)


def scale(figure: str, crowd: str, count: int, name: str = "bench-scale") -> Contestant:
    return replace(own_client("bench-scale", figure, crowd, str(count)), name=name,
                   is_difference=figure == "memory")


def queue_memory(qps: str) -> Contestant:
    """The bytes that working QPs take, less those of as many QPs that have no queue."""
    def run(testbed: Testbed) -> str:
        return "".join(own_client("bench-dca", mode, device=["--device", "hns"]).run(testbed)
                       for mode in (qps, "idle"))

    def difference(output: str) -> Reading:
        working, idle = map(float, output.split())
        return Reading(working - idle)

    return Contestant(f"{qps} QPs", run, difference, is_difference=qps == "dca")
