"""Dates and times as people and spreadsheets spell them, in English and German."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

ORDERS = ("dmy", "mdy", "ymd")
# The day from which spreadsheets count. A workbook may say that it counts from the other.
DAY_ZERO, DAY_ZERO_1904 = datetime(1899, 12, 30), datetime(1904, 1, 1)

_MONTH_NAMES = (
    "jan january januar jän jänner",
    "feb february februar",
    "mar march mär märz mrz",
    "apr april",
    "may mai",
    "jun june juni",
    "jul july juli",
    "aug august",
    "sep sept september",
    "oct october okt oktober",
    "nov november",
    "dec december dez dezember",
)
_MONTHS = {name: str(number) for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_YEAR_DIGITS = re.compile(r"\d\D+\d\d|\d\d\D+\d")
_WEEKDAYS = "[a-z]{3,7}(?:day|tag|woch)|mon|tue|wed|thu|fri|sat|sun|mo|di|mi|do|fr|sa|so"
_WEEKDAY = re.compile(rf"^(?:{_WEEKDAYS})\.?,? ")
# How a date in lower case begins, if not with a digit.
WORD_BEFORE_DATE = rf"(?:{_WEEKDAYS}|{'|'.join(_MONTHS)})\.?,?\s"
_CLOCK = r"(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,6})0*)?)? ?([ap]m)? ?(z|utc|[-+]\d\d(?::?\d\d)?)?"
_TIME = re.compile(_CLOCK, re.ASCII)
_TRAILING_TIME = re.compile(rf"(?:t|,? )({_CLOCK})$", re.ASCII)
_FIGURES = re.compile(r"(\d{4}|\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)", re.ASCII)
_DAY = r"(?P<d>\d\d?)(?:\.|st|nd|rd|th)?"
_DAY_FIRST = re.compile(rf"{_DAY}[ /-]?(?P<m>[a-zä]+)\.?[ /-]?(?P<y>\d{{4}}|\d\d)", re.ASCII)
_MONTH_FIRST = re.compile(rf"(?P<m>[a-z]+)\.? {_DAY},? (?P<y>\d{{4}})", re.ASCII)
# A year at the end would make 19 or 20 the month, so these digits have one reading only.
_COMPACT = re.compile(r"((?:19|20)\d\d|9999)(\d\d)(\d\d)", re.ASCII)
_SHORT = re.compile(r"(\d\d?)\.(\d\d?)\.(\d\d)\b", re.ASCII)
_DAY_NUMBER = re.compile(r"[1-9]\d{4}([.,]\d{1,20})?", re.ASCII)
_DATE_NAME = re.compile(
    r"^(date|datum) (?!key|id)|(date|datum|datetime|timestamp|birthday|stichtag|buchungstag|valuta|fälligkeit)$"
    r"|(?<!per)(^| )(day|dt|dob|at|on|am|since|until|from|created|modified|updated)$|^due$"
)
_SO_FAR = re.compile(r"(?<!valid)(?<!effective) to date$")  # as in "Sales to date"


class ParsedDate(NamedTuple):
    readings: dict[str, date]  # the value under each order that fits; a datetime if it has a time of day
    ordered: bool  # it is spelled with slashes or dashes, and so tells of the order of other such dates
    century_open: bool  # its two-digit year could lie in either century


def read_date(text: str, date_order: str | None = None, first_year: int | None = None) -> ParsedDate | None:
    return _read_date(text, date_order, first_year) if 6 <= len(text) <= 60 and _YEAR_DIGITS.search(text) else None


def spelled_out(text: str) -> str:
    """For a column that is known to hold dates. Elsewhere `20270413` is a number, and `1.4.27` a version."""
    if compact := _COMPACT.fullmatch(text):
        return "-".join(compact.groups())
    if short := _SHORT.match(text):
        return f"{short[1]:0>2}.{short[2]:0>2}.{text[short.start(3) :]}"
    return text


def read_day_number(text: str, day_zero: datetime) -> date | None:
    """A date as a spreadsheet keeps it: `46402`, or `46402.5` for that day's noon."""
    if not _DAY_NUMBER.fullmatch(text):
        return None
    moment = day_zero + timedelta(seconds=round(Decimal(text.replace(",", ".")) * 86400))
    return moment.date() if moment.time() == time() else moment


def is_date_name(name: str) -> bool:
    words = re.findall(r"[A-ZÄÖÜ]?[a-zäöüß]+|[A-ZÄÖÜ]+(?![a-z])", re.sub(r"\(.*\)", "", name))
    name = " ".join(words).lower()
    return bool(_DATE_NAME.search(name)) and not _SO_FAR.search(name)


@lru_cache(maxsize=16384)
def _read_date(text: str, date_order: str | None, first_year: int | None) -> ParsedDate | None:
    text, clock = _WEEKDAY.sub("", " ".join(text.lower().split())), None
    if ":" in text and (trailing := _TRAILING_TIME.search(text)):
        text, clock = text[: trailing.start()], read_time(trailing[1])
        if clock is None:
            return None
    spellings, ordered = _spellings(text, date_order)
    readings: dict[str, date] = {}
    century_open = False
    for order, (year, month, day) in spellings.items():
        with suppress(ValueError):
            value = date(_full_year(year, first_year), int(month), int(day))
            readings[order] = value if clock is None else datetime.combine(value, clock)
            century_open |= len(year) == 2 and first_year is None and "40" <= year < "70"
    return ParsedDate(readings, ordered, century_open) if readings else None


def read_time(text: str) -> time | None:
    found = _TIME.fullmatch(" ".join(text.lower().split())) if len(text) <= 30 else None
    if found is None:
        return None
    hours, minutes, seconds, fraction, half, zone = found.groups("")
    hour = int(hours)
    if half and not 1 <= hour <= 12:
        return None
    if half:
        hour = hour % 12 + (12 if half == "pm" else 0)
    offset = "+00:00" if zone in ("z", "utc") else zone
    try:
        return time.fromisoformat(f"{hour:02}:{minutes}:{seconds or '00'}.{fraction or '0'}{offset}")
    except ValueError:
        return None


def _spellings(text: str, date_order: str | None) -> tuple[dict[str, tuple[str, str, str]], bool]:
    """Year, month and day under each order, and whether the order matters."""
    figures = _FIGURES.fullmatch(text)
    if figures is None:
        named = _DAY_FIRST.fullmatch(text) or _MONTH_FIRST.fullmatch(text)
        if named is None or named["m"] not in _MONTHS:
            return {}, False
        return dict.fromkeys(ORDERS, (named["y"], _MONTHS[named["m"]], named["d"])), False
    first, sign, second, third = figures.groups()
    if len(first) == 4:
        return dict.fromkeys(ORDERS, (first, second, third)), False
    spellings = {"dmy": (third, second, first), "mdy": (third, first, second), "ymd": (first, second, third)}
    if date_order:
        return {date_order: spellings[date_order]}, True
    if sign == ".":
        # Points are the German way, with the day first. "1.2.10" is rather a version than a date.
        is_date = len(third) == 4 or len(first + second + third) == 6
        return dict.fromkeys(ORDERS, spellings["dmy"]) if is_date else {}, False
    if sign == "/" or len(third) == 4:
        del spellings["ymd"]
    return spellings, True


def _full_year(year: str, first_year: int | None) -> int:
    if len(year) == 4:
        return int(year)
    if len(year) != 2:
        raise ValueError(year)
    first_year = first_year or 1970
    return first_year + (int(year) - first_year) % 100
