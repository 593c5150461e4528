"""The database table that a file is loaded into, and the SQL that it takes."""

from collections.abc import Generator, Iterable, Sequence
from typing import Any

from django.db import DatabaseError, OperationalError, transaction
from django.db.backends.base.base import BaseDatabaseWrapper

from execution.tables.cells import Column, Kind
from execution.tables.errors import TableError, shown
from execution.tables.fields import SQLITE_LONG_DECIMAL, Field, describe_field
from execution.tables.records import name_key

Batch = Sequence[tuple[int, Sequence[Any]]]  # lines of the file, each with its statement's parameters

_DJANGO_TYPES = {
    Kind.INTEGER: "BigIntegerField",
    Kind.BOOLEAN: "BooleanField",
    Kind.DATE: "DateField",
    Kind.DATETIME: "DateTimeField",
    Kind.TIME: "TimeField",
}
# What finds a row at once in a table that has no primary key. A ctid is unique only within its partition.
_ROW_ADDRESSES = {"sqlite": ["_rowid_"], "postgresql": ["tableoid", "ctid"]}


class Target:
    """`fields` is empty for as long as the table does not exist."""

    def __init__(self, connection: BaseDatabaseWrapper, name: str) -> None:
        if not name.strip() or any(sign in name for sign in '"`\0'):
            raise TableError(f"A table cannot be named {shown(name)}. Give its name without quotation marks.")
        self._connection = connection
        with connection.cursor() as cursor:
            tables = {table.name: table.type for table in connection.introspection.get_table_list(cursor)}
        self.name = _match(name, tables, "tables") or name.strip()
        if tables.get(self.name) == "v":
            raise TableError(f"{shown(self.name)} is a view. A file can only be loaded into a table.")
        self.fields = self._describe() if self.name in tables else {}
        self._table = self._quote(self.name)

    def field(self, name: str) -> Field:
        return self.fields[_match(name, self.fields, "columns") or name]

    def create(self, columns: list[Column], key: list[str]) -> None:
        if "." in self.name:
            raise TableError(
                f"There is no table {shown(self.name)}, and none is created with a point in its name. "
                "For a table in another schema, put that schema on the source's search path."
            )
        longest = self._connection.ops.max_name_length()
        for name in (self.name, *(column.name for column in columns)):
            if longest and len(name.encode()) > longest:
                raise TableError(f"The name {shown(name)} is longer than the {longest} bytes that the database allows.")
        parts = [f"{self._quote(column.name)} {self._type(column)}" for column in columns]
        if key:
            parts.append(f"PRIMARY KEY ({', '.join(map(self._quote, key))})")
        self._execute(f"CREATE TABLE {self._table} ({', '.join(parts)})")
        self.fields = self._describe()

    def lock(self) -> None:
        """Keeps other writers out until the commit, so that what was compared stays true. Readers go on."""
        if self._connection.vendor == "postgresql":
            self._execute(f"LOCK TABLE {self._table} IN SHARE ROW EXCLUSIVE MODE")

    def empty(self) -> int:
        return self._execute(f"DELETE FROM {self._table}")

    def address(self, key: list[Field]) -> list[str]:
        """The columns by which one row is found without a search, even if the key has no index."""
        with self._connection.cursor() as cursor:
            primary = self._connection.introspection.get_primary_key_columns(cursor, self.name)
        if primary:
            return list(map(self._quote, primary))
        return _ROW_ADDRESSES.get(self._connection.vendor) or [self._quote(field.name) for field in key]

    def scan(self, fields: list[Field], address: list[str]) -> Generator[Sequence[Any], None, None]:
        """Every row: the fields, and then its address."""
        names = [self._selected(field) for field in fields] + address
        if self._connection.vendor == "sqlite":  # An expression escapes Django's converters, which drop what is odd.
            names = [f"+{name}" for name in names]
        with self._connection.chunked_cursor() as cursor:
            cursor.execute(f"SELECT {', '.join(names)} FROM {self._table}", ())
            while rows := cursor.fetchmany(2000):
                yield from rows

    def insert(self, fields: list[Field], batch: Batch) -> None:
        names = ", ".join(self._quote(field.name) for field in fields)
        self._execute_batch(f"INSERT INTO {self._table} ({names}) VALUES ({', '.join(['%s'] * len(fields))})", batch)

    def update(self, fields: list[Field], address: list[str], batch: Batch) -> None:
        changes = ", ".join(f"{self._quote(field.name)} = %s" for field in fields)
        where = " AND ".join(f"{name} = %s" for name in address)
        if self._execute_batch(f"UPDATE {self._table} SET {changes} WHERE {where}", batch) != len(batch):
            raise TableError(
                f"The database did not change every row from line {batch[0][0]} to line {batch[-1][0]}. "
                "A trigger or a rule of the table may stand in the way."
            )

    def _execute_batch(self, statement: str, batch: Batch) -> int:
        """A batch that the database refuses is taken back and halved, until the line at fault is found."""
        try:
            with transaction.atomic(using=self._connection.alias), self._connection.cursor() as cursor:
                cursor.executemany(statement, [values for _, values in batch])
                return int(cursor.rowcount)
        except OperationalError:
            raise
        except DatabaseError as error:
            # SQLite's ON CONFLICT ROLLBACK ends the whole transaction, so nothing more may be tried in it.
            if len(batch) == 1 or self._connection.needs_rollback:
                lines = f"line {batch[0][0]}" if len(batch) == 1 else f"one of lines {batch[0][0]} to {batch[-1][0]}"
                raise refusal(lines, error) from error
        half = len(batch) // 2
        return self._execute_batch(statement, batch[:half]) + self._execute_batch(statement, batch[half:])

    def _execute(self, statement: str) -> int:
        with self._connection.cursor() as cursor:
            cursor.execute(statement, ())
            return int(cursor.rowcount)

    def _describe(self) -> dict[str, Field]:
        with self._connection.cursor() as cursor:
            described = self._connection.introspection.get_table_description(cursor, self.name)
        return {info.name: describe_field(self._connection, info) for info in described}

    def _selected(self, field: Field) -> str:
        name = self._quote(field.name)
        as_text = self._connection.vendor == "postgresql" and (field.foreign or field.kind is Kind.JSON)
        return f"CAST({name} AS text)" if as_text else name

    def _type(self, column: Column) -> str:
        vendor = self._connection.vendor
        if column.kind is Kind.DECIMAL and vendor == "sqlite":
            # Not numeric, in which SQLite turns 143.00 into an integer and then divides without a remainder.
            return SQLITE_LONG_DECIMAL if column.exceeds_float else "real"
        if column.kind is Kind.DECIMAL:
            return "numeric" if vendor == "postgresql" else "decimal(38, 12)"
        if column.kind is Kind.DATETIME and vendor == "postgresql" and not column.zoned:
            return "timestamp"
        return str(self._connection.data_types[_DJANGO_TYPES.get(column.kind, "TextField")])

    def _quote(self, name: str) -> str:
        # Django's quote_name trusts its input, and these names come from files.
        mark = "`" if self._connection.vendor == "mysql" else '"'
        return mark + name.replace(mark, mark * 2).replace("%", "%%") + mark


def refusal(what: str, error: DatabaseError) -> TableError:
    cause = ". ".join(line.removeprefix("DETAIL:").strip(" .") for line in str(error).splitlines()[:2])
    return TableError(f"The database refused {what}: {cause[:500]}.")


def _match(name: str, names: Iterable[str], things: str) -> str | None:
    """The one of `names` that is spelled like `name` but for letter case and padding."""
    names = list(names)
    if name in names:
        return name
    alike = [other for other in names if name_key(other) == name_key(name)]
    if len(alike) > 1:
        raise TableError(f"{shown(name)} fits the {things} {' and '.join(map(shown, alike))}. Spell it exactly.")
    return alike[0] if alike else None
