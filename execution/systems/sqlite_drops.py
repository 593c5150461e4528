"""SQLite empties a table before it drops it, which applies the ON DELETE rules of other tables. That is refused."""

import re
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.db import IntegrityError

from execution.systems.dialects import SQLITE

REFERRING = """
    select tables.name, group_concat('"' || replace(keys."from", '"', '""') || '" is not null', ' and ')
    from {schema}.sqlite_master as tables, pragma_foreign_key_list(tables.name, :schema) as keys
    where tables.type = 'table' and keys."table" = :table collate nocase and tables.name <> :table
      and keys.on_delete in ('CASCADE', 'SET NULL', 'SET DEFAULT')
    group by tables.name, keys.id
"""


def refuse_loss(execute: Callable[..., Any], sql: Any, params: Any, many: bool, context: dict[str, Any]) -> Any:
    """One of Django's execute wrappers."""
    if re.search(r"(?i)\bdrop\b", sql) and re.match(r"(?i)\s*drop\s+table\b", SQLITE.code(sql)):
        source = context["connection"]
        with source.wrap_database_errors:
            _check(source.connection, sql)
    return execute(sql, params, many, context)


def _check(connection: sqlite3.Connection, sql: str) -> None:
    if not connection.execute("pragma foreign_keys").fetchone()[0]:
        return
    for schema, table in _dropped_by(connection, sql):
        referring = connection.execute(REFERRING.format(schema=_quoted(schema)), {"schema": schema, "table": table})
        harmed = {
            name
            for name, refers in referring.fetchall()
            if connection.execute(f"select 1 from {_quoted(schema)}.{_quoted(name)} where {refers} limit 1").fetchall()
        }
        if harmed:
            raise IntegrityError(
                f"Dropping {table} would delete or change the rows of {', '.join(sorted(harmed))} that refer to it. "
                "If that is meant, delete its rows first. To rebuild the table, use a script step that begins with "
                "`pragma foreign_keys = off`."
            )


def _dropped_by(connection: sqlite3.Connection, sql: str) -> list[tuple[str, str]]:
    """SQLite itself reads the name, however it is quoted. It asks for leave to drop the table, and is refused."""
    found = []

    def note(action: int, table: str | None, _: str | None, schema: str | None, __: str | None) -> int:
        if action in (sqlite3.SQLITE_DROP_TABLE, sqlite3.SQLITE_DROP_TEMP_TABLE):
            found.append((str(schema), str(table)))
            return sqlite3.SQLITE_DENY
        return sqlite3.SQLITE_OK

    connection.set_authorizer(note)
    try:
        with suppress(sqlite3.DatabaseError):
            connection.execute(f"explain {sql}").close()
    finally:
        connection.set_authorizer(None)
    return found


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))
