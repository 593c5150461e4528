"""The mode update, for files that have the same columns: one pass through the table, however many they are."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any

from execution.tables.batches import batches
from execution.tables.bound_rows import BoundRows, NumberedRow, RowShape
from execution.tables.disk_map import DiskMap
from execution.tables.errors import TableError
from execution.tables.file_set import FileSet
from execution.tables.reading import Table
from execution.tables.target import Target

# A row's position is the number of its file times this, plus its line.
_LINES = 2**32


class Merge:
    """Of the rows with one key, only that of the last file is written. Close it."""

    def __init__(self, target: Target, files: FileSet, shape: RowShape) -> None:
        self._target, self._files, self.shape = target, files, shape
        self._key = [shape.fields[place] for place in shape.key]
        self._is_collated = any(field.collated for field in self._key)
        self._numbers: list[int] = []
        self._latest = DiskMap[str, tuple[int, bytes]]()  # for each key, the position and the other values' digest
        self._superseded = DiskMap[int, None]()
        # For each position whose key the table has, the address of its row, or None if that needs no change.
        self._found = DiskMap[int, Sequence[Any] | None]()
        self._keys = self.superseded = 0

    def close(self) -> None:
        for each in (self._latest, self._superseded, self._found):
            each.close()

    def add(self, number: int, rows: BoundRows) -> None:
        self._numbers.append(number)
        shape, start = self.shape, number * _LINES
        for batch in rows.ordered_as(shape):
            values = [row for _, row in batch]
            keys, digests = shape.keys_of(values), shape.digests(values, shape.rest)
            latest, superseded = self._latest.among(keys), []
            for key, digest, (line, row) in zip(keys, digests, batch, strict=True):
                if key in latest:
                    if (earlier := latest[key][0]) > start:
                        raise rows.repeated_key(line, earlier - start, shape.key_in_words(row))
                    superseded.append(earlier)
                latest[key] = start + line, digest
            self._latest.update(latest)
            self._superseded.update(dict.fromkeys(superseded))
            self._keys += len(batch) - len(superseded)
            self.superseded += len(superseded)

    def write(self, bind: Callable[[Table], BoundRows]) -> tuple[int, int, int]:
        """Goes through the table to see what differs, and then through the files. Counts new, changed and unchanged."""
        address = self._target.address(self._key)
        changed, unchanged = self._compare(address)
        self._refuse_shared_keys()
        new = self._keys - changed - unchanged
        for number in self._numbers if new or changed else ():
            with self._files.opened(number) as file:
                self._write(number * _LINES, bind(file), address)
        if new:
            self._refuse_shared_keys()
        return new, changed, unchanged

    def _write(self, start: int, rows: BoundRows, address: list[str]) -> None:
        fields, rest = self.shape.fields, self.shape.rest
        for batch in batches(self._not_superseded(start, rows)):
            found = self._found.among([start + line for line, _ in batch])
            updates = [
                (line, [*[row[place] for place in rest], *where])
                for line, row in batch
                if (where := found.get(start + line)) is not None
            ]
            if updates:
                self._target.update([fields[place] for place in rest], address, updates)
            if inserts := [(line, row) for line, row in batch if start + line not in found]:
                self._target.insert(fields, inserts)

    def _not_superseded(self, start: int, rows: BoundRows) -> Iterator[NumberedRow]:
        for batch in rows.ordered_as(self.shape):
            superseded = self._superseded.among([start + line for line, _ in batch])
            yield from [each for each in batch if start + each[0] not in superseded]

    def _compare(self, address: list[str]) -> tuple[int, int]:
        """Finds the files' keys in the table. Counts the rows that differ, and those that do not."""
        shape, changed, unchanged = self.shape, 0, 0
        with closing(self._target.scan(shape.fields, address)) as rows:
            for batch in batches(rows):
                keys = shape.keys_of(batch)
                latest = self._latest.among(keys)
                found = self._found.among([position for position, _ in latest.values()])
                matches = [(*latest[key], row) for key, row in zip(keys, batch, strict=True) if key in latest]
                stored = shape.digests([row for _, _, row in matches], shape.rest)
                for (position, digest, row), stored_digest in zip(matches, stored, strict=True):
                    if position in found:
                        line, words = self._turn_to(position), shape.key_in_words(row)
                        raise TableError(f"The key of line {line} fits more than one row of the table: {words}.")
                    if digest == stored_digest:
                        found[position], unchanged = None, unchanged + 1
                    else:
                        found[position], changed = row[len(shape.fields) :], changed + 1
                self._found.update(found)
        return changed, unchanged

    def _refuse_shared_keys(self) -> None:
        """Whether `ab` in the file means `AB` in the table is open where the database takes them for the same."""
        if not self._is_collated:
            return
        with closing(self._target.shared_keys(self._key)) as keys:
            for key in keys:
                row = dict(zip(self.shape.key, key, strict=True))
                for position, _ in self._latest.among(self.shape.keys_of([row])).values():
                    raise TableError(
                        f"In line {self._turn_to(position)}, {self.shape.key_in_words(row)}. By the "
                        "table's collation that is the same key as one with other capitals or accents, in the table "
                        "or the file. Spell them alike, or give the column a collation that tells them apart."
                    )

    def _turn_to(self, position: int) -> int:
        """Makes its file the one that an error is about, and returns its line."""
        number, line = divmod(position, _LINES)
        self._files.current = self._files.paths[number]
        return line
