"""Loading files into a database table, all or nothing."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import tzinfo
from enum import Enum, auto
from pathlib import Path
from typing import Protocol

from django.db import DatabaseError
from django.db.backends.base.base import BaseDatabaseWrapper
from django.utils import timezone

from execution.tables.batches import collecting_rarely
from execution.tables.bound_rows import BoundRows, key_places
from execution.tables.cells import ColumnKind
from execution.tables.digest import RowsDigest
from execution.tables.disk_map import DiskMap
from execution.tables.errors import ColumnTypeError, TableError, cell_error, shown, state_type
from execution.tables.file_set import FileSet
from execution.tables.merging import Merge
from execution.tables.options import ReadOptions
from execution.tables.reading import Table
from execution.tables.records import name_key
from execution.tables.row_search import RowSearch
from execution.tables.target import USE_UPDATE, Target
from execution.tables.target_mariadb import MariaDBTarget
from execution.tables.target_postgresql import PostgreSQLTarget
from execution.tables.target_sqlite import SQLiteTarget
from execution.tables.values import as_text

MODES = ("append", "replace", "update")
_TARGETS = {"sqlite": SQLiteTarget, "postgresql": PostgreSQLTarget, "mysql": MariaDBTarget}


@dataclass(frozen=True)
class Counts:
    """`read` is the sum of `new`, `changed`, `unchanged` and `superseded`, whose keys a later file has too.

    `removed` counts the rows that `replace` deleted.
    """

    read: int = 0
    new: int = 0
    changed: int = 0
    unchanged: int = 0
    removed: int = 0
    superseded: int = 0


class Novelty(Enum):
    """Whether a file's rows were loaded before. Only a `NEW` file's are kept."""

    NEW = auto()
    KNOWN = auto()
    IN_DOUBT = auto()


class LoadGuard(Protocol):
    """Hooks that a load calls while it has its table locked. Each may abort the load by raising an error.

    Only `before_commit` is called for files without rows.
    """

    def before_writing(self, table: str, *, is_empty: bool) -> None: ...

    def check_header(self, path: Path, names: Sequence[str], header: Sequence[str]) -> None:
        """`header` has the file's own names, if `names` replace them."""

    def check_rows(self, path: Path, digest: str) -> Novelty:
        """`digest` stands for the values that `append` or `replace` has written, or has tried to."""

    def resolve_doubts(self, *, are_found: bool) -> None:
        """Tells whether the table holds all rows of the files that are in doubt, if any are."""

    def before_commit(self) -> None: ...


def load_table(
    connection: BaseDatabaseWrapper,
    table: str,
    path: str | os.PathLike[str] | list[Path],
    mode: str = "append",
    key: str | Sequence[str] = (),
    options: ReadOptions | None = None,
    *,
    guard: LoadGuard | None = None,
    warn: Callable[[str], None] = warnings.warn,
    log: Callable[[str], None] = lambda remark: None,
) -> Counts:
    """Loads a file that `read_table` can read, or a list of them, into `table`, which is created if it does not exist.

    `mode` is one of `MODES`. `key` is one column's name, or several names: `update` needs it, and in every mode it must
    be filled and unique in the file. Only in `update` may a later file repeat it, and then wins. The connection must be
    in `django.db.connections` under its alias.

    On any error the table is as it was. Django's `OperationalError` and `InterfaceError` (a lock, a deadlock, a lost
    connection) pass through, so that the caller can retry. Every other failure is a `TableError`.
    """
    key = [key] if isinstance(key, str) and key else list(key)
    if mode not in MODES:
        raise TableError(f"The mode {shown(mode)} is not known. Choose append, replace or update.")
    if mode == "update" and not key:
        raise TableError("The mode update needs a key: the column or columns by which a row is recognised.")
    options = options or ReadOptions()
    target = _TARGETS.get(connection.vendor, Target)(connection, table, warn)
    files = FileSet(path if isinstance(path, list) else [Path(path)], options)
    try:
        load = _load(target, files, mode, key, options, guard)
    except TableError as error:
        error.file = files.current
        raise
    for remark in load.remarks:
        log(remark)
    for warning in load.warnings:
        warn(warning)
    return Counts(**load.counts)


