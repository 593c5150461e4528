"""The few statements that every run costs, or that stand between a slot and its start, turned into SQL once.

The ORM takes several times longer to build a simple statement than the database takes to run it, and on SQLite that
time is spent holding the one write lock.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models

Row = TypeVar("Row", bound=models.Model)
NEED_NO_CONVERSION = {str, int, bool, type(None)}


class Statement(NamedTuple):
    sql: str
    parameters: list[object]


_waiting: ContextVar[Statement | None] = ContextVar("waiting", default=None)


class Param(models.Expression):
    """Stands in a queryset for a value that is given later, by its name."""

    def __init__(self, name: str, kind: "models.Field[Any, Any] | None" = None) -> None:
        super().__init__(output_field=kind or models.BigIntegerField())
        self.name = name

    def as_sql(self, *_: Any) -> tuple[str, Any]:
        return "%s", (self,)


class Prepared(Generic[Row]):
    def __init__(self, build: Callable[[], "models.QuerySet[Row, Any]"]) -> None:
        self._build = build
        self._sql = ""

    def rows(self, **values: object) -> list[Any]:
        if not self._sql:
            self._compile()
        params = (
            (each.output_field, values[each.name]) if isinstance(each, Param) else (None, each)
            for each in self._parameters
        )
        rows = execute(self._sql, _converted(params)).fetchall()
        return list(self._compiler.apply_converters(rows, self._converters)) if rows else []

    def instances(self, **values: object) -> list[Row]:
        """Whole rows, with their annotations as attributes."""
        found = []
        for row in self.rows(**values):
            query = self._compiler.query
            count = len(row) - len(query.annotation_select)
            found.append(instance := query.model.from_db(DEFAULT_DB_ALIAS, (), row[:count]))
            vars(instance).update(zip(query.annotation_select, row[count:], strict=True))
        return found

    def _compile(self) -> None:
        self._compiler: Any = self._build().query.get_compiler(DEFAULT_DB_ALIAS)
        sql, self._parameters = self._compiler.as_sql()
        self._converters = self._compiler.get_converters([column for column, *_ in self._compiler.select])
        self._sql = sql


def update(model: type[models.Model], where: Mapping[str, object], values: Mapping[str, object]) -> int:
    """As `filter(**where).update(**values)`, for plain values. Returns the number of rows."""
    sql, parameters = updating(model, where, values)
    if first := _waiting.get():
        _waiting.set(None)
        sql, parameters = f"with first as ({first.sql}) {sql}", first.parameters + parameters
    return int(execute(sql, parameters).rowcount)


def updating(model: type[models.Model], where: Mapping[str, object], values: Mapping[str, object]) -> Statement:
    sql, fields = _update(model, tuple(where), tuple(values))
    return Statement(sql, _converted(zip(fields, [*values.values(), *where.values()], strict=True)))


@contextmanager
def with_next_update(write: Statement) -> Iterator[None]:
    """Saves PostgreSQL a round trip. Until the block's first `update`, nothing may depend on what this one writes."""
    if connections[DEFAULT_DB_ALIAS].vendor == "sqlite":
        execute(*write)
    else:
        _waiting.set(write)
    try:
        yield
        if _waiting.get():
            execute(*write)
    finally:
        _waiting.set(None)


def save_fields(rows: Sequence[models.Model], *names: str) -> None:
    """As `bulk_update(rows, names)`."""
    if rows:
        _execute_for_each(rows, *_update(type(rows[0]), ("id",), names))


def insert_unless_there(rows: Sequence[models.Model]) -> None:
    """As `bulk_create(rows, ignore_conflicts=True)`."""
    if rows:
        _execute_for_each(rows, *_insert(type(rows[0])))


def execute(sql: str, parameters: Sequence[object] = (), *, many: bool = False) -> Any:
    """On the driver's own cursor, with Django's exceptions. Read the result before running the same statement again."""
    database: Any = connections[DEFAULT_DB_ALIAS]
    if database.connection is None:
        database.ensure_connection()
    database.validate_no_broken_transaction()
    if database.queries_logged:
        database.queries_log.append({"sql": sql, "time": "0"})
    with database.wrap_database_errors:
        if database.vendor == "sqlite":
            cursor, sql = database.connection.cursor(), sql.replace("%s", "?")
        else:
            cursor, sql = _own_cursor(database, sql)
        (cursor.executemany if many else cursor.execute)(sql, parameters)
        return cursor


def _own_cursor(database: Any, sql: str) -> tuple[Any, str]:
    """psycopg keeps a cursor's converters for as long as it is given the very same string."""
    kept: dict[str, tuple[Any, str]] = vars(database).setdefault("own_cursors", {})
    if sql not in kept or kept[sql][0].connection is not database.connection:
        kept[sql] = database.Database.Cursor(database.connection), sql
    return kept[sql]


def _execute_for_each(rows: Sequence[models.Model], sql: str, fields: list[Any]) -> None:
    values = [_converted((field, getattr(row, field.attname)) for field in fields) for row in rows]
    # PostgreSQL gets several without a wait for each answer. For one, setting that up costs more than it saves.
    execute(sql, values if len(rows) > 1 else values[0], many=len(rows) > 1)


def _converted(values: Iterable[tuple[Any, object]]) -> list[object]:
    database = connections[DEFAULT_DB_ALIAS]
    return [
        value if field is None or type(value) in NEED_NO_CONVERSION else field.get_db_prep_value(value, database)
        for field, value in values
    ]


@cache
def _update(model: type[models.Model], where: tuple[str, ...], values: tuple[str, ...]) -> tuple[str, list[Any]]:
    fields: list[Any] = [model._meta.get_field(name) for name in (*values, *where)]
    terms = [f'"{field.column}" = %s' for field in fields]
    assignments, conditions = ", ".join(terms[: len(values)]), " and ".join(terms[len(values) :])
    return f"update {model._meta.db_table} set {assignments} where {conditions}", fields


@cache
def _insert(model: type[models.Model]) -> tuple[str, list[Any]]:
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    columns, params = ", ".join(f'"{field.column}"' for field in fields), ", ".join(["%s"] * len(fields))
    return f"insert into {model._meta.db_table} ({columns}) values ({params}) on conflict do nothing", fields
