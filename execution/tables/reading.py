"""Reading a file as a table of typed values."""

import os
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Self

from execution.tables.body import data_records
from execution.tables.cells import Column, Kind, UnreadableError
from execution.tables.containers import open_content
from execution.tables.errors import TableError, cell_error, shown
from execution.tables.header import column_names, find_header
from execution.tables.options import ReadOptions
from execution.tables.records import Record, name_key
from execution.tables.spool import Spool, write_spool
from execution.tables.survey import Survey
from execution.tables.values import Row, as_text


class Table:
    """A file's `columns` and rows. Iterating yields tuples, as often as wanted. Close it, or use it in `with`."""

    def __init__(self, columns: list[Column], scratch: IO[bytes]) -> None:
        self.columns = columns
        self._scratch = scratch
        self._spool = Spool(scratch)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def __len__(self) -> int:
        return len(self._spool)

    def __iter__(self) -> Iterator[Row]:
        return (row for _, row in self.numbered())

    def numbered(self) -> Iterator[tuple[int, Row]]:
        """Each row with its line in the file. A cell that does not fit its column's kind is a `TableError`."""
        for line, *cells in self._spool:
            row = []
            for column, cell in zip(self.columns, cells, strict=True):
                try:
                    row.append(column.read(cell))
                except UnreadableError as cause:
                    raise cell_error(line, column.name, as_text(cell), str(cause)) from None
            yield line, tuple(row)

    def close(self) -> None:
        self._scratch.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


def read_table(
    path: str | os.PathLike[str], options: ReadOptions | None = None, *, kinds: Mapping[str, Kind | None] | None = None
) -> Table:
    """Reads a CSV, TSV or XLSX file, or a ZIP archive that holds one, in constant memory.

    The last line can decide what the first one means, so the file is read to its end, into a scratch file, before this
    returns. `kinds` names the only columns that may occur, each with its kind, or None to have it inferred. Without it,
    every column's kind is inferred.
    """
    options = options or ReadOptions()
    known = {name_key(name): kind for name, kind in (kinds or {}).items()}
    with ExitStack() as cleanup, open_content(Path(path), options, known) as content:
        header, records = find_header(content.records, options.header_row, known, content.separator)
        surveys = _surveys(header, options, kinds)
        records = data_records(header, records, options.footer_rows, ragged=content.separator is None)
        scratch = cleanup.enter_context(tempfile.TemporaryFile())
        write_spool(scratch, ["line", *(survey.name for survey in surveys.values())], _surveyed(records, surveys))
        heard = list(surveys.values())
        table = Table([survey.column(heard, content.separator) for survey in heard], scratch)
        cleanup.pop_all()
        return table


def _surveys(header: Record, options: ReadOptions, kinds: Mapping[str, Kind | None] | None) -> dict[int, Survey]:
    known = {name_key(name): kind for name, kind in (kinds or {}).items()}
    skipped, texts = _keys(options.skip_columns), _keys(options.text_columns)
    surveys = {}
    for place, name in column_names(header).items():
        key = name_key(name)
        if key in skipped:
            continue
        if kinds is not None and key not in known:
            raise TableError(
                f"The header in line {header.line} has the column {shown(name)}, which the table does not have. Its "
                f"columns are {', '.join(map(shown, kinds))}. The setting skip_columns leaves a column out, and "
                "header_row names another line as the header."
            )
        surveys[place] = Survey(name, known.get(key) or (Kind.TEXT if key in texts else None), options)
    if not surveys:
        raise TableError("The setting skip_columns leaves no column to read.")
    return surveys


def _keys(names: Collection[str]) -> set[str]:
    return {name_key(name) for name in ([names] if isinstance(names, str) else names)}


def _surveyed(records: Iterator[Record], surveys: dict[int, Survey]) -> Iterator[list[object]]:
    listening = [(place, survey) for place, survey in surveys.items() if survey.needed]
    for line, cells, _ in records:
        for place, survey in listening:
            if cells[place] is not None:
                survey.see(line, cells[place])
        yield [line, *[cells[place] for place in surveys]]
