"""Writing XLSX. A value that Excel cannot hold exactly is written as text."""

import re
import tempfile
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain, islice
from typing import Any, BinaryIO

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from execution.tables import limits
from execution.tables.errors import TableError, shown
from execution.tables.values import as_display, as_text, is_number

_DAY = timedelta(days=1)
_EPOCH = datetime(1899, 12, 30)
# Excel counts a 29 February 1900, so programs disagree about the days before it. Its last moment rounds to year 10000.
_FIRST, _LAST = datetime(1900, 3, 1), datetime(9999, 12, 31, 23, 59, 59)
_SAMPLE_ROWS = 200


def write_xlsx(file: BinaryIO, columns: list[str], rows: Iterable[Sequence[Any]], title: str, subtitle: str) -> None:
    if len(columns) > limits.XLSX_COLUMNS:
        raise TableError(f"XLSX holds at most {limits.XLSX_COLUMNS:,} columns, and this list has more. Choose CSV.")
    rows = iter(rows)
    sample = list(islice(rows, _SAMPLE_ROWS))
    with tempfile.TemporaryDirectory(prefix="schedcal-xlsx-") as scratch:
        book = _Workbook(file, scratch, columns, _widths(columns, sample), title, subtitle)
        try:
            book.add_sheet()
            for row in chain(sample, rows):
                book.add_row(row)
            book.finish()
        finally:
            book.release()


class _Exact(float):
    """XlsxWriter spells a number with 16 digits, and a float needs up to 17."""

    def __format__(self, spec: str) -> str:
        return repr(float(self)).upper()


class _Workbook:
    def __init__(
        self, file: BinaryIO, scratch: str, columns: list[str], widths: list[int], title: str, subtitle: str
    ) -> None:
        self._book = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        self._title, self._subtitle = _one_line(title), _one_line(subtitle)
        self._book.set_properties({"title": self._title, "subject": self._subtitle})
        self._columns, self._widths = columns, widths
        self._heading = self._book.add_format({"bold": True, "bg_color": "#E8ECF1", "bottom": 1})
        self._styles: dict[str, Any] = {}
        self._sheet: Any = None
        self._line = self._rows = 0

    def add_sheet(self) -> None:
        number = len(self._book.worksheets()) + 1
        name = re.sub(r"[\[\]:*?/\\]", " ", self._title)[:25].strip(" '")
        name = "List" if name.lower() in ("", "history") else name  # Excel reserves "History".
        self._sheet = sheet = self._book.add_worksheet(name if number == 1 else f"{name} ({number})")
        sheet.freeze_panes(1, 0)
        sheet.repeat_rows(0)
        left, right = (text[:55].replace("&", "&&") for text in (self._title, self._subtitle))
        sheet.set_header(f"&L{left}&R{right}")
        sheet.set_footer("&RPage &P of &N")
        self._line = 0
        for column, width in enumerate(self._widths):
            sheet.set_column(column, column, width)
            self._write_text(column, self._columns[column], self._heading)

    def add_row(self, row: Sequence[Any]) -> None:
        if self._line + 1 == limits.XLSX_SHEET_ROWS:
            self._add_filter()
            self.add_sheet()
        self._line += 1
        self._rows += 1
        for column, value in enumerate(row):
            if isinstance(value, str):
                self._write_text(column, value)
            elif isinstance(value, bool):
                self._sheet.write_boolean(self._line, column, value)
            elif number := _as_number(value):
                self._sheet.write_number(self._line, column, number[0], self._style(number[1]))
            elif value is not None:
                self._write_text(column, as_text(value))

    def finish(self) -> None:
        self._add_filter()
        try:
            self._book.close()
        except FileCreateError as error:
            raise error.args[0] from None

    def release(self) -> None:
        """Closes the sheets' scratch files, which XlsxWriter leaves open unless the workbook was finished."""
        for sheet in self._book.worksheets():
            sheet.row_data_fh.close()

    def _add_filter(self) -> None:
        self._sheet.autofilter(0, 0, self._line, len(self._columns) - 1)

    def _style(self, pattern: str) -> Any:
        if pattern and pattern not in self._styles:
            self._styles[pattern] = self._book.add_format({"num_format": pattern})
        return self._styles.get(pattern)

    def _write_text(self, column: int, text: str, style: Any = None) -> None:
        most = limits.XLSX_CELL_CHARACTERS
        if len(text) > most // 2 and len(text.encode("utf-16-le")) > most * 2:
            raise TableError(
                f"Row {self._rows}, column {shown(self._columns[column])}, is longer than the {most:,} characters "
                "that an XLSX cell holds. Choose CSV, or shorten the text."
            )
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would copy this into the file as markup.
            self._sheet.write_rich_string(self._line, column, text[0], text[1], text[2:], *filter(None, [style]))
        else:
            self._sheet.write_string(self._line, column, text, style)


def _as_number(value: object) -> tuple[float, str] | None:
    """The number that Excel stores for the value, and the pattern that shows it."""
    if isinstance(value, int):
        size = abs(value)  # The general pattern shows twelve digits and more as 1.23E+11.
        return (value, "0" if size >= 10**11 else "") if size < 10**limits.XLSX_DIGITS else None
    if isinstance(value, float):
        return (_Exact(value), "") if is_number(value) else None
    if isinstance(value, Decimal):
        if not value.is_finite() or Decimal(f"{float(value):.{limits.XLSX_DIGITS}g}") != value:
            return None
        places = min(-int(value.as_tuple().exponent), 30)
        return float(value), "0." + "0" * places if places > 0 else "0"
    return _as_serial(value)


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
    if isinstance(value, timedelta) and timedelta() <= value <= _LAST - _EPOCH:
        return _Exact(value / _DAY), "[h]:mm:ss"
    return None


def _widths(columns: list[str], sample: list[Sequence[Any]]) -> list[int]:
    longest = (max(len(as_display(value)) for value in values) for values in zip(columns, *sample, strict=True))
    return [min(max(length + 4, 14), 60) for length in longest]


def _one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)
