"""The spool: a table kept with its types, so that any page of it can be read at once.

    MAGIC | block | block | ... | contents | where the contents begin, in 8 bytes

A block is a fixed number of rows, and the contents hold the columns and where each block begins. Both are JSON,
packed by zlib, whose checksum shows damage. A value that JSON lacks is a pair of a tag and its spelling.
"""

import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from io import SEEK_END
from itertools import islice
from typing import IO, Any
from uuid import UUID

from execution.tables.errors import TableError
from execution.tables.values import Row

_MAGIC = b"schedcal spool 1\n"
_BLOCK_ROWS = 250
_PLAIN = frozenset({str, int, float, bool, type(None)})
_DAMAGED = "The saved list cannot be read, because its file is damaged or incomplete."

# A datetime is also a date, so it comes first.
_SPELLED: dict[str, type] = {"n": Decimal, "dt": datetime, "d": date, "t": time, "u": UUID}
_READERS: dict[str, Callable[[Any], Any]] = {
    "n": Decimal,
    "dt": datetime.fromisoformat,
    "d": date.fromisoformat,
    "t": time.fromisoformat,
    "u": UUID,
    "td": lambda parts: timedelta(*parts),
    "b": bytes.fromhex,
    "l": lambda items: list(_decode_row(items)),
    "o": lambda pairs: dict(map(_decode_row, pairs)),
}


def write_spool(file: IO[bytes], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> int:
    """Writes the rows to an empty binary file, which need not be seekable, and returns their number.

    A value of a type that the spool does not know, such as an IP address, is kept as its text.
    """
    file.write(_MAGIC)
    starts, count, rows = [len(_MAGIC)], 0, iter(rows)
    while block := [_encode_row(row) for row in islice(rows, _BLOCK_ROWS)]:
        for row in block:
            count += 1
            if len(row) != len(columns):
                raise TableError(f"Row {count} has {len(row)} values, but there are {len(columns)} columns.")
        file.write(packed := _pack(block))
        starts.append(starts[-1] + len(packed))
    file.write(_pack({"columns": list(columns), "rows": count, "block_rows": _BLOCK_ROWS, "starts": starts}))
    file.write(starts[-1].to_bytes(8, "big"))
    return count


class Spool:
    """A spool in a seekable binary file, which the caller keeps open and closes.

    It has `columns`, a length and slices, so Django's Paginator takes it. Iterating yields every row as a tuple.
    An aware datetime comes back with its offset in place of its zone.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        file.seek(0, SEEK_END)
        end = file.tell() - 8
        if end < len(_MAGIC) or self._read(0, len(_MAGIC)) != _MAGIC:
            raise TableError(_DAMAGED)
        contents = self._unpack(int.from_bytes(self._read(end, end + 8), "big"), end)
        self.columns: list[str] = contents["columns"]
        self._count: int = contents["rows"]
        self._block_rows: int = contents["block_rows"]
        self._starts: list[int] = contents["starts"]

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Row]:
        return self._rows_from(0)

    def __getitem__(self, rows: slice) -> list[Row]:
        start, stop, step = rows.indices(self._count)
        return self.page(start, max(stop - start, 0))[::step]

    def page(self, offset: int, limit: int) -> list[Row]:
        """Up to `limit` rows, after the first `offset`."""
        if offset < 0 or limit < 0:
            raise TableError("A page cannot have a negative offset or length.")
        return list(islice(self._rows_from(offset), min(limit, self._count)))

    def _rows_from(self, offset: int) -> Iterator[Row]:
        first, skipped = divmod(offset, self._block_rows)
        for block in range(first, len(self._starts) - 1):
            yield from map(_decode_row, self._unpack(self._starts[block], self._starts[block + 1])[skipped:])
            skipped = 0

    def _read(self, start: int, end: int) -> bytes:
        self._file.seek(start)
        return self._file.read(end - start)

    def _unpack(self, start: int, end: int) -> Any:
        if start >= end:
            raise TableError(_DAMAGED)
        try:
            return json.loads(zlib.decompress(self._read(start, end)))
        except (zlib.error, ValueError) as error:
            raise TableError(_DAMAGED) from error


def _pack(data: object) -> bytes:
    return zlib.compress(json.dumps(data, separators=(",", ":")).encode(), 1)


def _encode_row(row: Iterable[Any]) -> list[Any]:
    return [value if type(value) in _PLAIN else _encode(value) for value in row]


def _encode(value: object) -> Any:
    for tag, kind in _SPELLED.items():
        if isinstance(value, kind):
            return [tag, str(value)]
    if isinstance(value, timedelta):
        return ["td", [value.days, value.seconds, value.microseconds]]
    if isinstance(value, bytes | bytearray | memoryview):
        return ["b", value.hex()]
    if isinstance(value, list | tuple):
        return ["l", _encode_row(value)]
    if isinstance(value, dict):
        return ["o", [_encode_row((str(name), item)) for name, item in value.items()]]
    return value if isinstance(value, str | int | float) else str(value)


def _decode_row(row: list[Any]) -> Row:
    return tuple([_READERS[value[0]](value[1]) if type(value) is list else value for value in row])
