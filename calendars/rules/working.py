"""Which days are working days."""

import re
import warnings
from calendar import SATURDAY
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache

from .errors import RuleError, quoted


@dataclass(frozen=True)
class WorkingCalendar:
    """A country's or region's weekends and holidays, plus the firm's own closed and extra working days."""

    holidays: str = ""
    closed: frozenset[date] = frozenset()
    open: frozenset[date] = frozenset()
    name: str = ""

    def __post_init__(self) -> None:
        if self.holidays:
            object.__setattr__(self, "holidays", region_code(self.holidays))

    def is_working(self, day: date) -> bool:
        return not self.why_off(day)

    def why_off(self, day: date) -> str:
        """Why nobody works that day, such as "Good Friday" or "weekend". It is empty for a working day."""
        if day in self.open:
            return ""
        if self.holidays:
            reason = _days_off(self.holidays, day.year).get(day, "")
        else:
            reason = "weekend" if day.weekday() >= SATURDAY else ""
        return reason or ("closed" if day in self.closed else "")


@lru_cache(maxsize=512)
def region_code(typed: str) -> str:
    """The holidays library's spelling of a code such as `de-hh`."""
    import holidays

    country, _, region = typed.strip().replace("_", "-").partition("-")
    country = country.upper()
    if not re.fullmatch("[A-Z]{2,3}", country) or not hasattr(getattr(holidays, country, None), "subdivisions"):
        raise RuleError(
            f"There is no working calendar or country with the code {quoted(typed)}. "
            "Codes look like US, DE-HH or GB-ENG.",
            ("holidays",),
        )
    if not region:
        return country
    regions = {known.upper(): known for known in getattr(holidays, country).subdivisions}
    if region.upper() not in regions:
        advice = f"Its regions are {', '.join(regions.values())}." if regions else f"Write {country} alone."
        raise RuleError(f"The country {country} has no region {quoted(region)}. {advice}", ("holidays",))
    return f"{country}-{regions[region.upper()]}"


@lru_cache(maxsize=256)
def _days_off(code: str, year: int) -> Mapping[date, str]:
    import holidays

    country, _, region = code.partition("-")
    with warnings.catch_warnings(action="ignore"):  # It warns of years for which its lunar tables have run out.
        table = holidays.country_holidays(country, region or None, years=year, expand=False, language="en_US")
    first = date(year, 1, 1)
    days = (first + timedelta(number) for number in range((date(year, 12, 31) - first).days + 1))
    return {day: table.get(day) or "weekend" for day in days if not table.is_working_day(day)}
