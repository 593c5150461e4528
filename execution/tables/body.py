"""Telling a table's data from rows of another shape, and from the totals and notes below it."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain

from execution.tables.errors import TableError, shown
from execution.tables.numbers import read_number
from execution.tables.records import Record, is_empty_mark
from execution.tables.values import as_text

_TOTAL = re.compile(r"((grand )?totals?|sum|(gesamt|end)?summe|(ins)?gesamt|(gesamt)?ergebnis) ?:?", re.IGNORECASE)
_LAST_ROWS = 4


def data_records(header: Record, records: Iterator[Record], footer_rows: int | None, ragged: bool) -> Iterator[Record]:
    """The records without the footer, each as wide as the header. In a `ragged` file, rows omit their empty end."""
    width = max(place for place, cell in enumerate(header.cells) if cell is not None) + 1
    nameless = [place for place, cell in enumerate(header.cells[:width]) if cell is None]
    held: deque[Record] = deque()
    last: deque[Record] = deque(maxlen=_LAST_ROWS)
    spacing = None  # Some files have an empty row after every row.
    for record in records:
        if spacing is None or record.gap < spacing:
            spacing = record.gap
        if record.cells == header.cells and width > 1:  # Where files were joined, or a new page began.
            continue
        held.append(record)
        if len(held) > (footer_rows or 0):
            last.append(row := held.popleft())
            if ragged:
                row.cells.extend([None] * (width - len(row.cells)))
            if len(row.cells) != width or nameless:
                _check_shape(header, row, width, nameless)
            yield row
    if footer_rows is None and len(header.filled) > 1:
        _refuse_footer(last, spacing if spacing and len(last) > 2 else 0)


def _check_shape(header: Record, record: Record, width: int, nameless: list[int]) -> None:
    if len(record.cells) < width:
        missing = next(name for name in header.cells[len(record.cells) :] if name is not None)
        raise TableError(
            f"Line {record.line}, which begins with {shown(record.filled[0])}, ends before the column "
            f"{shown(missing)}: it has {len(record.cells)} of the {width} cells of the header in line {header.line}. "
            "If the line is as it should be, check the settings separator, header_row and footer_rows."
        )
    for place in chain(nameless, range(width, len(record.cells))):
        if record.cells[place] is not None:
            raise TableError(
                f"Line {record.line} has the value {shown(record.cells[place])} in column {place + 1}, for which the "
                f"header in line {header.line} has no name. If the line is as it should be, check the settings "
                "separator and header_row."
            )


def _refuse_footer(last: Sequence[Record], spacing: int) -> None:
    """A footer is a row of totals with nothing but notes below it, or notes below an empty row."""
    found = None
    for count, record in enumerate(reversed(last), 1):
        if _is_total(record):
            found = count, record, "a row of totals"
        elif len(record.filled) > 1:
            break
        elif record.gap > spacing and len(as_text(record.filled[0]).split()) > 2:
            found = count, record, "a note below the table"
    if found:
        count, record, what = found
        raise TableError(
            f"Line {record.line} begins with {shown(record.filled[0])} and looks like {what}. Set the setting "
            f"footer_rows to {count} to leave out the rows from there on, or to 0 to read them as data."
        )


def _is_total(record: Record) -> bool:
    label, *others = map(as_text, record.filled)
    figures = [text.rstrip("% ") for text in others if not is_empty_mark(text)]
    return bool(_TOTAL.fullmatch(label) and figures and all(map(read_number, figures)))
