"""Which cells of a row are columns, and what each is called."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from execution.tables import limits
from execution.tables.errors import TableError, shown
from execution.tables.header import heads_values
from execution.tables.options import ReadOptions
from execution.tables.records import Record, name_key
from execution.tables.values import as_text

_DASHES = re.compile(r"-[-+]*")


class Layout(NamedTuple):
    header: Record | None
    names: dict[int, str]  # by place in the row, from 0
    origin: str  # where the names come from, as a message says it
    unnamed: int | None = None  # the place of a column that the header leaves empty. It counts only if it has values.


def find_layout(
    header: Record | None, records: Iterator[Record], options: ReadOptions, ragged: bool
) -> tuple[Layout, Iterator[Record]]:
    """In a `ragged` file, rows omit their empty end."""
    top = list(islice(records, limits.TOP_ROWS))
    if header is None and top and set(map(name_key, top[0].filled)) == {name_key(name) for name, _ in options.columns}:
        header = top.pop(0)  # The very names of the columns are no data, whatever header_row says.
    if header and top and _is_underline(top[0]):
        del top[0]
    if header is None or options.columns:
        layout = Layout(header, _stated_names(header, top, options), "the setting columns")
    else:
        layout = _from_header(header, top, ragged)
    return layout, chain(top, records)


def _is_underline(record: Record) -> bool:
    """As sqlcmd and SQL*Plus put it below the header. One or two dashes stand for an empty cell."""
    texts = list(map(as_text, record.filled))
    return all(map(_DASHES.fullmatch, texts)) and max(map(len, texts)) > 2


def _from_header(header: Record, top: list[Record], ragged: bool) -> Layout:
    names = _header_names(header)
    unnamed = min(_used_places(top) - names.keys(), default=max(names) + 1)
    # Values past the end of a CSV header may have been shifted there, and a lone name may be a title.
    is_column = len(names) > 1 and (ragged or unnamed < len(header.cells))
    if is_column:
        names[unnamed] = f"column_{unnamed + 1}"
    return Layout(header, _distinct(names), f"the header in line {header.line}", unnamed if is_column else None)


def _distinct(names: dict[int, str]) -> dict[int, str]:
    """The second `Currency` becomes `Currency_2`."""
    taken, seen, distinct = set(map(name_key, names.values())), set(), {}
    for place, name in names.items():
        if name_key(name) in seen:
            numbered = (f"{name}_{number}" for number in range(2, len(names) + 2))
            distinct[place] = next(other for other in numbered if name_key(other) not in taken)
            taken.add(name_key(distinct[place]))
        else:
            distinct[place] = name
            seen.add(name_key(name))
    return dict(sorted(distinct.items()))


def _stated_names(header: Record | None, top: list[Record], options: ReadOptions) -> dict[int, str]:
    names = [column.name for column in options.columns]
    used = sorted(_used_places([header, *top] if header else top))
    if header and len(used) == len(names):
        stated = dict(zip(used, names, strict=True))
    else:
        margin = max(0, min(used[0], used[-1] + 1 - len(names))) if used else 0
        stated = dict(enumerate(names, margin))
    if header:
        _compare(header, stated, top, options)
    return stated


def _compare(header: Record, stated: dict[int, str], top: list[Record], options: ReadOptions) -> None:
    """`columns` goes by position, so a header that says otherwise means that the file has changed."""
    found = _header_names(header)
    if found.keys() - stated.keys():
        raise TableError(
            f"The setting columns names {len(stated)} of the columns, but the header in line {header.line} has "
            f"{', '.join(map(shown, found.values()))}. List them all, in that order."
        )
    places = {name_key(name): place for place, name in stated.items()}
    keys = {place: name_key(name) for place, name in found.items()}
    for place, key in keys.items():
        if key in places and keys.get(places[key]) != key:
            raise TableError(
                f"The header in line {header.line} has {shown(found[place])} where the setting columns has "
                f"{shown(stated[place])}. List the columns in the file's order."
            )
    if options.header_row is None and places.keys().isdisjoint(keys.values()) and not heads_values([header, *top]):
        raise TableError(
            f"Line {header.line}, which begins with {shown(header.filled[0])}, has none of the names in the setting "
            f"columns. Set the setting header_row to 0 if it is data, or to {header.line} if it is the header."
        )


def _header_names(header: Record) -> dict[int, str]:
    return {place: " ".join(as_text(cell).split()) for place, cell in enumerate(header.cells) if cell is not None}


def _used_places(records: Sequence[Record]) -> set[int]:
    return {place for record in records for place, cell in enumerate(record.cells) if cell is not None}
