"""Telling a table's header and data from the titles above and the totals below."""

import re
from collections import deque
from collections.abc import Collection, Iterator
from itertools import chain, islice, pairwise

from execution.tables import limits
from execution.tables.dates import read_date
from execution.tables.errors import TableError, shown
from execution.tables.numbers import read_number
from execution.tables.records import EMPTY_MARKS, Record, name_key
from execution.tables.values import as_text

_YEAR = re.compile(r"(19|20)\d\d")
_TOTAL = re.compile(r"((grand )?totals?|sum|(gesamt|end)?summe|(ins)?gesamt|(gesamt)?ergebnis) ?:?", re.IGNORECASE)
_ADVICE = "Name the line that holds the column names in the setting header_row."


def find_header(records: Iterator[Record], line: int | None, known: Collection[str]) -> tuple[Record, Iterator[Record]]:
    """The header and the records below it. `known` holds the `name_key` of the columns that are expected."""
    if line is not None:
        header = next((record for record in records if record.line >= line), None)
        if header is None or header.line != line:
            raise TableError(f"The setting header_row names line {line}, but no row with column names begins there.")
        return header, records
    top = list(islice(records, limits.TOP_ROWS))
    if not top:
        raise TableError("The file is empty: it does not even have a header.")
    position = _by_names(top, known)
    position = _by_shape(top) if position is None else position
    return top[position], chain(top[position + 1 :], records)


def column_names(header: Record) -> dict[int, str]:
    """The names by their position. A column without a name is left out, and must be empty."""
    names = {place: " ".join(as_text(cell).split()) for place, cell in enumerate(header.cells) if cell is not None}
    seen = set()
    for name in names.values():
        if name_key(name) in seen:
            raise TableError(f"The header in line {header.line} has the column {shown(name)} twice.")
        seen.add(name_key(name))
    return names


def data_records(header: Record, records: Iterator[Record], footer_rows: int | None, ragged: bool) -> Iterator[Record]:
    """The records without the footer, each as wide as the header. In a `ragged` file, rows omit their empty end."""
    width = max(place for place, cell in enumerate(header.cells) if cell is not None) + 1
    nameless = [place for place, cell in enumerate(header.cells[:width]) if cell is None]
    held: deque[Record] = deque()
    last = None
    for record in records:
        held.append(record)
        if len(held) > (footer_rows or 0):
            last = held.popleft()
            if ragged:
                last.cells.extend([None] * (width - len(last.cells)))
            if len(last.cells) != width or nameless:
                _check_shape(header, last, width, nameless)
            yield last
    if last and footer_rows is None:
        _refuse_totals(last)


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


def _refuse_totals(last: Record) -> None:
    label, *others = map(as_text, last.filled)
    if _TOTAL.fullmatch(label) and others and all(map(read_number, others)):
        raise TableError(
            f"Line {last.line} begins with {shown(label)} and looks like a row of totals. "
            "Set the setting footer_rows to 1 to leave it out, or to 0 to read it as data."
        )


def _by_names(top: list[Record], known: Collection[str]) -> int | None:
    """The first row that names the most of the expected columns, if they are at least half of its cells."""
    hits = [len({name_key(cell) for cell in record.filled if name_key(cell) in known}) for record in top]
    position = hits.index(max(hits))
    # One lone name proves nothing further down: it can be a title, or a value.
    enough = hits[position] >= (1 if position == 0 and len(known) == 1 else 2)
    return position if enough and hits[position] * 2 >= len(top[position].filled) else None


def _by_shape(top: list[Record]) -> int:
    """The first of the widest rows, if the rows above it can only be titles. Otherwise the first row."""
    widths = [len(record.filled) for record in top]
    position = widths.index(max(widths))
    if position and not _has_values(top[position]):
        set_apart = top[position].line > top[position - 1].line + 1
        above = [width for width in widths[:position] if width > 1]
        # Details of an export are pairs, and an empty row follows them. Names of column groups fill one row.
        details = (set_apart and max(above, default=0) == 2) or (len(above) == 1 and above[0] < max(widths) - 1)
        if (set_apart and not above) or ((details or not above) and _heads_values(top[position:])):
            return position
    if position == 0:
        _refuse_second_header(top)
    if _has_values(top[0]):
        value = next(cell for cell in top[0].filled if _is_value(cell))
        raise TableError(f"Line {top[0].line} holds {shown(value)}, and so does not look like a header. {_ADVICE}")
    return 0


def _refuse_second_header(top: list[Record]) -> None:
    for position, (above, record) in enumerate(pairwise(top[:10]), 1):
        set_apart = record.line > above.line + 1 and len(record.filled) == len(top[0].filled)
        if set_apart and not _has_values(record) and _heads_values(top[position:]):
            raise TableError(f"Both line {top[0].line} and line {record.line} look like the header. {_ADVICE}")


def _heads_values(records: list[Record]) -> bool:
    """Whether some name in the first record stands above a number or a date."""
    names = records[0].cells
    return any(
        name is not None and not _is_empty_mark(name) and cell is not None and _is_value(cell)
        for record in records[1:]
        for name, cell in zip(names, record.cells, strict=False)
    )


def _is_empty_mark(cell: object) -> bool:
    return as_text(cell).lower() in EMPTY_MARKS


def _has_values(record: Record) -> bool:
    return any(map(_is_value, record.filled))


def _is_value(cell: object) -> bool:
    text = as_text(cell)
    return not _YEAR.fullmatch(text) and bool(read_number(text) or read_date(text))
