"""What is measured, beside what, and the targets. A new benchmark is a new entry in TABLES."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from contestants import (Contestant, Network, floor, load, mpi_on_softhca, mpi_on_tcp, own_client,
                         perftest_latency, perftest_rate, queue_memory, ring_floor, scale, start_up,
                         ucx_latency, ucx_rate, udp_floor, udp_stream_floor, watched,
                         without_device)

KIB = 1024
MIB = 1024 * KIB
GIB = 1024 * MIB
EFA = ["--device", "efa"]
SRD = ["-c", "SRD", "-x", "0"]


@dataclass(frozen=True)
class Unit:
    symbol: str
    factor: float  # from a contestant's figure to this unit
    more_is_better: bool


MICROSECONDS = Unit("µs", 1e-3, more_is_better=False)
MILLISECONDS = Unit("ms", 1e-6, more_is_better=False)
MILLIONS_A_SECOND = Unit("M/s", 1e-6, more_is_better=True)
A_SECOND = Unit("/s", 1, more_is_better=True)
KIBIBYTES = Unit("KiB", 1 / KIB, more_is_better=False)


@dataclass(frozen=True)
class Row:
    """The targets bound the ratio of `ours` to `peer`, or without a peer the figure itself."""

    name: str
    unit: Unit
    ours: Contestant
    peer: Contestant | None = None
    must: float | None = None
    goal: float | None = None


def bandwidth(size: int) -> Unit:
    return Unit("GB/s", size / 1e9, more_is_better=True)


def rate_unit(size: int) -> Unit:
    return MILLIONS_A_SECOND if size < KIB else bandwidth(size)


def size_name(size: int) -> str:
    for unit, name in (GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB"):
        if size % unit == 0:
            return f"{size // unit} {name}"
    return f"{size:,} B"


# ib_send_lat, ib_write_lat and tag_lat report half a round trip; ib_read_lat and ib_atomic_lat
# report a whole one.
CACHE_LINE_ONE_WAY = floor("cache line, one way", "cache-line", round_trips=0.5)
CACHE_LINE_ROUND_TRIP = floor("cache line, round trip", "cache-line", round_trips=1)
CACHE_LINE_IN_BATCHES = floor("cache line, one way", "cache-line-batches", round_trips=0.5)
PROC_MEM = floor("`/proc/PID/mem`", "proc-mem", round_trips=0.5)
EVENTFD = floor("eventfd", "eventfd", round_trips=0.5)

send_latency = partial(perftest_latency, "ib_send_lat", 100_000)
small_send_rate = partial(perftest_rate, "ib_send_bw", 8, 2_000_000)
large_send_rate = partial(perftest_rate, "ib_send_bw", 64 * KIB, 30_000)


def streams(verbs: list[str], size: int, iterations: int, must: float, goal: float) -> list[Row]:
    return [Row(f"`ib_{verb}_bw` {size_name(size)}", rate_unit(size),
                perftest_rate(f"ib_{verb}_bw", size, iterations), ucx_rate(size, iterations),
                must, goal) for verb in verbs]


def in_one_host() -> list[Row]:
    return [
        Row("`ib_send_lat` 8 B", MICROSECONDS, send_latency(), ucx_latency(200_000),
            must=1.25, goal=0.8),
        *streams(["send", "write"], 8, 5_000_000, must=1, goal=2),
        *streams(["send", "write", "read"], 64 * KIB, 40_000, must=1.5, goal=3),
        *streams(["send", "write", "read"], MIB, 3_000, must=1.3, goal=2.5),
        Row("`ib_write_bw` 1 MiB", bandwidth(MIB), perftest_rate("ib_write_bw", MIB, 3_000),
            ring_floor()),
        Row("`ib_write_lat` 8 B", MICROSECONDS,
            perftest_latency("ib_write_lat", 100_000), PROC_MEM, must=1.3, goal=1.1),
        Row("Write ping-pong 8 B, device memory", MICROSECONDS,
            own_client("bench-mapped", "device-memory"), CACHE_LINE_IN_BATCHES, must=2, goal=1.3),
        Row("Write ping-pong 8 B, `ibv_alloc_buf`", MICROSECONDS,
            own_client("bench-mapped", "alloc-buf"), CACHE_LINE_IN_BATCHES, must=2, goal=1.3),
        *(Row(f"`ib_{verb}_lat` 8 B", MICROSECONDS, perftest_latency(f"ib_{verb}_lat", 100_000),
              CACHE_LINE_ROUND_TRIP, must=2.5, goal=1.5) for verb in ("read", "atomic")),
        Row("`ib_send_lat -e` 8 B", MICROSECONDS,
            perftest_latency("ib_send_lat", 10_000, "-e"), EVENTFD, must=2, goal=1.2),
        Row("MPI ping-pong 8 B", MICROSECONDS, mpi_on_softhca("mpi_pingpong", 2),
            mpi_on_tcp("mpi_pingpong", 2), must=0.2),
        Row("MPI collectives, 8 ranks on 2 cores", MICROSECONDS,
            mpi_on_softhca("mpi_collectives", 8), mpi_on_tcp("mpi_collectives", 8)),
    ]


def between_hosts() -> list[Row]:
    def rate(verb: str, iterations: int, loss: float | None = None) -> Contestant:
        return perftest_rate(f"ib_{verb}_bw", MIB, iterations, network=Network(loss))

    latency = partial(perftest_latency, "ib_send_lat", 30_000, network=Network())
    small_rate = partial(perftest_rate, "ib_send_bw", 8, 300_000, network=Network())
    rc = latency().named("RC")
    tcp = ucx_rate(MIB, 2000, Network())
    return [Row("`ib_send_lat` 8 B", MICROSECONDS, latency(), udp_floor(), must=2, goal=1.2),
            Row("`ib_write_lat` 8 B", MICROSECONDS,
                perftest_latency("ib_write_lat", 30_000, network=Network()), udp_floor()),
            Row("`ib_read_lat` 8 B", MICROSECONDS,
                perftest_latency("ib_read_lat", 30_000, network=Network()),
                udp_floor(1).named("busy-polled UDP, round trip")),
            Row("`ib_write_bw` 1 MiB", bandwidth(MIB), rate("write", 2000), tcp, must=1, goal=2),
            Row("`ib_write_bw` 1 MiB", bandwidth(MIB), rate("write", 2000), udp_stream_floor()),
            Row("`ib_read_bw` 1 MiB", bandwidth(MIB), rate("read", 2000), tcp),
            Row("`ib_send_bw` 8 B", MILLIONS_A_SECOND, small_rate(),
                ucx_rate(8, 100_000, Network())),
            *(Row(f"`ib_write_bw` 1 MiB, {loss:g}% loss", bandwidth(MIB), rate("write", 300, loss),
                  rate("write", 300, 0).named("no loss")) for loss in (0.1, 1)),
            *(Row(f"{kind}, `ib_send_lat` 8 B", MICROSECONDS, latency("-c", kind), rc)
              for kind in ("UC", "UD", "XRC")),
            Row("SRD, `ib_send_lat` 8 B", MICROSECONDS, latency(*SRD, device=EFA), rc)]


def beside_plain_rc(feature: str, *options: str, large: int = 64 * KIB) -> list[Row]:
    deep = "--rx-depth=4096"  # perftest's server waits for ever if a datagram finds no receive
    tools = [("`ib_send_lat` 8 B", MICROSECONDS, send_latency),
             ("`ib_send_bw` 8 B", MILLIONS_A_SECOND, partial(small_send_rate, deep)),
             (f"`ib_send_bw` {size_name(large)}", bandwidth(large),
              partial(perftest_rate, "ib_send_bw", large, 2 * GIB // large, deep))]
    return [Row(f"{feature}, {name}", unit, tool(*options), tool().named("plain RC"))
            for name, unit, tool in tools]


def srd_beside_rc() -> list[Row]:
    """perftest's defaults depend on the device, so both sides are told how to post."""
    alike = ["--use_old_post_send", "--inline_size=0"]
    latency = partial(send_latency, *alike)
    rate = partial(small_send_rate, "--cq-mod=1", *alike)
    return [Row("SRD, `ib_send_lat` 8 B", MICROSECONDS,
                latency(*SRD, device=EFA), latency().named("plain RC"), must=1.3),
            Row("SRD, `ib_send_bw` 8 B", MILLIONS_A_SECOND,
                rate(*SRD, device=EFA), rate().named("plain RC"), must=0.77)]


