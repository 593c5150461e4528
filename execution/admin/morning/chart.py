"""A bar chart of one value over an entry's runs, in per cent of the drawing."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

from execution.models import Run, State

FEWEST_PLACES = 20
TIME_STEPS = (1, 2, 4, 10, 20, 40, 60, 120, 240, 600, 1200, 2400, 3600, 7200, 14400, 21600, 43200, 86400)


@dataclass(frozen=True)
class Column:
    run: Run
    x: float
    width: float
    height: float
    tone: str
    value: str

    @property
    def middle(self) -> float:
        return round(self.x + self.width / 2, 2)

    @property
    def y(self) -> float:
        return round(100 - self.height, 2)


class Chart:
    """`points` are oldest first. `odd` are the ids of the runs in which this value was unusual."""

    def __init__(
        self,
        title: str,
        points: list[tuple[Run, float]],
        odd: set[int],
        in_words: Callable[[float], str],
        steps: tuple[int, ...] = (),
    ) -> None:
        self.title, self.first, self.last = title, points[0][0].date, points[-1][0].date
        values = [value for _, value in points]
        top = _round_up(max(values), steps)
        self.marks = [(0, in_words(top)), (50, in_words(top / 2)), (100, "0")]
        good = [value for run, value in points if run.state == State.SUCCEEDED] or values
        self.usual_y = round(100 - 100 * max(median(good), 0) / top, 2)
        self.summary = f"Usually {in_words(median(good))}, from {in_words(min(values))} to {in_words(max(values))}."
        place = 100 / max(len(points), FEWEST_PLACES)
        self.used = round(place * len(points), 2)
        self.columns = [
            Column(
                run,
                round(place * (number + 0.14), 2),
                round(place * 0.72, 2),
                round(max(100 * value / top, 2), 2),
                "warn" if run.pk in odd else "good" if run.state == State.SUCCEEDED else "bad",
                in_words(value),
            )
            for number, (run, value) in enumerate(points)
        ]


def _round_up(value: float, steps: tuple[int, ...]) -> float:
    if step := next((each for each in steps if value <= each), None):
        return step
    power = 10.0 ** math.floor(math.log10(max(value, 1)))
    return next(each * power for each in (2, 4, 6, 8, 10, 20) if value <= each * power)
