"""Green but wrong: runs that take far longer than usual, or count nothing where they usually count a lot."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from statistics import median
from typing import NamedTuple

from calendars.phrases import length
from execution.policy.timing import DAY, Timing
from execution.status import lengths

LEAST_HISTORY, RECENT = 5, 10
# Slow is this many times the median, this much longer than it, and this many times the longest of like days.
TIMES, LONGER_SECONDS, TIMES_LIKE_DAYS = 3, 60, 1.5
TIMES_AT_A_FIRST_MONTH_END = 10
TURN_OF_THE_MONTH = 3 * DAY


class Sample(NamedTuple):
    date: date
    seconds: float
    counters: dict[str, float]


class OutlierDetector:
    """Compares a run with the earlier successes of its lane, newest first."""

    def __init__(self, timing: Timing) -> None:
        self.calendar = timing.site_calendar

    def remarks(self, run: Sample, history: Sequence[Sample]) -> Iterator[str]:
        if usual := self.overrun(run, history):
            yield f"It took {length(run.seconds)}, and usually takes {length(usual)}."
        if lacking := self.lacking(run, history):
            usually = ", ".join(f"{count:,.0f} {name}" for name, count in lacking.items())
            yield f"It counted nothing, where it usually counts {usually}."

    def overrun(self, run: Sample, history: Sequence[Sample]) -> float | None:
        """The usual seconds, if it is far over them."""
        if len(history) < LEAST_HISTORY:
            return None
        usual = max(median(each.seconds for each in history[:RECENT]), 0.001)
        if run.seconds < max(usual * TIMES, usual + LONGER_SECONDS):
            return None
        is_month_end = _is_at_the_turn(run.date)
        is_its_first = is_month_end and not any(_same_turn(run.date, each.date) for each in history)
        if is_its_first and run.seconds < usual * TIMES_AT_A_FIRST_MONTH_END:
            return None
        # An earlier month's end says nothing of a day in the middle.
        ordinary = [each for each in history if is_month_end or not _is_at_the_turn(each.date)]
        longest = max((each.seconds for each in self._like_days(run.date, ordinary)), default=usual)
        return usual if run.seconds > longest * TIMES_LIKE_DAYS else None

    def lacking(self, run: Sample, history: Sequence[Sample]) -> dict[str, float]:
        """The usual values of the counters that are zero. One that is absent beside others was only renamed."""
        if len(history) < LEAST_HISTORY:
            return {}
        like = self._like_days(run.date, history)
        if self._is_quiet(run.date) and not any(self._is_quiet(each.date) for each in like):
            return {}
        recent = [each for each in history if self._is_quiet(run.date) or not self._is_quiet(each.date)][:RECENT]
        recent = recent or list(history[:RECENT])
        absent = None if any(run.counters.values()) else 0
        found = {}
        for name in dict.fromkeys(name for each in recent for name in each.counters):
            usual = median(each.counters.get(name, 0) for each in recent)
            # Zeros at the head of the history are this same trouble on the days before.
            counts = [each.counters.get(name, 0) for each in recent]
            while counts and not counts[0]:
                del counts[0]
            is_steady = all(counts) and all(each.counters.get(name) for each in like)
            if run.counters.get(name, absent) == 0 and usual >= lengths.MANY and is_steady:
                found[name] = usual
        return found

    def _like_days(self, day: date, history: Sequence[Sample]) -> list[Sample]:
        """The same weekday in the last four weeks, a month's end for a month's end, and quiet days for a quiet one."""
        is_quiet = self._is_quiet(day)
        return [
            each
            for each in history
            if (
                each.date.weekday() == day.weekday()
                and day - each.date <= timedelta(weeks=4)
                and (is_quiet or not self._is_quiet(each.date))
            )
            or _same_turn(day, each.date)
            or (is_quiet and self._is_holiday(day) and self._is_quiet(each.date))
        ]

    def _is_quiet(self, day: date) -> bool:
        """A run works on its own day's business, or on that of the day before."""
        return not (self.calendar.is_working(day) and self.calendar.is_working(day - DAY))

    def _is_holiday(self, day: date) -> bool:
        return bool({self.calendar.why_off(day), self.calendar.why_off(day - DAY)} - {"", "weekend"})


def _is_at_the_turn(day: date) -> bool:
    return (day - TURN_OF_THE_MONTH).month != (day + TURN_OF_THE_MONTH).month


def _same_turn(day: date, earlier: date) -> bool:
    """Whether both lie at the turn of a month, and not of the same."""
    return day - earlier > 2 * TURN_OF_THE_MONTH and _is_at_the_turn(day) and _is_at_the_turn(earlier)