def through_window(label: str, unit: Unit, figure: str) -> Row:
    return Row(f"Memory window, {label}", unit, own_client("bench-window", figure, "window"),
               own_client("bench-window", figure, "region").named("plain RC"))


def varied(change: str, options: str, verb: str, size: int = 8, milliseconds: int = 200) -> Row:
    """bench-load with `options`, beside the same without."""
    plain = f"{verb} --size={size}"
    work, unit = ("send latency", MICROSECONDS) if verb == "latency" else (verb, rate_unit(size))
    return Row(f"{change}, {work} {size_name(size)}", unit,
               load(f"{plain} {options} --milliseconds={milliseconds}"),
               load(plain).named("plain RC"))


def transports() -> list[Row]:
    return [*beside_plain_rc("UC", "-c", "UC"),
            *beside_plain_rc("UD", "-c", "UD", large=4 * KIB),
            *beside_plain_rc("XRC", "-c", "XRC"),
            *beside_plain_rc("SRQ", "--use-srq"),
            *srd_beside_rc(),
            *(varied("DCA", "--dca", verb) for verb in ("latency", "send")),
            *beside_plain_rc("ODP", "--odp"),
            through_window("write latency 8 B", MICROSECONDS, "latency"),
            through_window("write bandwidth 64 KiB", bandwidth(64 * KIB), "rate"),
            *(Row(f"`ib_{verb}_bw` 8 B", MILLIONS_A_SECOND,
                  perftest_rate(f"ib_{verb}_bw", 8, 2_000_000),
                  perftest_rate("ib_write_bw", 8, 2_000_000).named("`ib_write_bw`"))
              for verb in ("read", "atomic"))]


