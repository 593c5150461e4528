"""The settings for writing and reading files. They are checked when they are built."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import NamedTuple

from execution.tables.errors import TableError, shown
from execution.tables.records import name_key

COLUMN_TYPES = ("text", "integer", "decimal", "date", "datetime", "time", "boolean")


class StatedColumn(NamedTuple):
    """An item of the setting `columns`."""

    name: str
    type: str | None = None


@dataclass(frozen=True, kw_only=True)
class CsvOptions:
    """How CSV is written. `encoding` is a Python codec: `utf-8-sig` adds the mark by which Excel knows UTF-8."""

    separator: str = ","
    decimal: str = "."
    encoding: str = "utf-8"
    verbatim: bool = False  # no apostrophe before a text that a spreadsheet would run as a formula

    def __post_init__(self) -> None:
        object.__setattr__(self, "separator", _separator(self.separator))
        _check_choice("decimal", self.decimal, (".", ","))
        _check_encoding(self.encoding)


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How a file is read. What is None is taken from the file, and is an error where the file leaves it open."""

    separator: str | None = None  # one character, or "tab"
    decimal: str | None = None  # "." or ","
    negative: str | None = None  # "debit" or "credit": the side whose mark makes an amount negative
    date_order: str | None = None  # "dmy", "mdy" or "ymd"
    first_year: int | None = None  # two-digit years lie in the hundred years from this one
    encoding: str = "utf-8"
    sheet: str | None = None  # a name, or a position from "1"
    header_row: int | None = None  # the line that holds the column names, from 1; 0 if there is none
    columns: Sequence[StatedColumn] = ()  # all of the file's, in order. They replace the header's names.
    skip_headings: bool = False  # leave out rows that hold only a text in the first column
    footer_rows: int | None = None  # how many rows at the end are not data
    skip_totals: bool = False  # leave out the totals and closing rows that would otherwise be asked about
    text_columns: Sequence[str] = ()  # stay text whatever they look like, unless a table gives their type
    skip_columns: Sequence[str] = ()
    timezone: tzinfo | None = None  # loading: the zone of times that name none; by default the site's

    def __post_init__(self) -> None:
        if self.separator is not None:
            object.__setattr__(self, "separator", _separator(self.separator))
        _check_choice("decimal", self.decimal, (".", ","))
        _check_choice("negative", self.negative, ("debit", "credit"))
        _check_choice("date_order", self.date_order, ("dmy", "mdy", "ymd"))
        _check_least("first_year", self.first_year, 1000)
        _check_least("header_row", self.header_row, 0)
        _check_columns(self.columns)
        if self.header_row == 0 and not self.columns:
            raise TableError("With header_row 0 the file names no columns, so list them in the setting columns.")
        _check_least("footer_rows", self.footer_rows, 0)
        _check_encoding(self.encoding)


def _separator(value: str) -> str:
    separator = "\t" if value.lower() in ("tab", "\\t") else value
    if len(separator) != 1 or separator in '"\r\n' or separator.isalnum():
        raise TableError(f'The setting separator must be one sign, such as ";", or the word tab, not {shown(value)}.')
    return separator


def _check_columns(columns: Sequence[StatedColumn]) -> None:
    seen = set()
    for name, kind in columns:
        if name_key(name) in seen:
            raise TableError(f"The setting columns has {shown(name)} twice. Give each column a name of its own.")
        seen.add(name_key(name))
        if kind is not None and kind not in COLUMN_TYPES:
            raise TableError(f"The type {shown(kind)} is not known. Choose from: {', '.join(COLUMN_TYPES)}.")


def _check_choice(name: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise TableError(f"The setting {name} must be {' or '.join(map(shown, choices))}, not {shown(value)}.")


def _check_least(name: str, value: int | None, least: int) -> None:
    if value is not None and value < least:
        raise TableError(f"The setting {name} must be at least {least}, not {value}.")


def _check_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        common = "Common ones are utf-8, windows-1252 and utf-16."
        raise TableError(f"The encoding {shown(name)} is not known. {common}") from None
