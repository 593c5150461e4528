"""The records of a workbook's sheet."""

import re
import zipfile
from collections.abc import Callable, Collection, Iterator
from datetime import datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache, partial
from itertools import islice
from typing import IO, Any, NamedTuple, NoReturn
from xml.etree.ElementTree import Element

from openpyxl.utils.cell import column_index_from_string, get_column_letter
from openpyxl.utils.datetime import from_excel, from_ISO8601

from execution.tables import limits
from execution.tables.cells import REMEMBERED_CELLS
from execution.tables.dates import DAY_ZERO, DAY_ZERO_1904
from execution.tables.errors import TableError, shown
from execution.tables.records import BrokenCell, Record, check_width, long_cell_error, name_key, tidy
from execution.tables.values import as_text
from execution.tables.xlsx_parts import FORMULA, VALUE, Sheet, Style, Workbook, inline_text, open_workbook

_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f]|005[Ff])_")
_ZERO_PADDING = re.compile(r"0{2,}(;.*)?")
_OFFSET = re.compile(r'"([-+]\d\d:\d\d(:\d\d)?)"$')
_ZEROS = (0, time(), timedelta())
_NEVER_CALCULATED = (
    "a formula that has never been calculated. Open the workbook in a spreadsheet program, have it recalculate "
    "everything (in LibreOffice with Ctrl+Shift+F9), and save it again."
)
_INLINE = "inlineStr"
_LONG = 10**limits.XLSX_DIGITS
_SHOWN = f".{limits.XLSX_DIGITS}g"
# openpyxl cannot tell: it reports fullCalcOnLoad also where the workbook does not mention it.
_NOT_CALCULATED = re.compile(rb"""fullCalcOnLoad=["'](1|true)|calcOnSave=["'](0|false)""")
_FROM_1904 = re.compile(rb"""date1904=["'](1|true)""")


class WorkbookTraits(NamedTuple):
    day_zero: datetime
    calculated: bool  # False where a program wrote the formulas, and left it to a spreadsheet to work them out


def traits_of(archive: zipfile.ZipFile) -> WorkbookTraits:
    books = [name for name in archive.namelist() if name.endswith("workbook.xml")]
    return WorkbookTraits(
        DAY_ZERO_1904 if _occurs(_FROM_1904, archive, books) else DAY_ZERO,
        not _occurs(_NOT_CALCULATED, archive, books),
    )


def _occurs(pattern: re.Pattern[bytes], archive: zipfile.ZipFile, names: list[str]) -> bool:
    for name in names:
        with archive.open(name) as member:
            end = b""
            for block in iter(partial(member.read, limits.MIB), b""):
                if pattern.search(end + block):
                    return True
                end = block[-40:]
    return False


