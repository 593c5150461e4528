"""When a rule fires. Pure functions: no Django, and no clock."""

from .durations import format_duration, parse_duration
from .errors import RuleError
from .reading import clean, parse
from .rule import Rule, Upcoming
from .setting import Setting
from .values import read_date
from .working import WorkingCalendar

__all__ = [
    "Rule",
    "RuleError",
    "Setting",
    "Upcoming",
    "WorkingCalendar",
    "clean",
    "format_duration",
    "parse",
    "parse_duration",
    "read_date",
]
