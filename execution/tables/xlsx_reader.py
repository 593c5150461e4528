"""The records of a workbook's sheet."""

import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime, time, timedelta
from decimal import Decimal
from itertools import islice
from typing import IO, Any

import openpyxl
from openpyxl.cell.read_only import EMPTY_CELL

from execution.tables import limits
from execution.tables.errors import TableError, shown
from execution.tables.records import Record, check_width, long_cell_error, name_key, tidy
from execution.tables.values import as_text

_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F)_")
_ZERO_PADDING = re.compile(r"0{2,}(;.*)?")
_OFFSET = re.compile(r'"([-+]\d\d:\d\d(:\d\d)?)"$')


def read_xlsx(file: IO[bytes], wanted: str | None, known: Collection[str]) -> Iterator[Record]:
    """The rows that are not empty. `known` holds the `name_key` of columns by which the right sheet can be told."""
    try:
        with _workbook(file, values=True) as book:
            sheet = _named_sheet(book.worksheets, wanted) if wanted else _only_table(book.worksheets, known)
            yield from _records(file, sheet)
    except (TableError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise.
        raise TableError("The workbook cannot be read, because it is damaged or is not an XLSX file.") from error


@contextmanager
def _workbook(file: IO[bytes], values: bool) -> Iterator[Any]:
    with warnings.catch_warnings(action="ignore"):  # They concern styles and extensions, which are not read.
        book = openpyxl.load_workbook(file, read_only=True, data_only=values, keep_links=False)
    with closing(book):
        yield book


def _named_sheet(sheets: list[Any], wanted: str) -> Any:
    by_name = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
    by_name |= {name_key(sheet.title): sheet for sheet in sheets}
    if name_key(wanted) not in by_name:
        raise TableError(f"The workbook has no sheet {shown(wanted)}. The setting sheet can be {_titles(sheets)}.")
    return by_name[name_key(wanted)]


def _only_table(sheets: list[Any], known: Collection[str]) -> Any:
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
    if len(visible) == 1:
        return visible[0]
    tops = {sheet: list(islice(_records(None, sheet), limits.TOP_ROWS)) for sheet in visible}
    filled = [sheet for sheet, top in tops.items() if top]
    fitting = [sheet for sheet in filled if any(name_key(c) in known for row in tops[sheet] for c in row.filled)]
    tables = [sheet for sheet in filled if any(len(row.filled) > 1 for row in tops[sheet])]
    choice = fitting or tables or filled or visible[:1]
    if len(choice) > 1:
        raise TableError(f"The workbook has several sheets with data. Set the setting sheet to {_titles(choice)}.")
    return choice[0]


def _titles(sheets: list[Any]) -> str:
    return " or ".join(shown(sheet.title) for sheet in sheets)


def _rows(sheet: Any) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # Some programs state a wrong size, and openpyxl would stop there.
    for line, row in enumerate(sheet.iter_rows(), 1):
        if line > limits.XLSX_SHEET_ROWS:
            raise TableError(f"The sheet has more than the {limits.XLSX_SHEET_ROWS:,} rows that XLSX allows.")
        yield line, row


def _records(file: IO[bytes] | None, sheet: Any) -> Iterator[Record]:
    """Given the sheet's `file`, it also makes sure that no empty cell is a formula without a stored result."""
    with ExitStack() as stack:
        formulas, above = None, 0
        for line, row in _rows(sheet):
            cells = [_value(cell, line) for cell in row]
            blanks = [cell for cell in row if cell.value is None and cell is not EMPTY_CELL and cell.data_type == "n"]
            if blanks and file:
                formulas = formulas or _rows(stack.enter_context(_workbook(file, values=False))[sheet.title])
                _refuse_formulas(blanks, next(twin for number, twin in formulas if number == line))
            while cells and cells[-1] is None:
                cells.pop()
            check_width(line, len(cells))
            if cells:
                yield Record(line, cells, line - above - 1)
                above = line


def _refuse_formulas(blanks: list[Any], formulas: Any) -> None:
    for cell in blanks:
        if formulas[cell.column - 1].data_type == "f":
            raise TableError(
                f"The cell {cell.coordinate} in line {cell.row} holds a formula that has never been calculated. "
                "Open the workbook in a spreadsheet program and save it again."
            )


def _value(cell: Any, line: int) -> Any:
    value = cell.value
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        if len(value) > limits.CELL_CHARACTERS:
            raise long_cell_error(line)
        return tidy(_ESCAPE.sub(lambda code: chr(int(code[1], 16)), value).replace("\0", ""))
    if isinstance(value, int | float):
        return _number(value, cell.number_format)
    if isinstance(value, datetime):
        if offset := _OFFSET.search(cell.number_format):
            return datetime.fromisoformat(value.isoformat() + offset[1])
        return value.date() if value.time() == time() else value
    return as_text(value) if isinstance(value, timedelta) else value


def _number(value: float, pattern: str) -> int | Decimal | str:
    if value % 1:
        # Excel shows 15 digits, and what a calculation left behind them is noise.
        return Decimal(f"{value:.{limits.XLSX_DIGITS}g}")
    whole = int(Decimal(repr(value)))
    if whole >= 0 and _ZERO_PADDING.fullmatch(pattern):
        return str(whole).zfill(len(pattern.split(";")[0]))
    return whole
