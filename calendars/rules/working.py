"""Which days are working days."""

from calendar import SATURDAY
from dataclasses import dataclass
from datetime import date

from . import public_holidays

FOR_UNKNOWN_YEARS = (
    "Upgrade the holidays package, or use a working calendar that names no country and lists them as closed days."
)


@dataclass(frozen=True)
class WorkingCalendar:
    """The weekends and holidays of a country, region or market, plus the firm's own closed and extra working days."""

    holidays: str = ""
    closed: frozenset[date] = frozenset()
    open: frozenset[date] = frozenset()
    name: str = ""

    def __post_init__(self) -> None:
        if self.holidays:
            object.__setattr__(self, "holidays", public_holidays.region_code(self.holidays))

    def is_working(self, day: date) -> bool:
        return not self.why_off(day)

    def why_off(self, day: date) -> str:
        """Why nobody works that day, such as "Good Friday" or "weekend". It is empty for a working day."""
        if day in self.open:
            return ""
        if self.holidays:
            reason = public_holidays.days_off(self.holidays, day.year).get(day, "")
        else:
            reason = "weekend" if day.weekday() >= SATURDAY else ""
        return reason or ("closed" if day in self.closed else "")

    def doubt(self, year: int) -> str:
        """Empty, unless that year may have holidays that `why_off` does not know."""
        if not self.holidays or public_holidays.knows_year(self.holidays, year):
            return ""
        return f"the holidays of {self.holidays} in {year} are not all known"