@collecting_rarely()
def _load(
    target: Target, files: FileSet, mode: str, key: list[str], options: ReadOptions, guard: LoadGuard | None
) -> "_Load":
    try:
        while True:
            target.look()
            fields, untyped = target.fields, target.untyped
            widened = target.widened({name: ColumnKind(kind) for name, kind in options.columns if kind})
            kinds = {name: None if name in untyped else field.kind for name, field in fields.items()} | widened
            fractional = [
                name
                for name, field in fields.items()
                if field.fractional or field.places or field.kind is ColumnKind.FLOAT
            ]
            decides_kinds = bool(not kinds or widened or untyped)
            with (
                files.prepared(kinds, target.unproven(), fractional, decides_kinds=decides_kinds),
                target.transaction(),
            ):
                target.look()
                if (target.fields, target.untyped) != (fields, untyped):
                    continue  # Another import created or changed the table, whose types decide how a file is read.
                target.widen([each for each in files.columns if widened and target.field(each.name).name in widened])
                load = _Load(target, files, mode, key, options.timezone or timezone.get_default_timezone(), guard)
                with closing(load):
                    load.write()
                if guard:
                    guard.before_commit()
            return load
    except ColumnTypeError as error:
        if name_key(error.column) not in map(name_key, fields.keys() - untyped):
            raise TableError(
                f"{error} Mend it, or give the column the type {error.needs} in the setting columns."
            ) from None
        raise TableError(f"{error} {target.retyping_advice(error.column, ColumnKind(error.needs))}") from None
    except DatabaseError as error:
        if target.is_passing(error):
            raise
        raise target.refusal(f"the import into {shown(target.name)}", error) from error


