"""Telling a table's header from the titles above it."""

import re
from collections.abc import Collection, Iterator
from itertools import chain, islice, zip_longest

from execution.tables import limits
from execution.tables.dates import read_date
from execution.tables.errors import TableError, shown
from execution.tables.numbers import read_number
from execution.tables.records import Record, is_empty_mark, name_key
from execution.tables.values import as_text

_YEAR = re.compile(r"(19|20)\d\d")
_WHICH = "Name the line that holds the column names in the setting header_row."
_ADVICE = f"{_WHICH} If there is none, set header_row to 0, and list the names in the setting columns."


def find_header(
    records: Iterator[Record], line: int | None, known: Collection[str], separator: str | None
) -> tuple[Record | None, Iterator[Record]]:
    """The header and the records below it. `known` holds the `name_key` of the columns that are expected."""
    if line == 0:
        return None, records
    if line is not None:
        header = next((record for record in records if record.line >= line), None)
        if header is None or header.line != line:
            raise TableError(f"The setting header_row names line {line}, but no row with column names begins there.")
        below = list(islice(records, 1))
        for name, cell in zip(header.cells, below[0].cells if below else (), strict=False):
            if is_date(name) and is_date(cell):
                raise TableError(f"Line {line} holds {shown(name)} above another date, and so is data. {_ADVICE}")
        return header, chain(below, records)
    top = list(islice(records, limits.TOP_ROWS))
    if not top:
        raise TableError("The file is empty: it does not even have a header.")
    position = _by_names(top, known)
    position = _by_shape(top, separator) if position is None else position
    return top[position], chain(top[position + 1 :], records)


def _by_names(top: list[Record], known: Collection[str]) -> int | None:
    """The first row that names the most of the expected columns, if they are at least half of its cells."""
    hits = [len({name_key(cell) for cell in record.filled if name_key(cell) in known}) for record in top]
    position = hits.index(max(hits))
    # One lone name proves nothing further down: it can be a title, or a value.
    enough = hits[position] >= (
        1 if position == 0 and 1 in (len(known), max(len(record.filled) for record in top)) else 2
    )
    return position if enough and hits[position] * 2 >= len(top[position].filled) else None


def _by_shape(top: list[Record], separator: str | None) -> int:
    """The first of the widest rows, if the rows above it can only be titles. Otherwise the first row."""
    widths = [len(record.filled) for record in top]
    position = widths.index(max(widths))
    if position and not _has_values(top[position]) and _are_titles(top[:position], top[position:], separator):
        _refuse_header_above(top, position, separator)
        return position
    _refuse_second_header(top)
    if _has_values(top[0]):
        value = next(cell for cell in top[0].filled if is_value(cell))
        raise TableError(f"Line {top[0].line} holds {shown(value)}, and so does not look like a header. {_ADVICE}")
    return 0


def _are_titles(above: list[Record], table: list[Record], separator: str | None) -> bool:
    width = len(table[0].filled)
    set_apart = table[0].gap > 0
    wide = [len(record.filled) for record in above if len(record.filled) > 1]
    all_wider = len(table) > 1 and all(len(record.filled) > max(wide, default=1) for record in table)
    if not wide:
        # "Name" above "Smith, Jo" and "Miller, Al" may as well be one column.
        may_be_one_column = separator == "," and width == 2 and len(above[0].cells) == 1
        return set_apart or heads_values(table) or (all_wider and not may_be_one_column)
    # An empty row follows the details of an export, or all rows below are wider. Names of column groups fill one row.
    details = set_apart or all_wider or (len(wide) == 1 and wide[0] < width - 1)
    return details and heads_values(table)


def _refuse_header_above(top: list[Record], position: int, separator: str | None) -> None:
    """What was taken for titles may be a table of its own, or a header that leaves one column unnamed."""
    header = top[position]
    for place, record in enumerate(top[:position]):
        width = len(record.filled)
        if width < 2 or top[place + 1].gap or _has_values(record):
            continue
        if place + 1 == position:
            has_room = separator is None or len(record.cells) >= len(header.cells)
            is_header = has_room and width == len(header.filled) - 1
        else:  # Details that are set apart are often pairs, or one row of names above one of values.
            rows = [row for row in top[place + 1 : position] if len(row.filled) == width]
            is_header = heads_values([record, *rows]) and (not header.gap or (width > 2 and len(rows) > 1))
        if is_header:
            raise TableError(f"Both line {record.line} and line {header.line} look like the header. {_WHICH}")


def _refuse_second_header(top: list[Record]) -> None:
    spacing = min((record.gap for record in top[1:]), default=0)
    width = len(top[0].filled)
    for position, record in enumerate(top[1:], 1):
        if len(record.filled) < width + (position >= 10) or _has_values(record) or record.cells == top[0].cells:
            continue
        both = f"Both line {top[0].line} and line {record.line} look like the header"
        if record.gap > spacing and heads_values(top[position:]):
            raise TableError(f"{both}. {_WHICH}")
        if (position == 1 or len(record.filled) > width) and (word := _word_above_values(top[position:])):
            raise TableError(f"{both}, since {shown(word)} stands above numbers or dates. {_WHICH}")


def heads_values(records: list[Record]) -> bool:
    """Whether some name in the first record stands above a number or a date."""
    names = records[0].cells
    return any(
        name is not None and not is_empty_mark(name) and cell is not None and is_value(cell)
        for record in records[1:]
        for name, cell in zip(names, record.cells, strict=False)
    )


def _word_above_values(records: list[Record]) -> str | None:
    """A word of the first record with several numbers or dates below it, and nothing else. `B12` is rather a code."""
    for name, *cells in zip_longest(*(record.cells for record in records)):
        is_word = isinstance(name, str) and name[0].isalpha() and not re.search(r"\d", name) and not is_empty_mark(name)
        filled = [cell for cell in cells if cell is not None and not is_empty_mark(cell)]
        if is_word and len(filled) > 1 and all(map(is_value, filled)):
            return str(name)
    return None


def _has_values(record: Record) -> bool:
    return any(map(is_value, record.filled))


def is_value(cell: object) -> bool:
    text = as_text(cell)
    return not _YEAR.fullmatch(text) and bool(read_number(text) or read_date(text))


def is_date(cell: object) -> bool:
    return read_date(as_text(cell)) is not None
