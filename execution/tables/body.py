"""Telling a table's data from rows of another shape."""

from collections import deque
from collections.abc import Iterator
from itertools import chain

from execution.tables.errors import MAY_BE_INCOMPLETE, TableError, shown
from execution.tables.header import is_date, is_value
from execution.tables.layout import Layout
from execution.tables.options import ReadOptions
from execution.tables.records import Record, name_key
from execution.tables.values import as_text

_SKIP_HEADINGS = "If it is the heading of a section, set the setting skip_headings to true, which leaves it out."


def data_records(
    layout: Layout, records: Iterator[Record], options: ReadOptions, ragged: bool, dropped: deque[Record]
) -> Iterator[Record]:
    """The records without headings and footer, each with a cell for every column.

    In a `ragged` file, rows omit their empty end. The footer is left in `dropped`.
    """
    if layout.header and len(layout.header.cells) > 1:
        records = _without_later_headers(records, layout.header, refuse_others=options.footer_rows != 0)
    if options.footer_rows:
        records = _without_last(records, options.footer_rows, dropped)
    if len(layout.names) > 1:
        records = _without_headings(records, options.skip_headings, layout)
    if layout.unnamed is not None and layout.header and not ragged:
        records = _unshifted(records, layout, layout.unnamed, len(layout.header.cells))
    width = max(layout.names) + 1
    least = 0 if ragged else max(layout.names.keys() - {layout.unnamed}) + 1
    nameless = [place for place in range(width) if place not in layout.names]
    for record in records:
        cells = record.cells
        if len(cells) != width or nameless:
            if len(cells) < least:
                raise _short_row(layout, record, least)
            cells.extend([None] * (width - len(cells)))
            for place in chain(nameless, range(width, len(cells))):
                if cells[place] is not None:
                    raise _nameless_value(layout, record, place)
        yield record


def _without_later_headers(records: Iterator[Record], header: Record, *, refuse_others: bool) -> Iterator[Record]:
    """The header comes again where files were joined, or a page began. Below another, columns may differ."""
    keys, names = _keys(header), [cell for cell in header.cells if isinstance(cell, str) and not is_value(cell)]
    spaced = [name.replace(old, new) for name in names for old, new in ("_ ", " _", "  ")]
    cases = (str, str.lower, str.upper, str.title, str.capitalize)
    spellings, above = frozenset(case(name) for name in spaced for case in cases), header
    for record in records:
        if not spellings.isdisjoint(record.cells) or record.cells == header.cells:
            if _keys(record) == keys:
                continue
            if refuse_others and _is_another_header(record, above, keys):
                raise TableError(
                    f"Line {record.line} looks like a second header, and differs from that in line {header.line}: "
                    f"{shown(', '.join(map(as_text, record.filled)))}. Save each part as a file of its own. If the "
                    "line is data, set the setting footer_rows to 0."
                )
        above = record
        yield record


def _keys(record: Record) -> list[str]:
    keys = [name_key(cell).replace("_", " ") for cell in record.cells]
    while keys and not keys[-1]:
        keys.pop()
    return keys


def _is_another_header(record: Record, above: Record, header: list[str]) -> bool:
    """It holds only words, and begins as the header does, is half made of its names, or has one below a number.

    Or it has one of them, and under most names a word that begins as that name does.
    """
    filled, keys = record.filled, _keys(record)
    if len(filled) < 2 or not all(isinstance(cell, str) and not is_value(cell) for cell in filled):
        return False
    found = (set(keys) & set(header)) - {""}
    return (
        (keys[0] in found and keys[0] == header[0])
        or (len(found) > 1 and 2 * len(found) >= len(filled))
        or (bool(found) and 2 * sum(key[:3] == name[:3] for key, name in zip(keys, header, strict=False)) > len(keys))
        or any(key in found and is_value(cell) for key, cell in zip(keys, above.cells, strict=False))
    )


def _without_last(records: Iterator[Record], count: int, held: deque[Record]) -> Iterator[Record]:
    for record in records:
        held.append(record)
        if len(held) > count:
            yield held.popleft()


def _without_headings(records: Iterator[Record], skip: bool, layout: Layout) -> Iterator[Record]:
    """A heading is a row with nothing but a text in the first column."""
    first, lone = min(layout.names), None
    for record in records:
        cells = record.cells
        if cells.count(None) == len(cells) - 1 and len(cells) > first and isinstance(text := cells[first], str):
            if skip and not is_value(text):
                continue
            lone = record
        elif lone:
            if len(layout.names) > 2 and cells[first:] and is_date(cells[first]) and not is_value(lone.cells[first]):
                raise TableError(f"Line {lone.line} holds only {shown(lone.cells[first])}. {_SKIP_HEADINGS}")
            lone = None
        yield record


def _unshifted(records: Iterator[Record], layout: Layout, unnamed: int, length: int) -> Iterator[Record]:
    """Where lines differ in length, a value in the unnamed column comes from a separator too many."""
    valued, uneven = None, False
    for record in records:
        uneven = uneven or len(record.cells) != length
        if valued is None and len(record.cells) > unnamed and record.cells[unnamed] is not None:
            valued = record
        if uneven and valued and len(record.cells) >= unnamed:  # A line that is shorter yet has its own message.
            raise _nameless_value(layout, valued, unnamed)
        yield record


def _short_row(layout: Layout, record: Record, width: int) -> TableError:
    missing = next(name for place, name in layout.names.items() if place >= len(record.cells))
    advice = "If the line is as it should be, check the settings separator, header_row and footer_rows."
    if len(record.filled) == 1 and not is_value(record.filled[0]):
        advice = (
            f"If it is data, add a separator for each empty cell. {_SKIP_HEADINGS} "
            "For notes at the end of the file, give their number in the setting footer_rows."
        )
    if record.unterminated:
        advice = f"{MAY_BE_INCOMPLETE} {advice}"
    return TableError(
        f"Line {record.line}, which begins with {shown(record.filled[0])}, ends before the column {shown(missing)}: "
        f"it has {len(record.cells)} of the {width} cells of {layout.origin}. {advice}"
    )


def _nameless_value(layout: Layout, record: Record, place: int) -> TableError:
    return TableError(
        f"Line {record.line} has the value {shown(record.cells[place])} in column {place + 1}, for which "
        f"{layout.origin} has no name. If the line is as it should be, name all columns in the setting columns, or "
        "check the settings separator and header_row."
    )
