"""Database values as text, spelled the same in every format."""

import json
import math
import re
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from execution.tables.floats import without_noise

Row = tuple[Any, ...]

# Apostrophes are part of the pattern so that reading can take off exactly the one that writing put on.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
# Amounts, telephone numbers and durations. A formula needs a name to call or read anything, and a word that follows a
# number is no name but a unit. Unicode's currency signs are $, ¢ to ¥, and U+20A0 to U+20CF.
_HARMLESS = re.compile(
    r"""[-+](?:
        \d[eE][-+]?\d | \d[ \xa0]?[^\W\d_]++(?=\ |\Z) | [-+\d.,:/()%'’\ \xa0\u2009\u202f$¢-¥\u20a0-\u20cf]
    )*+ | -(?i:inf|infinity)""",
    re.VERBOSE,
)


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


def as_written(value: object) -> str:
    """The value for a file: like `as_text`, but 0.1 + 0.2 is 0.3."""
    return value if isinstance(value, str) else as_text(_rounded(value))


def as_display(value: object) -> str:
    """The value for a reader's eyes: like `as_written`, but with no exponent, and times to the second."""
    if isinstance(value, float) and math.isfinite(value):
        return format(Decimal(as_written(value)).normalize(), "f")
    return value.isoformat(" ", "seconds") if isinstance(value, datetime) else as_written(value)


def guard_formula(text: str) -> str:
    """Puts an apostrophe before a text that a spreadsheet could run as a formula."""
    return "'" + text if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def unguard_formula(text: str) -> str:
    """Also where the text is harmless, since the files of 0.1.0 have an apostrophe there."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _rounded(value: object) -> object:
    if isinstance(value, float):
        return without_noise(value)
    return list(map(_rounded, value)) if isinstance(value, list | tuple) else value


def _duration(value: timedelta) -> str:
    hours, rest = divmod(abs(value), timedelta(hours=1))
    sign = "-" if value < timedelta() else ""
    fraction = f".{rest.microseconds:06}" if rest.microseconds else ""
    return f"{sign}{hours}:{rest.seconds // 60:02}:{rest.seconds % 60:02}{fraction}"
