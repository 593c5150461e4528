"""The `cron` rule. cronsim reads the fields and matches days; the clock changes are ours."""

import re
from calendar import monthrange
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from functools import cached_property, lru_cache

from cronsim import CronSim, CronSimError

from . import words
from .errors import RuleError, quoted
from .patterns import Pattern, each_day, each_month

LONGEST = 500
NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
FIELDS = (
    ("minute", "0 to 59"),
    ("hour", "0 to 23"),
    ("day of the month", "1 to 31, or L"),
    ("month", "1 to 12, or jan to dec"),
    ("weekday", "0 to 7, or sun to sat, with L or #1 to #5"),
)
ANY_TIME = datetime(2000, 1, 1)
RANGE_TO_SUNDAY = re.compile(r"\b([1-6]|mon|tue|wed|thu|fri|sat)-(sun|0)\b", re.IGNORECASE)


class Cron(Pattern):
    def __init__(self, fields: list[str]) -> None:
        self._fields, self._cron = fields, CronSim(" ".join(fields), ANY_TIME)
        self._times = _times(frozenset(self._cron.hours), frozenset(self._cron.minutes))
        self.real_time = fields[0].startswith("*") or fields[1].startswith("*")

    def days(self, first: date, last: date) -> Iterator[date]:
        for year, month in each_month(first, last):
            if month in self._cron.months:
                opens, closes = date(year, month, 1), date(year, month, monthrange(year, month)[1])
                yield from filter(self._cron.match_day, each_day(max(first, opens), min(last, closes)))

    def times(self, day: date) -> Sequence[int]:
        return self._times

    def phrase(self) -> str:
        return self._phrase

    @cached_property
    def _phrase(self) -> str:
        """cronsim tells `*/90` as every 90th minute, and `1-31 * mon` as Mondays. They fire each hour and each day."""
        cron, fields = self._cron, list(self._fields)
        for position, numbers in enumerate((cron.minutes, cron.hours)):
            if len(numbers) == 1:
                fields[position] = str(min(numbers))
        weekdays = {day % 7 for day in cron.weekdays if isinstance(day, int)}
        if not cron.day_and and (len(weekdays) == 7 or cron.days >= set(range(1, 32))):
            fields[2] = fields[4] = "*"
        return (cron if fields == self._fields else CronSim(" ".join(fields), ANY_TIME)).explain()


@lru_cache(maxsize=256)
def _times(hours: frozenset[int], minutes: frozenset[int]) -> Sequence[int]:
    return tuple(hour * 3600 + minute * 60 for hour in sorted(hours) for minute in sorted(minutes))


@lru_cache(maxsize=1024)
def read_cron(text: str) -> Cron:
    fields = _fields(text)
    # At the end of a range Sunday is 7, as in mon-sun.
    fields[4] = RANGE_TO_SUNDAY.sub(r"\1-7", fields[4])
    try:
        return Cron(fields)
    except CronSimError:
        raise RuleError(_fault(fields), ("cron",)) from None


def _fields(text: str) -> list[str]:
    if len(text) > LONGEST:
        raise RuleError(f"A cron rule can be at most {LONGEST} characters long.", ("cron",))
    if text.startswith("@") and text.lower() not in NICKNAMES:
        known = words.listed([*NICKNAMES, "@reboot"])
        raise RuleError(f"Cron has no nickname {quoted(text)}. It knows {known}.", ("cron",))
    fields = NICKNAMES.get(text.lower(), text).split()
    if len(fields) != len(FIELDS):
        names = words.listed(name for name, _ in FIELDS)
        raise RuleError(f"A cron rule has five fields ({names}), but {quoted(text)} has {len(fields)}.", ("cron",))
    return fields


def _fault(fields: list[str]) -> str:
    """cronsim says little about a fault, so each field is tried by itself."""
    for position, (name, values) in enumerate(FIELDS):
        try:
            CronSim(" ".join(field if index == position else "*" for index, field in enumerate(fields)), ANY_TIME)
        except CronSimError:
            return (
                f"The {name} of the cron rule cannot be {quoted(fields[position])}. It takes {values}, "
                "in lists and rising ranges, with steps of 1 or more."
            )
    return f"This rule can never fire, as there is no day {fields[2]} in month {fields[3]}."
