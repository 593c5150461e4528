"""Whether a table holds the rows of some files, where no record can tell."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing

from execution.tables.batches import batches
from execution.tables.bound_rows import BoundRows, Cells, RowShape
from execution.tables.target import Target


class RowSearch:
    """One pass through the table serves all files that have the same columns."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._sought: dict[frozenset[str], tuple[RowShape, Counter[bytes]]] = {}

    def __bool__(self) -> bool:
        return bool(self._sought)

    def seek(self, rows: BoundRows) -> None:
        shape, counts = self._sought.setdefault(rows.shape.names, (rows.shape, Counter()))
        counts.update(_digests(shape, _in_file(rows, shape)))

    def discount(self, rows: BoundRows) -> None:
        """These have only just been added, so finding them proves nothing."""
        for shape, counts in self._sought.values():
            if shape.names <= rows.shape.names:
                counts.update(digest for digest in _digests(shape, _in_file(rows, shape)) if digest in counts)

    def finds_all(self) -> bool:
        """Each row as often as the files have it."""
        for shape, counts in self._sought.values():
            with closing(self._target.scan(shape.fields, [])) as rows:
                counts.subtract(digest for digest in _digests(shape, rows) if digest in counts)
            if max(counts.values()) > 0:
                return False
        return True


def _in_file(rows: BoundRows, shape: RowShape) -> Iterator[Cells]:
    return (row for batch in rows.ordered_as(shape) for _, row in batch)


def _digests(shape: RowShape, rows: Iterable[Cells]) -> Iterator[bytes]:
    return (digest for batch in batches(rows) for digest in shape.digests(batch, range(len(shape.fields))))
