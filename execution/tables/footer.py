"""Asking about the totals and notes that may stand below a table."""

import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from execution.tables.errors import TableError, shown
from execution.tables.header import is_date, is_value
from execution.tables.numbers import read_number
from execution.tables.records import Record, is_empty_mark
from execution.tables.survey import Survey
from execution.tables.values import as_text, is_number

_TOTAL = re.compile(r"\b((grand |sub)?totals?|sum|\w*summe|(ins)?gesamt|(gesamt)?ergebnis)\b ?:?", re.IGNORECASE)
_BALANCE = re.compile(r"saldo\b|\b(balance|overall|zusammen)\b", re.IGNORECASE)
_FOOTER_ROWS = 4
_KEPT_ROWS = 12
_CENT = Decimal("0.01")


class Footer:
    """Keeps the last rows. Whether they are data shows only when all others have been added up."""

    def __init__(self, surveys: Mapping[int, Survey]) -> None:
        self._surveys = surveys
        self._last: deque[Record] = deque(maxlen=_KEPT_ROWS)

    def watching(self, records: Iterator[Record]) -> Iterator[Record]:
        for record in records:
            self._last.append(record)
            yield record

    def refuse(self) -> None:
        """A footer begins with a row of totals, or is notes below an empty row."""
        rows, found, only_notes = list(self._last), None, True
        spacing = min(row.gap for row in rows) if len(rows) > 2 else 0  # Some files have an empty row after every row.
        for count, row in enumerate(reversed(rows[-_FOOTER_ROWS:]), 1):
            above, rest = rows[:-count], rows[-count:]
            # Tax and a gross sum may follow a total, but no row that is as full as the data.
            is_end = only_notes or all(_lacks_something(other, above) for other in rest)
            if (only_notes and _says_total(row)) or (above and is_end and self._adds_up(row, above, rest)):
                found = count, row, "a row of totals"
            elif len(row.filled) > 1 or len(row.cells) == 1:
                only_notes = False
            elif only_notes and row.gap > spacing and len(as_text(row.filled[0]).split()) > 2:
                found = count, row, "a note below the table"
        if found:
            count, row, what = found
            raise TableError(
                f"Line {row.line} begins with {shown(row.filled[0])} and looks like {what}. Set the setting "
                f"footer_rows to {count} to leave out the rows from there on, or to 0 to read them as data."
            )

    def _adds_up(self, row: Record, above: list[Record], rest: list[Record]) -> bool:
        """1, 2, 3 adds up too, so a sum that may be chance needs a second sign that the row is no data."""
        figures = {place: survey for place, survey in self._surveys.items() if _readings(row.cells[place])}
        sums = [total for place, survey in figures.items() if (total := _sum_in(place, survey, rest, above))]
        if not sums:
            return False
        if any(_TOTAL.search(cell) or _BALANCE.search(cell) for cell in row.cells if isinstance(cell, str)):
            return True
        first = min(self._surveys)
        if _goes_on(row.cells[first], above[-1].cells[first]):
            return False
        if _lacks_something(row, above):
            return any(total.is_striking for total in sums) or not is_value(row.cells[first])
        is_striking = any(total.is_striking and (total.is_long or len(sums) == len(figures)) for total in sums)
        return is_striking and not any(map(is_date, row.filled))


class _Sum(NamedTuple):
    is_long: bool  # it has three digits or more, without the zeros at its end
    is_striking: bool  # it is unlikely to be chance


def _says_total(row: Record) -> bool:
    label, *others = map(as_text, row.filled)
    figures = [text.rstrip("% ") for text in others if not is_empty_mark(text)]
    return bool(_TOTAL.fullmatch(label) and figures and all(map(read_number, figures)))


def _sum_in(place: int, survey: Survey, rest: Sequence[Record], above: list[Record]) -> _Sum | None:
    """If the first of the `rest` has the sum of the rows above it there."""
    for mark, reading in _readings(rest[0].cells[place]).items():
        figure = Decimal(reading)
        expected = survey.sums[mark] - sum(_readings(row.cells[place]).get(mark, 0) for row in rest)
        # A spreadsheet adds before it rounds, so its total may be a cent off.
        if survey.needed and figure and abs(figure - expected) <= (_CENT if abs(figure) > 10 else 0):
            is_long = len(figure.normalize().as_tuple().digits) > 2
            is_series = figure == 3 * _readings(above[0].cells[place]).get(mark, 0)  # as 100, 200, 300
            is_striking = len(above) > 2 or (len(above) == 2 and (is_long or abs(figure) >= 100) and not is_series)
            return _Sum(is_long, is_striking)
    return None


def _readings(cell: Any) -> Mapping[str, int | Decimal]:
    if isinstance(cell, str):
        return number.readings if (number := read_number(cell)) else {}
    return dict.fromkeys(".,", cell) if is_number(cell) else {}


def _lacks_something(row: Record, above: list[Record]) -> bool:
    """Whether it has no cell, or a mere word, where all the rows above have a cell, or a number or date."""
    for cell, *others in zip(row.cells, *(other.cells for other in above), strict=False):
        if None not in others and (cell is None or (not is_value(cell) and all(map(is_value, others)))):
            return True
    return False


def _goes_on(cell: Any, previous: Any) -> bool:
    """Whether a row's first cell is numbered like the one above it, as `R-3` below `R-2`, or 8 below 7."""
    own, other = as_text(cell), as_text(previous)
    if is_value(cell):
        return own.isdecimal() and other.isdecimal() and Decimal(own) == Decimal(other) + 1
    return bool(own) and re.sub(r"\d+", "0", own) == re.sub(r"\d+", "0", other)
