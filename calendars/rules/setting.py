"""What a rule takes from the site."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from zoneinfo import ZoneInfo

from .public_holidays import region_code
from .working import WorkingCalendar


@dataclass(frozen=True)
class Setting:
    """The site's zone and calendar code, the firm's own calendars, and the length forced on every interval."""

    zone: ZoneInfo
    holidays: str = ""
    calendars: Mapping[str, WorkingCalendar] = field(default_factory=dict)
    interval: timedelta | None = None

    def calendar_code(self, typed: str) -> str:
        """The proper spelling of a code. The firm's own calendars come before countries."""
        if typed in self.calendars:
            return typed
        return next((code for code in self.calendars if code.casefold() == typed.casefold()), "") or region_code(typed)

    def calendar(self, typed: str) -> WorkingCalendar:
        code = self.calendar_code(typed)
        return self.calendars.get(code) or WorkingCalendar(code)
