"""A workload, and the table that shows what it measured."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from benchmarks.lab import Lab


class Row(NamedTuple):
    labels: tuple[str, ...]
    figures: tuple[float, ...]


class Figure(NamedTuple):
    heading: str
    decimals: int = 0
    over_rounds: Callable[[Sequence[float]], float] = median


@dataclass(frozen=True)
class Workload:
    title: str
    method: str
    labels: list[str]
    figures: list[Figure]
    measure: Callable[[Lab], Iterable[Row]]
    has_peers: bool = False

    def markdown(self, rows: Iterable[Row]) -> str:
        """Rows with the same labels are rounds of one measurement."""
        rounds = defaultdict(list)
        for row in rows:
            rounds[row.labels].append(row.figures)
        lines = [
            [*self.labels, *(figure.heading for figure in self.figures)],
            ["---"] * len(self.labels) + ["---:"] * len(self.figures),
            *([*labels, *self._cells(figures)] for labels, figures in rounds.items()),
        ]
        return "\n".join([f"## {self.title}", "", self.method, "", *(f"| {' | '.join(line)} |" for line in lines)])

    def _cells(self, rounds: list[tuple[float, ...]]) -> list[str]:
        columns = zip(self.figures, zip(*rounds, strict=True), strict=True)
        return [f"{figure.over_rounds(values):,.{figure.decimals}f}" for figure, values in columns]