def shapes() -> list[Row]:
    large = 64 * KIB
    write_latency = partial(perftest_latency, "ib_write_lat", 20_000)
    return [*(varied("`ibv_wr_*`", "--builders", verb) for verb in ("latency", "send")),
            *(varied("`ibv_start_poll`", "--extended-cq", verb) for verb in ("latency", "send")),
            Row("Events, `ib_send_bw -e` 64 KiB", bandwidth(large), large_send_rate("-e"),
                large_send_rate().named("plain RC")),
            varied("Unaligned", "--offset=3", "send", large - 1),
            varied("Gathered from 2 pieces", "--pieces=2", "send", 16),
            varied("Gathered from 16 pieces", "--pieces=16", "send", large),
            varied("512 MiB of buffers", f"--span={512 * MIB}", "write", large),
            varied("The receiver reads it", "--consume", "send", large),
            *(varied("Both directions", "--all-send", "send", size) for size in (8, large)),
            *(Row(f"`ib_write_lat` {size_name(size)}", MICROSECONDS, write_latency(size=size),
                  write_latency().named("8 B")) for size in (2, 64, 4 * KIB)),
            Row("No shortcut, `ib_write_lat` 8 B", MICROSECONDS,
                write_latency(device=["--no-shortcut"]), write_latency().named("plain RC"))]


