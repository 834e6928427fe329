"""Latency and bandwidth by message size: the plots, and the worst cliff of each curve."""

from __future__ import annotations

import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median

import report
from contestants import (Contestant, Network, copy_floor, perftest_latency, perftest_rate,
                         ucx_latency, ucx_rate)
from rows import GIB, KIB, MIB, size_name
from testbed import Testbed

# Powers of four, and both sides of each size at which a link changes its way.
SIZES = sorted({*(4 ** power for power in range(14)), 7, 32, 33, 100, 2 * KIB, 2 * KIB + 1,
                32 * KIB, 32 * KIB + 1, MIB - 1})


def repeats(size: int, most: int, volume: int) -> int:
    return max(min(most, volume // size), 10)


@dataclass(frozen=True)
class Plot:
    name: str  # of the file
    title: str
    is_latency: bool
    curves: dict[str, Callable[[int], Contestant]]  # by size
    sizes: Sequence[int] = tuple(SIZES)
    needs_network: bool = False

    def height(self, size: int, figure: float) -> float:
        return figure / 1e3 if self.is_latency else figure * size / 1e9


def our_rate(verb: str, size: int, network: Network | None = None) -> Contestant:
    count = repeats(size, 200_000, GIB // 2) if network else repeats(size, 2_000_000, 2 * GIB)
    return perftest_rate(f"ib_{verb}_bw", size, count, network=network)


def our_latency(verb: str, size: int) -> Contestant:
    return perftest_latency(f"ib_{verb}_lat", repeats(size, 20_000, GIB // 2), size=size)


PLOTS = [
    Plot("bandwidth", "Bandwidth in one host", is_latency=False, curves={
        **{f"ib_{verb}_bw": partial(our_rate, verb) for verb in ("send", "write", "read")},
        "UCX tag_bw": lambda size: ucx_rate(size, repeats(size, 2_000_000, GIB)),
        "memcpy": copy_floor}),
    Plot("latency", "Latency in one host", is_latency=True, curves={
        "ib_send_lat": partial(our_latency, "send"),
        "UCX tag_lat": lambda size: ucx_latency(repeats(size, 20_000, GIB // 2), size)}),
    Plot("network", "Bandwidth between hosts", is_latency=False, needs_network=True, curves={
        "ib_write_bw": partial(our_rate, "write", network=Network()),
        "UCX tag_bw on TCP":
            lambda size: ucx_rate(size, repeats(size, 30_000, GIB // 2), Network())}),
]


@dataclass
class Sweep:
    """A plot's figures: by curve, then by round, then by size."""

    plot: Plot
    rounds: dict[str, list[list[float]]] = field(default_factory=dict)

    def measure_once(self, testbed: Testbed) -> None:
        for name, contestant in self.plot.curves.items():
            self.rounds.setdefault(name, []).append(
                [contestant(size).measure(testbed).figure for size in self.plot.sizes])

    def heights(self, curve: str) -> list[float]:
        return [self.plot.height(size, median(figures))
                for size, *figures in zip(self.plot.sizes, *self.rounds[curve])]

    def worst_cliff(self, curve: str) -> tuple[float, int, int]:
        """Between neighbours, how far the larger size falls short in bytes a second, or the
        smaller in messages a second. Each round's own ratio counts, as in the tables."""
        def cliff(step: int) -> tuple[float, int, int]:
            small, large = self.plot.sizes[step:step + 2]
            slowdown = median(rates[step] / rates[step + 1] for rates in self.rounds[curve])
            return max(slowdown * small / large, 1 / slowdown), small, large

        return max(map(cliff, range(len(self.plot.sizes) - 1)))

    def draw(self, directory: Path) -> None:
        plot = self.plot
        data = "\n".join(" ".join(map(str, line))
                         for line in zip(plot.sizes, *map(self.heights, plot.curves)))
        lines = ", ".join(f"$data using 1:{column} with linespoints lw 2 pt 7 ps 0.4 title '{name}'"
                          for column, name in enumerate(plot.curves, start=2))
        ticks = ", ".join(f"'{size_name(16 ** power)}' {16 ** power}" for power in range(7))
        script = (f"$data << END\n{data}\nEND\n"
                  "set terminal svg size 720,400 noenhanced background 'white'\n"
                  f"set title '{plot.title}'; set ylabel '{'µs' if plot.is_latency else 'GB/s'}'\n"
                  f"set logscale xy; set xrange [1:{plot.sizes[-1]}]; set xtics ({ticks})\n"
                  f"set grid; set format y '%g'; set key bottom right\nplot {lines}\n")
        directory.mkdir(parents=True, exist_ok=True)
        with open(directory / f"{plot.name}.svg", "wb") as picture:
            subprocess.run(["gnuplot"], input=script.encode(), stdout=picture, check=True)


def cliffs_table(sweeps: Sequence[Sweep]) -> str:
    lines = [[f"{sweep.plot.title}: `{curve}`", f"{report.three_digits(cliff)} ×",
              f"{size_name(small)} and {size_name(large)}"]
             for sweep in sweeps if not sweep.plot.is_latency for curve in sweep.plot.curves
             for cliff, small, large in [sweep.worst_cliff(curve)]]
    return report.table("Cliffs", ["Curve", "Worst cliff", "Between"], lines) if lines else ""
