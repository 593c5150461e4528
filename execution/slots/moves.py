"""Where a schedule's next slot goes when a working calendar or the site's zone changes under it.

Taking just the next slot from now would lose one that has moved into the past, and repeat one that has run and has
now moved ahead. So the slots before and after the change are paired.
"""

from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import Any

from calendars.rules import Rule
from execution.slots.timing import DAY

# Further than any holiday moves a slot.
REACH = timedelta(days=45)
MOST_SLOTS = 200


class Moves:
    def __init__(self, now: datetime, tonight: date) -> None:
        self.now, self.tonight = now, tonight
        self._slots: dict[int, list[Any]] = {}

    def of(self, slot: date, old: Rule, new: Rule) -> Any:
        """The date or instant that it has now. None where slots have come or gone, so that they cannot be paired."""
        before, after = self._around(old), self._around(new)
        if (
            len(before) > MOST_SLOTS
            or abs((slot.date() if isinstance(slot, datetime) else slot) - self.tonight) > REACH - 2 * DAY
        ):
            return None
        if slot not in before:
            return slot  # An earlier change has left it where it is.
        if len(before) != len(after):
            return None
        twin: date = after[before.index(slot)]
        return slot if self._is_past(twin) and not self._is_past(slot) else twin

    def _is_past(self, slot: date) -> bool:
        return slot <= self.now if isinstance(slot, datetime) else slot < self.tonight

    def _around(self, rule: Rule) -> list[Any]:
        if id(rule) not in self._slots:
            first, last = self.tonight - REACH, self.tonight + REACH
            start, end = (datetime.combine(day, time(), rule.zone) for day in (first, last))
            slots = rule.dates(first, last) if rule.at_night else rule.instants(start, end)
            self._slots[id(rule)] = list(islice(slots, MOST_SLOTS + 1))
        return self._slots[id(rule)]
