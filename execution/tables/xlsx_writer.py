"""Writing XLSX."""

import re
import tempfile
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from execution.tables import limits
from execution.tables.errors import TableError, shown
from execution.tables.spool import Spool, write_spool
from execution.tables.values import as_display, as_written
from execution.tables.xlsx_numbers import TextColumns, as_number

_SAMPLE_ROWS = 200


def write_xlsx(file: BinaryIO, columns: list[str], rows: Iterable[Sequence[Any]], title: str, subtitle: str) -> None:
    if len(columns) > limits.XLSX_COLUMNS:
        raise TableError(f"XLSX holds at most {limits.XLSX_COLUMNS:,} columns, and this list has more. Choose CSV.")
    with tempfile.TemporaryDirectory(prefix="schedcal-xlsx-") as scratch, tempfile.TemporaryFile() as kept:
        # The last row can make a column text, and a cell cannot be changed once it is written.
        text_columns = TextColumns()
        write_spool(kept, columns, text_columns.watch(rows))
        spool = Spool(kept)
        book = _Workbook(file, scratch, columns, _widths(columns, spool[:_SAMPLE_ROWS]), title, subtitle)
        try:
            book.add_sheet()
            for row in spool:
                book.add_row(row, text_columns)
            book.finish()
        finally:
            book.release()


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

    def add_row(self, row: Sequence[Any], text_columns: TextColumns) -> None:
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
            elif not text_columns.must_be_text(column, value) and (number := as_number(value)):
                self._sheet.write_number(self._line, column, number[0], self._style(number[1]))
            elif value is not None:
                self._write_text(column, as_written(value))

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
        try:
            length = len(text.encode("utf-16-le")) // 2
        except UnicodeEncodeError as error:
            code = ord(text[error.start])
            raise self._cell_error(column, f"holds U+{code:04X}, which is only half a character.") from None
        if length > most:
            limit = f"the {most:,} characters that an XLSX cell holds"
            raise self._cell_error(column, f"is longer than {limit}. Choose CSV, or shorten the text.")
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would copy this into the file as markup.
            self._sheet.write_rich_string(self._line, column, text[0], text[1], text[2:], *filter(None, [style]))
        else:
            self._sheet.write_string(self._line, column, text, style)

    def _cell_error(self, column: int, cause: str) -> TableError:
        return TableError(f"Row {self._rows}, column {shown(self._columns[column])}, {cause}")


def _widths(columns: list[str], sample: Sequence[Sequence[Any]]) -> list[int]:
    longest = (max(len(as_display(value)) for value in values) for values in zip(columns, *sample, strict=True))
    return [min(max(length + 4, 14), 60) for length in longest]


def _one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)