def read_xlsx(file: IO[bytes], traits: WorkbookTraits, wanted: str | None, known: Collection[str]) -> Iterator[Record]:
    """The rows that are not empty. `known` holds the `name_key` of columns by which the right sheet can be told."""
    try:
        with open_workbook(file) as book:
            sheet = _named_sheet(book.sheets, wanted) if wanted else _only_table(book, known)
            yield from _SheetReader(book, traits.calculated).records(sheet)
    except (TableError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise.
        raise TableError("The workbook cannot be read, because it is damaged or is not an XLSX file.") from error


def _named_sheet(sheets: list[Sheet], wanted: str) -> Sheet:
    by_name = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
    by_name |= {name_key(sheet.title): sheet for sheet in sheets}
    if name_key(wanted) not in by_name:
        raise TableError(f"The workbook has no sheet {shown(wanted)}. The setting sheet can be {_titles(sheets)}.")
    return by_name[name_key(wanted)]


def _only_table(book: Workbook, known: Collection[str]) -> Sheet:
    visible = [sheet for sheet in book.sheets if sheet.is_visible] or book.sheets
    if len(visible) == 1:
        return visible[0]
    tops = {sheet: list(islice(_SheetReader(book, None).records(sheet), limits.TOP_ROWS)) for sheet in visible}
    filled = [sheet for sheet, top in tops.items() if top]
    fitting = [sheet for sheet in filled if any(name_key(c) in known for row in tops[sheet] for c in row.filled)]
    tables = [sheet for sheet in filled if any(len(row.filled) > 1 for row in tops[sheet])]
    choice = fitting or tables or filled or visible[:1]
    if len(choice) > 1:
        raise TableError(f"The workbook has several sheets with data. Set the setting sheet to {_titles(choice)}.")
    return choice[0]


def _titles(sheets: list[Sheet]) -> str:
    return " or ".join(shown(sheet.title) for sheet in sheets)


class _ErrorCellError(Exception):
    """Its text is the spreadsheet's error."""


class _LongCellError(Exception):
    pass


class _SheetReader:
    """Unless `calculated` is None, it finds the formulas whose result is missing, or a mere placeholder."""

    def __init__(self, book: Workbook, calculated: bool | None) -> None:
        self._book, self._calculated = book, calculated
        self._readers = _Readers(book)

    def records(self, sheet: Sheet) -> Iterator[Record]:
        line = above = 0
        for row in self._book.rows(sheet):
            line = int(float(row.get("r", line + 1)))
            if line > limits.XLSX_SHEET_ROWS:
                raise TableError(f"The sheet has more than the {limits.XLSX_SHEET_ROWS:,} rows that XLSX allows.")
            if cells := self._cells(row, line):
                if line <= above:
                    raise ValueError(f"Row {line} follows row {above}.")
                check_width(line, len(cells))
                yield Record(line, cells, line - above - 1)
                above = line

    def _cells(self, row: Element, line: int) -> list[Any]:
        cells: list[Any] = []
        column = filled = 0
        has_formulas = self._calculated is not None and next(row.iter(FORMULA), None) is not None
        for cell in row:
            name, kind = cell.get("r"), cell.get("t")
            column = column_index_from_string(name.rstrip("0123456789")) if name else column + 1
            text = inline_text(cell) if kind == _INLINE else cell.findtext(VALUE)
            try:
                value = self._readers[kind, cell.get("s")](text) if text else None
            except _ErrorCellError as error:
                advice = "Mend its formula, or leave its column out with the setting skip_columns."
                value = _broken(column, line, f"the error {shown(error)}. {advice}")
            except _LongCellError:
                raise long_cell_error(line) from None
            if has_formulas and self._is_placeholder(kind, text) and cell.find(FORMULA) is not None:
                value = _broken(column, line, _NEVER_CALCULATED)
            if value is None:
                continue
            if column == filled + 1:
                cells.append(value)
                filled = column
            else:
                cells += [None] * (column - filled)
                cells[column - 1], filled = value, len(cells)
        return cells

    def _is_placeholder(self, kind: str | None, text: str | None) -> bool:
        if kind not in (None, "n", "d"):
            return False
        return not text or (not self._calculated and (from_ISO8601(text) if kind == "d" else float(text)) in _ZEROS)


class _Readers(dict[tuple[str | None, str | None], Callable[[str], Any]]):
    """For a cell's type and style, the function that makes a value of its text."""

    def __init__(self, book: Workbook) -> None:
        self._book = book
        remembering = lru_cache(REMEMBERED_CELLS)
        self._shared = remembering(lambda number: _text(book.shared_text(int(number))))
        self._counted = remembering(lambda style, days: _counted(book.epoch, style, days))

    def __missing__(self, key: tuple[str | None, str | None]) -> Callable[[str], Any]:
        kind, style = key[0] or "n", self._book.style(int(key[1] or 0))
        readers: dict[str, Callable[[str], Any]] = {
            "n": partial(self._counted if style.is_date else _number, style),
            "s": self._shared,
            "d": lambda text: _moment(from_ISO8601(text), style),
            "b": lambda text: bool(int(text)),
            "e": _error,
        }
        return self.setdefault(key, readers.get(kind, _text))


def _broken(column: int, line: int, what: str) -> BrokenCell:
    return BrokenCell(f"The cell {get_column_letter(column)}{line} in line {line} holds {what}")


def _error(text: str) -> NoReturn:
    raise _ErrorCellError(text)


def _text(text: str) -> str | None:
    if len(text) > limits.CELL_CHARACTERS:
        raise _LongCellError
    if "_x" in text:
        text = _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text).replace("\0", "")
    return tidy(text)


def _stored(text: str) -> float:
    return float(text) if "." in text or "e" in text or "E" in text else int(text)


def _counted(epoch: datetime, style: Style, text: str) -> Any:
    days = _stored(text)
    try:
        moment = from_excel(days, epoch, timedelta=style.is_duration)
    except (OverflowError, ValueError):
        _error("#VALUE!")
    return _moment(moment, style)


def _moment(value: Any, style: Style) -> Any:
    if isinstance(value, datetime):
        if offset := _OFFSET.search(style.pattern):
            return datetime.fromisoformat(value.isoformat() + offset[1])
        return value.date() if value.time() == time() else value
    return as_text(value) if isinstance(value, timedelta) else value


def _number(style: Style, text: str) -> int | Decimal | str:
    value = _stored(text)
    if value % 1:
        # Excel shows 15 digits, and what a calculation left behind them is noise.
        return Decimal(format(value, _SHOWN))
    whole = value if isinstance(value, int) else int(Decimal(repr(value)))
    if whole >= _LONG and (kept := Decimal(f"{Decimal(whole):.{limits.XLSX_DIGITS - 1}E}")) == whole:
        return kept  # Its exponent shows that the spreadsheet has put zeros for the last digits.
    if whole >= 0 and style.number and _ZERO_PADDING.fullmatch(style.pattern):
        return str(whole).zfill(len(style.pattern.split(";")[0]))
    return whole
