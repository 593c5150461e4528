"""Formats counts, lists, dates and durations for messages."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta, tzinfo

from calendars.rules import format_duration


def counted(number: int, noun: str = "run", plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"


def first_few(items: Sequence[object], most: int, total: int | None = None) -> str:
    """`total` is how many there are, where `items` holds only the first of them."""
    more = (len(items) if total is None else total) - most
    return ", ".join(map(str, items[:most])) + (f" and {more:,} more" if more > 0 else "")


def shortened(text: str, most: int = 120) -> str:
    """On one line of at most so many characters."""
    line = " ".join(text[: 4 * most].split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def entries_of(category: str) -> str:
    return f"category {category}" if category else "entries without a category"


def spelled(when: date) -> str:
    """Formats a date or time as templates do, by schedcal/formats. A time keeps its zone."""
    return when.strftime("%-d %b %Y, %H:%M:%S" if isinstance(when, datetime) else "%a %-d %b %Y")


def spelled_in(zone: tzinfo, instant: datetime) -> str:
    local = instant.astimezone(zone)
    return f"{spelled(local)} {local:%Z}"


def length(duration: timedelta | float) -> str:
    """A time that was measured or estimated, rounded, and spelled as durations are typed. A number is seconds."""
    seconds = max(duration.total_seconds() if isinstance(duration, timedelta) else duration, 0)
    if 1 <= seconds < 10:
        return f"{seconds:.2g}s"
    unit = 0.001 if seconds < 1 else 1 if seconds < 300 else 60
    return format_duration(timedelta(seconds=round(seconds / unit) * unit))
