"""Which values are numbers in a workbook, and which columns cannot hold any.

A spreadsheet's sum passes over text without a word, so a column in which one amount must be text is text throughout.
"""

import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from execution.tables import limits
from execution.tables.floats import without_noise
from execution.tables.values import is_number

_DAY = timedelta(days=1)
_EPOCH = datetime(1899, 12, 30)
# Excel counts a 29 February 1900, so programs disagree about the days before it. Its last moment rounds to year 10000.
_FIRST, _LAST = datetime(1900, 3, 1), datetime(9999, 12, 31, 23, 59, 59)
_LONG: int = 10**limits.XLSX_DIGITS
# The general pattern shows twelve digits and more as 1.23E+11.
_SHORTENED = 10**11


class TextColumns:
    """Learns from the rows that pass through `watch` in which columns numbers and durations must be text."""

    def __init__(self) -> None:
        self._unfit: set[int] = set()
        self._with_spelled_amounts: set[int] = set()

    def watch(self, rows: Iterable[Sequence[Any]]) -> Iterator[Sequence[Any]]:
        for row in rows:
            for column, value in enumerate(row):
                if isinstance(value, str):
                    if value.lstrip("-")[:1].isdigit():
                        self._with_spelled_amounts.add(column)
                elif not _fits(value):
                    self._unfit.add(column)
            yield row

    def must_be_text(self, column: int, value: object) -> bool:
        if column in self._unfit:  # MariaDB's durations under a day come as times.
            return is_number(value) or isinstance(value, timedelta | time)
        return isinstance(value, timedelta) and column in self._with_spelled_amounts  # Such as "1 mon".


class _Exact(float):
    """XlsxWriter spells a number with 16 digits, and a float needs up to 17."""

    def __format__(self, spec: str) -> str:
        return repr(float(self)).upper()


def as_number(value: object) -> tuple[float, str] | None:
    """The number that Excel stores for a value outside the text columns, and the pattern that shows it."""
    if not is_number(value):
        return _as_serial(value)
    if isinstance(value, float):
        return _in_general_pattern(without_noise(value))
    if isinstance(value, Decimal):
        _, digits, exponent = value.as_tuple()
        rounded = float(f"{value:.{limits.XLSX_DIGITS}g}")
        # A quotient or an average has as many places as the database chose to work out.
        if max(len(digits), -int(exponent)) > limits.XLSX_DIGITS:
            return _in_general_pattern(rounded)
        return rounded, _pattern(-int(exponent))
    return _in_general_pattern(value) if isinstance(value, int) else None


def _fits(value: object) -> bool:
    """Whether Excel can hold it, less the places beyond its 15 digits. A long whole number may be an identifier."""
    if isinstance(value, int):
        return -_LONG < value < _LONG
    if isinstance(value, float):  # Past 2**53 a float has no exact last digits to lose.
        return not (_LONG <= abs(value) <= 2**53 and value.is_integer())
    if isinstance(value, Decimal) and value.is_finite() and value:
        size = abs(float(value))
        is_long = value.adjusted() >= limits.XLSX_DIGITS and value == value.to_integral_value()
        return not is_long and sys.float_info.min <= size < math.inf
    return not isinstance(value, timedelta) or timedelta() <= value <= _LAST - _EPOCH


def _in_general_pattern(value: float) -> tuple[float, str]:
    number = value if isinstance(value, int) else _Exact(value)
    if not _SHORTENED <= abs(value) < _LONG:
        return number, ""
    return number, _pattern(len(str(value).partition(".")[2].rstrip("0")))


def _pattern(places: int) -> str:
    return "0." + "0" * min(places, 30) if places > 0 else "0"


def _as_serial(value: object) -> tuple[float, str] | None:
    if isinstance(value, datetime):
        clock = value.replace(tzinfo=None)
        # Excel knows no zones, so the offset is a fixed text in the pattern. The reader finds it there again.
        offset = value.isoformat(timespec="seconds")[19:]
        pattern = "yyyy-mm-dd hh:mm:ss" + (f'"{offset}"' if offset else "")
        return (_Exact((clock - _EPOCH) / _DAY), pattern) if _FIRST <= clock <= _LAST else None
    if isinstance(value, date):
        return ((value - _EPOCH.date()).days, "yyyy-mm-dd") if value >= _FIRST.date() else None
    if isinstance(value, time) and value.tzinfo is None:
        return _Exact((datetime.combine(_EPOCH, value) - _EPOCH) / _DAY), "hh:mm:ss"
    if isinstance(value, timedelta):
        return _Exact(value / _DAY), "[h]:mm:ss"
    return None
