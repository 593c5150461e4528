"""SQLite creates a file that `attach` does not find. Its name is more likely mistyped, so that is refused."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, quote, unquote, urlsplit

from django.db import DatabaseError
from django.db.backends.base.base import BaseDatabaseWrapper

from execution.systems.dialects import SQLITE

ATTACH = re.compile(r"\s*attach\b(?:\s+database\b)?(.*)\bas\b", re.IGNORECASE | re.DOTALL)


def refuse_missing_file(source: BaseDatabaseWrapper, sql: str, parameters: list[Any] | None) -> None:
    if not (found := ATTACH.match(SQLITE.code(sql))):
        return
    if re.fullmatch(r"\w+", name := sql[found.start(1) : found.end(1)].strip()):
        name = f"'{name}'"  # Here a bare word is a file's name.
    with source.cursor() as cursor:
        cursor.execute(f"select {name}", parameters)
        path = str(cursor.fetchone()[0] or "")
    if path.startswith("file:"):
        address = urlsplit(path)
        path = "" if "mode" in parse_qs(address.query) else unquote(address.path)
    if path not in ("", ":memory:") and not Path(path).exists():
        raise DatabaseError(
            f"The SQLite file {Path(path).absolute()} does not exist. Correct its name, or for a new database write: "
            f"attach 'file:{quote(path)}?mode=rwc'"
        )
