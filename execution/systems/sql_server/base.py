"""The backend of mssql-django, less what it does to SQL that people have typed."""

from typing import Any

from mssql import base


class CursorWrapper(base.CursorWrapper):  # type: ignore[misc]
    def format_group_by_params(self, query: str, params: Any) -> tuple[str, Any]:
        """In a query with GROUP BY, mssql-django would round decimal parameters, and change `like '%s%'`."""
        return query, params


class DatabaseWrapper(base.DatabaseWrapper):  # type: ignore[misc]
    def create_cursor(self, name: str | None = None) -> CursorWrapper:
        return CursorWrapper(self.connection.cursor(), self)

    def init_connection_state(self) -> None:
        super().init_connection_state()
        cursor = self.create_cursor()
        cursor.execute("SET XACT_ABORT ON")  # Otherwise a batch goes on after most errors.
        cursor.close()