def crowds() -> list[Row]:
    no_crowd = scale("latency", "qps", 0, name="the same with none")
    return [Row("Send latency, 10,000 idle QPs", MICROSECONDS,
                scale("latency", "qps", 10_000), no_crowd, must=1.2, goal=1.05),
            Row("Send latency, 64 idle peers", MICROSECONDS,
                scale("latency", "quiet-peers", 64), no_crowd, must=1.2, goal=1.05),
            *(varied(f"{count:,} busy QPs", f"--qps={count}", "send", size)
              for count in (100, 10_000) for size in (8, 64 * KIB)),
            varied("2 threads, a context each", "--threads=2", "send"),
            varied("2 threads, one context", "--threads=2 --shared-context", "send"),
            *(varied(f"{count} processes, all to all", f"--processes={count} --all-send", "send",
                     size, milliseconds=1000) for count in (8, 64) for size in (8, 64 * KIB))]


def control_path() -> list[Row]:
    control = partial(own_client, "bench-control")

    def tenfold(name: str, task: str, count: int) -> Row:
        return Row(f"{name}, each of {10 * count:,}", MICROSECONDS, control(task, str(10 * count)),
                   control(task, str(count)).named(f"each of {count:,}"))

    def shim(name: str, unit: Unit, *words: str) -> Row:
        return Row(name, unit, control(*words),
                   Contestant("without softhca", without_device("bench-control", *words)))

    return [Row("`softhca run`, `ibv_open_device` and exit", MILLISECONDS, start_up(), must=5),
            shim("Starting a program that uses no verbs", MILLISECONDS, "command", "true"),
            shim("`stat`, `open` and `close` of a file", MICROSECONDS, "file", "/dev/null"),
            Row("Connections through librdmacm", A_SECOND, own_client("bench-connections"),
                must=5000),
            tenfold("Creating and connecting a QP", "qps", 10_000),
            tenfold("Registering 4 KiB", "regions", 10_000),
            *(Row(f"Registering and deregistering {size_name(size)}", MICROSECONDS,
                  control("register", str(size)), control("register", str(4 * KIB)).named("4 KiB"))
              for size in (16 * GIB, 160 * GIB))]


def memory() -> list[Row]:
    return [*(Row(f"Each of {count:,} QPs", KIBIBYTES, scale("memory", "qps", count), must=2)
              for count in (10_000, 100_000)),
            Row("Each of 16 busy peers", KIBIBYTES, scale("memory", "busy-peers", 16), must=2048),
            *(Row(f"Each of {count} quiet peers", KIBIBYTES, scale("memory", "quiet-peers", count),
                  goal=64) for count in (64, 640)),
            Row("Queues of 10,000 DCA QPs, 16 at a time", KIBIBYTES,
                queue_memory("dca"), queue_memory("ordinary"), must=0.1)]


def debugging() -> list[Row]:
    tools = [("`ib_send_lat` 8 B", MICROSECONDS, partial(perftest_latency, "ib_send_lat", 20_000)),
             ("`ib_send_bw` 64 KiB", bandwidth(64 * KIB),
              partial(perftest_rate, "ib_send_bw", 64 * KIB, 5_000))]
    options = {"--check": ["--check"], "--trace": ["--trace={scratch}/trace"],
               "--pcap": ["--pcap", "{scratch}/capture"],
               "--fault": ["--fault", "rate=1000Gbit", "--seed", "1"]}
    return [*(Row(f"`{option}`, {name}", unit, tool(device=words), tool().named("without"))
              for option, words in options.items() for name, unit, tool in tools),
            *(Row(f"`softhca top`, {name}", unit, watched(tool()), tool().named("without"))
              for name, unit, tool in tools)]


NETWORK = "Between hosts"
TABLES = {
    "In one host": in_one_host(),
    NETWORK: between_hosts(),
    "Transports and operations": transports(),
    "Interfaces and buffers": shapes(),
    "Many QPs, threads and processes": crowds(),
    "Control path": control_path(),
    "Memory": memory(),
    "Debugging options": debugging(),
}
