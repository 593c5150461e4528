"""Reading a file as a table of typed values."""

import os
import tempfile
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Self

from execution.tables.batches import BatchFile, ColumnBatch, collecting_rarely
from execution.tables.body import data_records
from execution.tables.cells import DATES, NUMBERS, ColumnKind, FileColumn, UnreadableError
from execution.tables.containers import open_content
from execution.tables.errors import ColumnTypeError, TableError, cell_error, shown
from execution.tables.footer import Footer
from execution.tables.header import find_header
from execution.tables.inference import column_of, misfit_in, refuse_second_header
from execution.tables.intake import Intake
from execution.tables.layout import Layout, find_layout
from execution.tables.options import ReadOptions
from execution.tables.records import BrokenCell, Record, name_key
from execution.tables.spelling_choice import Sighting
from execution.tables.survey import ColumnSurvey
from execution.tables.values import Row, as_text


class Table:
    """A file's `columns` and rows. Iterating yields tuples, as often as wanted. Close it, or use it in `with`.

    `header` has the file's own names, where the setting columns has replaced them.
    `remarks` and `warnings` tell of the rows that were left out.
    `misfits` has the `unproven` columns that hold numbers or dates, each with that kind and the first such cell.
    """

    def __init__(
        self,
        columns: list[FileColumn],
        scratch: BatchFile,
        misfits: Mapping[str, tuple[ColumnKind, Sighting]],
        header: list[str],
        footer: Footer,
    ) -> None:
        self.columns, self.misfits, self.header = columns, misfits, header
        self.remarks, self.warnings = footer.remarks, footer.warnings
        self._scratch = scratch

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def __len__(self) -> int:
        return self._scratch.rows

    def __iter__(self) -> Iterator[Row]:
        return (row for batch in self.batches() for _, row in batch.numbered())

    def batches(self) -> Iterator[ColumnBatch]:
        """A cell that does not fit its column's kind is a `TableError`, once the rows above it have been given."""
        for batch in self._scratch:
            try:
                # An unnamed last column may be unused.
                values = [column.read_all(cells) for column, cells in zip(self.columns, batch.columns, strict=False)]
            except UnreadableError:
                for line, cells in batch.numbered():
                    yield ColumnBatch([line], [[value] for value in self._read_row(line, cells)])
            else:
                yield ColumnBatch(batch.lines, values)

    def _read_row(self, line: int, cells: Row) -> Iterator[object]:
        for column, cell in zip(self.columns, cells, strict=False):
            try:
                yield column.read(cell)
            except UnreadableError as cause:
                raise cell_error(line, column.name, as_text(cell), str(cause), cause.needs) from None

    def close(self) -> None:
        self._scratch.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


@collecting_rarely()
def read_table(
    path: str | os.PathLike[str],
    options: ReadOptions | None = None,
    *,
    kinds: Mapping[str, ColumnKind | None] | None = None,
    unproven: Collection[str] = (),
    fractional: Collection[str] = (),
) -> Table:
    """Reads a CSV, TSV or XLSX file, or a ZIP archive that holds one, in constant memory.

    The last line can decide what the first one means, so the file is read to its end, into a scratch file, before this
    returns. `kinds` names the only columns that may occur, each with its kind, or None to have it inferred. Without it,
    every column's kind is inferred. `unproven` names text columns among them that nothing but their type shows as such,
    and `fractional` those that have decimal places.
    """
    options = options or ReadOptions()
    known = _keys([*(kinds or ()), *(column.name for column in options.columns)])
    with ExitStack() as cleanup, open_content(Path(path), options, known) as content:
        is_workbook = content.separator is None
        header, records = find_header(content.records, options.header_row, known, content.separator)
        layout, records = find_layout(header, records, options, ragged=is_workbook)
        surveys = _surveys(layout, options, kinds, _keys(unproven))
        dropped: deque[Record] = deque()
        records = data_records(layout, records, options, is_workbook, dropped)
        if is_workbook:
            records = _unbroken(header, records, surveys)
        scratch = BatchFile(cleanup.enter_context(tempfile.TemporaryFile()))
        footer = Footer(Intake(surveys, scratch), options)
        footer.sift(records, dropped)
        heard = _used(layout, surveys, kinds)
        if layout.header and options.footer_rows != 0:
            refuse_second_header(heard, layout.header.line)
        amounts = _keys(fractional)
        columns = [
            replace(
                column_of(survey, heard, content.day_zero, content.separator),
                fractional=name_key(survey.name) in amounts,
            )
            for survey in heard
        ]
        texts = [survey for survey, column in zip(heard, columns, strict=True) if column.kind is ColumnKind.TEXT]
        misfits = {survey.name: found for survey in texts if survey.unproven and (found := misfit_in(survey))}
        names = dict(enumerate(layout.header.cells)) if layout.header and options.columns else {}
        replaced = [as_text(names.get(place)) for place in surveys] if names else []
        table = Table(columns, scratch, misfits, replaced, footer)
        cleanup.pop_all()
        return table


