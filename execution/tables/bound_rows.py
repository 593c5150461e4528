"""A file's rows as its table is given them, and the digests by which they are compared with the table's."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from datetime import tzinfo
from hashlib import blake2b
from typing import Any

from execution.tables.batches import ColumnBatch
from execution.tables.cells import UnreadableError
from execution.tables.disk_map import DiskMap
from execution.tables.errors import TableError, cell_error, shown
from execution.tables.fields import TargetColumn
from execution.tables.reading import Table
from execution.tables.records import name_key
from execution.tables.target import Target
from execution.tables.values import as_text

_DIGEST_BYTES = 16

Cells = Sequence[Any] | dict[int, Any]
NumberedRow = tuple[int, Sequence[Any]]


class RowShape:
    """The table's columns that a file fills. `key` and `rest` are places among them."""

    def __init__(self, fields: list[TargetColumn], key: list[int]) -> None:
        self.fields, self.key = fields, key
        self.rest = [place for place in range(len(fields)) if place not in key]
        self.names = frozenset(field.name for field in fields)

    def digests(self, rows: Sequence[Cells], places: Sequence[int]) -> list[bytes]:
        return [blake2b(text.encode(), digest_size=_DIGEST_BYTES).digest() for text in self._essences(rows, places)]

    def keys_of(self, rows: Sequence[Cells]) -> list[str]:
        """Not digests, since keys that come in order are found much sooner on disk."""
        return self._essences(rows, self.key)

    def _essences(self, rows: Sequence[Cells], places: Sequence[int]) -> list[str]:
        columns = [self.fields[place].essences([row[place] for row in rows]) for place in places]
        return list(map(repr, zip(*columns, strict=True))) if places else [""] * len(rows)

    def key_in_words(self, row: Cells) -> str:
        return ", ".join(f"column {shown(self.fields[p].name)} is {shown(as_text(row[p]))}" for p in self.key)


class BoundRows:
    def __init__(self, target: Target, file: Table, key: list[str], zone: tzinfo) -> None:
        self._file, self._zone = file, zone
        self.shape = RowShape([target.field(name) for name in file.names], key_places(file.names, key))

    def batches(self) -> Iterator[ColumnBatch]:
        """A value that the table cannot take is a `TableError`, once the rows above it have been given."""
        fields, key = self.shape.fields, self.shape.key
        for batch in self._file.batches():
            columns = None
            if not any(None in batch.columns[place] for place in key):
                with suppress(UnreadableError):
                    columns = [
                        field.bind_all(each, self._zone) for field, each in zip(fields, batch.columns, strict=True)
                    ]
            if columns:
                yield ColumnBatch(batch.lines, columns)
            else:
                for line, row in batch.numbered():
                    yield ColumnBatch([line], [[value] for value in self._bind_row(line, row)])

    def _bind_row(self, line: int, row: Sequence[Any]) -> Iterator[Any]:
        for place, (field, value) in enumerate(zip(self.shape.fields, row, strict=True)):
            if value is None and place in self.shape.key:
                raise TableError(f"In line {line}, the key column {shown(field.name)} is empty.")
            try:
                yield field.bind(value, self._zone)
            except UnreadableError as cause:
                raise cell_error(line, field.name, as_text(value), str(cause), cause.needs) from None

    def ordered_as(self, shape: RowShape) -> Iterator[list[NumberedRow]]:
        """Batches of rows, for the shape of this or another file that has the same columns."""
        own = [field.name for field in self.shape.fields]
        places = [own.index(field.name) for field in shape.fields]
        for lines, columns in self.batches():
            yield list(ColumnBatch(lines, [columns[place] for place in places]).numbered())

    def refuse_repeated_keys(self) -> None:
        if not self.shape.key:
            return
        with closing(DiskMap[str, int]()) as seen:
            for batch in self.ordered_as(self.shape):
                keys = self.shape.keys_of([row for _, row in batch])
                lines = seen.among(keys)
                for key, (line, row) in zip(keys, batch, strict=True):
                    if (first := lines.setdefault(key, line)) != line:
                        raise self.repeated_key(line, first, self.shape.key_in_words(row))
                seen.update(lines)

    @staticmethod
    def repeated_key(line: int, first: int, key: str) -> TableError:
        return TableError(f"Line {line} repeats the key of line {first}: {key}.")


def key_places(names: Sequence[str], key: list[str]) -> list[int]:
    places = {name_key(name): place for place, name in enumerate(names)}
    for name in key:
        if name_key(name) not in places:
            columns = ", ".join(map(shown, names))
            raise TableError(f"The key {shown(name)} is not a column of the file, which has {columns}.")
    return list(dict.fromkeys(places[name_key(name)] for name in key))
