"""Database values as text, spelled the same in every format."""

import json
import math
import re
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

Row = tuple[Any, ...]

# Apostrophes are part of the pattern so that reading can take off exactly the one that writing put on.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def is_number(value: object) -> bool:
    """Whether the value is a finite number. A truth value is none."""
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, Decimal):
        return value.is_finite()
    return isinstance(value, int) and not isinstance(value, bool)


def as_text(value: object) -> str:
    """The value with all its digits, and dates as in ISO 8601. None is the empty text."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, timedelta):
        return _duration(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return "\\x" + value.hex()
    if isinstance(value, dict | list | tuple):
        return json.dumps(value, ensure_ascii=False, default=as_text)
    return str(value)


def as_display(value: object) -> str:
    """The value for a reader's eyes: like `as_text`, but a float has 15 digits, so that 0.1 + 0.2 shows as 0.3."""
    if isinstance(value, float) and math.isfinite(value):
        return format(Decimal(f"{value:.15g}"), "f")
    return value.isoformat(" ", "seconds") if isinstance(value, datetime) else as_text(value)


def guard_formula(text: str) -> str:
    """Puts an apostrophe before a text that a spreadsheet would take for a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguard_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _duration(value: timedelta) -> str:
    hours, rest = divmod(abs(value), timedelta(hours=1))
    sign = "-" if value < timedelta() else ""
    fraction = f".{rest.microseconds:06}" if rest.microseconds else ""
    return f"{sign}{hours}:{rest.seconds // 60:02}:{rest.seconds % 60:02}{fraction}"
