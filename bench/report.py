"""Turns the figures of all rounds into verdicts, and those into Markdown."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

from rows import Row, Unit

COLUMNS = ["Work", "softhca", "Beside", "Its figure", "Ratio (range)", "Must", "Goal"]


@dataclass
class Result:
    """A row's figures, one for each round."""

    row: Row
    ours: list[float] = field(default_factory=list)
    peers: list[float] = field(default_factory=list)

    def scores(self) -> list[float]:
        """What the targets bound, round by round."""
        if self.row.peer:
            return [ours / peers for ours, peers in zip(self.ours, self.peers)]
        return [figure * self.row.unit.factor for figure in self.ours]


def three_digits(value: float) -> str:
    decimals = 2 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:.{max(0, decimals)}f}"


def with_range(values: Sequence[float], symbol: str) -> str:
    low, middle, high = map(three_digits, (min(values), median(values), max(values)))
    return f"{middle} {symbol} ({low}-{high})"


def figure(values: Sequence[float], unit: Unit) -> str:
    return f"{three_digits(median(values) * unit.factor)} {unit.symbol}"


def verdict(result: Result, target: float | None) -> str:
    if target is None:
        return ""
    unit = result.row.unit
    score = median(result.scores())
    sign, met = ("≥", score >= target) if unit.more_is_better else ("≤", score <= target)
    symbol = "×" if result.row.peer else unit.symbol
    return f"{sign} {target:g} {symbol}: {'met' if met else '**missed**'}"


def cells(result: Result) -> list[str]:
    row = result.row
    comparison = ["", "", ""]
    if row.peer:
        comparison = [row.peer.name, figure(result.peers, row.unit),
                      with_range(result.scores(), "×")]
    return [row.name, figure(result.ours, row.unit), *comparison,
            verdict(result, row.must), verdict(result, row.goal)]


def markdown(results: Sequence[Result], conditions: dict[str, str]) -> str:
    table = [COLUMNS, ["---"] * len(COLUMNS), *map(cells, results)]
    return "\n".join([*(f"| {' | '.join(line)} |" for line in table), "",
                      *(f"- {name}: {value}" for name, value in conditions.items())])
