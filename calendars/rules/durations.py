"""Lengths of time, as people write them."""

import re
from datetime import timedelta
from functools import lru_cache

import pytimeparse2

from .errors import quoted

LONGEST = timedelta(days=3660)
UNITS = (("d", 86_400_000), ("h", 3_600_000), ("min", 60_000), ("s", 1000), ("ms", 1))
EXAMPLES = "such as 90s, 5min, 1h30m or 2d"


def parse_duration(text: object) -> timedelta:
    """Read a duration such as `90s` or `1h30m`, to the millisecond."""
    if isinstance(text, timedelta):
        return _bounded(text.total_seconds(), text)
    if not isinstance(text, str | int | float) or len(str(text)) > 60:
        raise ValueError(f"A duration is a number with a unit, {EXAMPLES}, and not {quoted(text)}.")
    return _read(" ".join(str(text).split()))


@lru_cache(maxsize=512)
def _read(text: str) -> timedelta:
    if re.fullmatch(r"[\d.:]+", text):
        raise ValueError(f"The duration {quoted(text)} needs a unit, {EXAMPLES}.")
    if re.search(r"\d ?(y|mo|mth)", text, re.IGNORECASE):
        raise ValueError(f"Months and years have no fixed length, so write {quoted(text)} in days, such as 30d.")
    # The library would read "1e3" and "0:05" as seconds, and "1..5s" as nothing.
    has_units = re.fullmatch(r"-? ?((\d+(\.\d+)?|\.\d+) ?[a-z]+,? ?)+", text, re.IGNORECASE)
    seconds = pytimeparse2.parse(text) if has_units else None
    if not isinstance(seconds, int | float):
        raise ValueError(f"A duration is a number with a unit, {EXAMPLES}, and not {quoted(text)}.")
    return _bounded(seconds, text)


def _bounded(seconds: float, typed: object) -> timedelta:
    if seconds < 0:
        raise ValueError(f"A duration cannot be negative, as {quoted(typed)} is.")
    if seconds > LONGEST.total_seconds():
        raise ValueError(f"The duration {quoted(typed)} is longer than the limit of {LONGEST.days} days.")
    return timedelta(milliseconds=round(seconds * 1000))


def format_duration(duration: timedelta) -> str:
    """The short form that `parse_duration` reads back: `45s`, `5min`, `1h30m`, `2d`."""
    rest = round(duration / timedelta(milliseconds=1))
    if rest < 0:
        return "-" + format_duration(-duration)
    parts = []
    for unit, size in UNITS:
        number, rest = divmod(rest, size)
        if number:
            parts.append(f"{number}{unit}")
    text = "".join(parts) or "0s"
    return text.replace("min", "m") if len(parts) > 1 else text