class _Load:
    """What is done inside the transaction."""

    def __init__(
        self, target: Target, files: FileSet, mode: str, key: list[str], zone: tzinfo, guard: LoadGuard | None
    ) -> None:
        self._target, self._files, self._mode, self._guard = target, files, mode, guard
        self._key, self._zone = key, zone
        self.counts: Counter[str] = Counter()
        self.remarks: list[str] = []
        self.warnings: list[str] = []
        self._has_begun = False
        self._merges: list[Merge] = []
        self._search = RowSearch(target)
        self._file_by_key = DiskMap[str, str]()

    def close(self) -> None:
        self._file_by_key.close()
        for merge in self._merges:
            merge.close()

    def write(self) -> None:
        if not self._target.fields and not self._files.columns:
            which = "the files have" if self._files.paths[1:] else "the file has"
            raise TableError(
                f"There is no table {shown(self._target.name)}, and {which} no rows to take its types from."
            )
        for number, path in enumerate(self._files.paths):
            with self._files.opened(number) as file:
                self._take(number, path, file)
        for merge in self._merges:
            with self._target.keeping_sequences_ahead(merge.shape.fields):
                new, changed, unchanged = merge.write(self._bind)
            self.counts.update(new=new, changed=changed, unchanged=unchanged, superseded=merge.superseded)
        if self._guard and self._search:
            self._guard.resolve_doubts(are_found=self._search.finds_all())

    def _take(self, number: int, path: Path, file: Table) -> None:
        key_places(file.names, self._key)
        if not len(file) and self._mode == "replace":
            raise TableError(f"The file has no data rows, so the table {shown(self._target.name)} was not replaced.")
        if len(file):
            if not self._has_begun:
                self._begin()
            if self._guard:
                self._guard.check_header(path, file.names, file.header)
            _refuse_misfits(file)
            if self._mode == "update":
                self._add_to_merge(number, self._bind(file))
            elif self._insert(path, self._bind(file)):
                self.counts["new"] += len(file)
            else:
                return
        self.counts["read"] += len(file)
        about = f"{shown(path.name)}: " if self._files.paths[1:] else ""
        self.remarks += [about + remark for remark in file.remarks]
        self.warnings += [about + warning for warning in file.warnings]

    def _begin(self) -> None:
        target, columns, self._has_begun = self._target, self._files.columns, True
        if not target.fields:
            names = [column.name for column in columns]
            target.create(columns, [names[place] for place in key_places(names, self._key)])
        if self._mode != "append":
            target.lock()
        if self._mode == "replace":
            _refuse_dependents(target)
        if self._guard:
            self._guard.before_writing(target.full_name(), is_empty=target.is_empty())
        target.settle([each for each in columns if target.field(each.name).name in target.untyped and not each.blank])
        if self._mode == "replace":
            self.counts["removed"] = target.empty()

    def _bind(self, file: Table) -> BoundRows:
        return BoundRows(self._target, file, self._key, self._zone)

    def _add_to_merge(self, number: int, rows: BoundRows) -> None:
        if not self._merges or self._merges[-1].shape.names != rows.shape.names:
            self._merges.append(Merge(self._target, self._files, rows.shape))
        self._merges[-1].add(number, rows)

    def _insert(self, path: Path, rows: BoundRows) -> bool:
        """Whether the rows were kept. Their digest is made on the way, as a pass of its own would take as long."""
        rows.refuse_repeated_keys()
        fields, guard = rows.shape.fields, self._guard
        digest, refusal = RowsDigest(fields), None
        with self._target.keeping_sequences_ahead(fields), self._target.savepoint() as take_back:
            for batch in rows.batches():
                if guard:
                    digest.add(batch.columns)
                try:
                    if not refusal:
                        self._target.insert(fields, list(batch.numbered()))
                except TableError as error:
                    if not guard:
                        raise
                    refusal = error  # A key that is taken may mean that the whole file was loaded before.
            novelty = guard.check_rows(path, str(digest)) if guard else Novelty.NEW
            if novelty is not Novelty.NEW:
                take_back()
            elif refusal:
                raise refusal
        if novelty is Novelty.IN_DOUBT:
            self._search.seek(rows)
        elif novelty is Novelty.NEW:
            self._search.discount(rows)
            self._refuse_keys_of_earlier_files(path, rows)
        return novelty is Novelty.NEW

    def _refuse_keys_of_earlier_files(self, path: Path, rows: BoundRows) -> None:
        for batch in rows.ordered_as(rows.shape) if self._key and self._files.paths[1:] else ():
            keys = rows.shape.keys_of([row for _, row in batch])
            lines = {key: line for key, (line, _) in zip(keys, batch, strict=True)}
            if earlier := self._file_by_key.among(list(lines)):
                key = min(earlier, key=lines.__getitem__)
                advice = "To let the later file win, use the mode update."
                raise TableError(f"Line {lines[key]} repeats a key of {shown(earlier[key])}. {advice}")
            self._file_by_key.update(dict.fromkeys(lines, path.name))


def _refuse_dependents(target: Target) -> None:
    if dependents := target.dependents():
        tables = ", ".join(f"{shown(name)} (ON DELETE {rule})" for name, rule in dependents)
        raise TableError(
            f"Emptying {shown(target.name)} would delete or change rows of the tables that refer to it: {tables}. "
            + USE_UPDATE
        )


def _refuse_misfits(file: Table) -> None:
    for name, (kind, (line, cell)) in file.misfits.items():
        cause = (
            "would be kept as text, and so neither add up nor sort. The table's column may be text only because it was "
            "empty at first. Change its type in the table, and convert any values that it has. Or, to store the value "
            f"in its plain spelling, {state_type(kind)}. If it is text, name the column in the setting text_columns."
        )
        raise cell_error(line, name, as_text(cell), cause)
