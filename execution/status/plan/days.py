"""The days of a plan, as the site's clocks and its working calendar have them."""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from calendars import rules
from calendars.rules import clock
from execution.policy.timing import DAY, Timing


@dataclass(frozen=True)
class Day:
    date: date
    start: int
    end: int
    why_off: str
    clock_change: str

    @property
    def holiday(self) -> str:
        return {"weekend": "", "closed": "Closed"}.get(self.why_off, self.why_off)


class Days:
    """From `first` to `last`, both included."""

    def __init__(self, first: date, last: date, timing: Timing) -> None:
        calendar = timing.site_calendar
        dates = (first + timedelta(number) for number in range((last - first).days + 1))
        self.all = [_day(each, timing.zone, calendar) for each in dates]
        self.first, self.last, self.start, self.end = first, last, self.all[0].start, self.all[-1].end
        self._starts = [day.start for day in self.all]

    def __getitem__(self, day: date) -> Day:
        return self.all[(day - self.first).days]

    def at(self, instant: float) -> Day:
        """The day of an instant, or the nearest."""
        return self.all[max(bisect_right(self._starts, instant) - 1, 0)]


def moment(instant: float) -> datetime:
    return datetime.fromtimestamp(instant, UTC)


def _day(day: date, zone: ZoneInfo, calendar: rules.WorkingCalendar) -> Day:
    clocks, change = clock.day_in(zone, day), ""
    if clocks.change is not None:
        was, becomes = (f"{each // 3600:02}:{each // 60 % 60:02}" for each in (clocks.stop, clocks.resume))
        change = f"Clocks go {'forward' if clocks.after < clocks.before else 'back'} from {was} to {becomes}"
    return Day(day, clock.fixed(zone, day), clock.fixed(zone, day + DAY), calendar.why_off(day), change)
