"""The night window: the hours in which the night run may work."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Self
from zoneinfo import ZoneInfo

from calendars.rules import clock

DAY = timedelta(days=1)


@dataclass(frozen=True)
class NightWindow:
    start: time
    end: time
    zone: ZoneInfo

    @classmethod
    def parse(cls, text: str, zone: ZoneInfo) -> Self:
        match = re.fullmatch(r"(\d\d?)[:.](\d\d)\s*(?:-|–|to)\s*(\d\d?)[:.](\d\d)", text.strip())
        try:
            numbers = [int(number) for number in match.groups()] if match else []
            if numbers[2:] == [24, 0]:
                numbers[2] = 0
            start, end = time(numbers[0], numbers[1]), time(numbers[2], numbers[3])
        except (IndexError, ValueError):
            raise ValueError(f"{text!r} is no window such as 22:00-05:00.") from None
        if start == end:
            raise ValueError("The window opens and closes at the same time.")
        return cls(start, end, zone)

    def __str__(self) -> str:
        return f"{self.start:%H:%M}-{self.end:%H:%M}"

    def opens(self, day: date) -> datetime:
        return self._first_instant(day, self.start)

    def closes(self, day: date) -> datetime:
        return self._first_instant(day if self.start < self.end else day + DAY, self.end)

    def night_of(self, instant: datetime) -> date:
        """The date of the window that is open at this instant, or else of the next one."""
        day = instant.astimezone(self.zone).date() - DAY
        while self.closes(day) <= instant:
            day += DAY
        return day

    def is_open(self, instant: datetime) -> bool:
        return self.opens(self.night_of(instant)) <= instant

    def _first_instant(self, day: date, at: time) -> datetime:
        """A time in the spring gap is the gap's end, and one in the autumn fold is its first coming."""
        return datetime.fromtimestamp(clock.fixed(self.zone, day, clock.seconds_of(at)), UTC)