def _surveys(
    layout: Layout, options: ReadOptions, kinds: Mapping[str, ColumnKind | None] | None, unproven: set[str]
) -> dict[int, ColumnSurvey]:
    known = {name_key(name): kind for name, kind in (kinds or {}).items()}
    types = {name_key(name): ColumnKind(kind) for name, kind in options.columns if kind}
    skipped, texts = _keys(options.skip_columns), _keys(options.text_columns)
    surveys = {}
    for place, name in layout.names.items():
        key = name_key(name)
        if key in skipped:
            continue
        if kinds is not None and key not in known and place != layout.unnamed:
            raise _unknown_column(layout, name, kinds)
        stated = types.get(key)
        kind = _agreed(name, stated, known.get(key)) or (ColumnKind.TEXT if key in texts else None)
        surveys[place] = ColumnSurvey(name, kind, options, stated, key in unproven and not stated and key not in texts)
    if not surveys.keys() - {layout.unnamed}:
        raise TableError("The setting skip_columns leaves no column to read.")
    return surveys


def _agreed(name: str, stated: ColumnKind | None, stored: ColumnKind | None) -> ColumnKind | None:
    """The kind by which to read a column. A text column takes any kind, in its plain spelling."""
    if stated is None or stored is None or stored is ColumnKind.TEXT:
        return stated or stored
    if {stated, stored} == {ColumnKind.BOOLEAN, ColumnKind.INTEGER}:
        return stated
    for family in (NUMBERS, DATES, (stored,), (ColumnKind.TEXT, ColumnKind.BYTES, ColumnKind.UUID, ColumnKind.JSON)):
        if stated in family and stored in family:
            return stored
    raise ColumnTypeError(
        f"The setting columns gives {shown(name)} the type {stated}, but in the table it is of the type {stored}. "
        "Change one of the two.",
        name,
        stated,
    )


def _used(
    layout: Layout, surveys: dict[int, ColumnSurvey], kinds: Mapping[str, ColumnKind | None] | None
) -> list[ColumnSurvey]:
    """The surveys of all columns, except an unnamed column that turned out to be empty."""
    unnamed = surveys.get(layout.unnamed) if layout.unnamed is not None else None
    if unnamed is None or name_key(unnamed.name) in _keys(kinds or ()):
        return list(surveys.values())
    if unnamed.first and kinds is not None:
        raise _unknown_column(layout, unnamed.name, kinds)
    return [survey for survey in surveys.values() if survey is not unnamed or unnamed.first]


def _unknown_column(layout: Layout, name: str, kinds: Collection[str]) -> TableError:
    return TableError(
        f"{layout.origin.capitalize()} has the column {shown(name)}, which the table does not have. Its columns are "
        f"{', '.join(map(shown, kinds))}. The setting skip_columns leaves a column out, columns gives the file's "
        "columns other names, and header_row names another line as the header."
    )


def _keys(names: Collection[str]) -> set[str]:
    return {name_key(name) for name in names}


def _unbroken(header: Record | None, records: Iterator[Record], places: Collection[int]) -> Iterator[Record]:
    for record in chain([header] if header else [], records):
        for place, cell in enumerate(record.cells) if BrokenCell in map(type, record.cells) else ():
            if isinstance(cell, BrokenCell) and place in places:
                raise TableError(cell)
        if record is not header:
            yield record
