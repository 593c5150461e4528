"""Asking about the totals and notes that may stand below a table."""

import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from execution.tables.errors import TableError, shown
from execution.tables.header import is_date, is_value
from execution.tables.numbers import read_number
from execution.tables.records import Record, is_empty_mark
from execution.tables.survey import Survey
from execution.tables.values import as_text, is_number

_TOTAL = re.compile(r"\b((grand |sub)?totals?|sum|\w*summe|(ins)?gesamt|(gesamt)?ergebnis)\b ?:?", re.IGNORECASE)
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
            above = rows[:-count]
            is_wide = len(row.cells) > 1
            if (only_notes and _says_total(row)) or (above and self._adds_up(row, above, rows[-count:])):
                found = count, row, "a row of totals"
            elif len(row.filled) > 1 or not is_wide:
                only_notes = False
                if not (above and _lacks_something(row, above)):
                    break
            elif only_notes and row.gap > spacing and len(as_text(row.filled[0]).split()) > 2:
                found = count, row, "a note below the table"
        if found:
            count, row, what = found
            raise TableError(
                f"Line {row.line} begins with {shown(row.filled[0])} and looks like {what}. Set the setting "
                f"footer_rows to {count} to leave out the rows from there on, or to 0 to read them as data."
            )

    def _adds_up(self, row: Record, above: list[Record], rest: list[Record]) -> bool:
        """1, 2, 3 adds up too, so a small sum needs a second sign that the row is no data."""
        figures = {place: survey for place, survey in self._surveys.items() if _readings(row.cells[place])}
        sums = {place: total for place, survey in figures.items() if (total := _sum_in(place, survey, rest))}
        if not sums:
            return False
        if any(_TOTAL.search(cell) for cell in row.cells if isinstance(cell, str)):
            return True
        is_striking = len(above) > 2 or (len(above) > 1 and any(map(_has_many_digits, sums.values())))
        first = min(self._surveys)
        if _lacks_something(row, above):
            has_own_name = row.cells[first] is not None and is_value(row.cells[first])
            return is_striking or not (has_own_name or (len(above) == 1 and _goes_on(row, above[-1], first)))
        is_dated = any(map(is_date, row.filled))
        return is_striking and len(sums) == len(figures) and not is_dated and not _goes_on(row, above[-1], first)


def _says_total(row: Record) -> bool:
    label, *others = map(as_text, row.filled)
    figures = [text.rstrip("% ") for text in others if not is_empty_mark(text)]
    return bool(_TOTAL.fullmatch(label) and figures and all(map(read_number, figures)))


def _sum_in(place: int, survey: Survey, rest: Sequence[Record]) -> int | Decimal:
    """The figure of the first of the `rest` if it is the sum of the rows above it, and otherwise 0."""
    for mark, figure in _readings(rest[0].cells[place]).items():
        expected = survey.sums[mark] - sum(_readings(row.cells[place]).get(mark, 0) for row in rest)
        # A spreadsheet adds before it rounds, so its total may be a cent off.
        if survey.needed and abs(Decimal(figure - expected)) <= (_CENT if abs(Decimal(figure)) > 10 else 0):
            return figure
    return 0


def _readings(cell: Any) -> Mapping[str, int | Decimal]:
    if isinstance(cell, str):
        return number.readings if (number := read_number(cell)) else {}
    return dict.fromkeys(".,", cell) if is_number(cell) else {}


def _has_many_digits(figure: int | Decimal) -> bool:
    return len(Decimal(figure).normalize().as_tuple().digits) > 2


def _lacks_something(row: Record, above: list[Record]) -> bool:
    """Whether it has no cell, or a mere word, where all the rows above have a cell, or a number or date."""
    for cell, *others in zip(row.cells, *(other.cells for other in above), strict=False):
        if None not in others and (cell is None or (not is_value(cell) and all(map(is_value, others)))):
            return True
    return False


def _goes_on(row: Record, previous: Record, place: int) -> bool:
    """Whether its first cell is numbered like the one above it, as `R-3` below `R-2`."""
    own, other = (re.sub(r"\d+", "0", as_text(each.cells[place])) for each in (row, previous))
    return own == other and not is_value(row.cells[place])
