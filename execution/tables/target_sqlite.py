"""Loading into SQLite."""

import re
from collections.abc import Generator, Sequence
from typing import Any

from execution.tables.cells import Column, Kind
from execution.tables.errors import TableError, shown
from execution.tables.fields import Field
from execution.tables.target import Target

# Types of created columns. SQLite keeps both as text because of their names.
_LONG_DECIMAL = "decimal_text"
_PROVISIONAL = "provisional_text"
_THIS_TABLE = "WHERE type = 'table' AND name = %s"
# SQLite takes any words as a type. The first of these that occurs in them decides.
_KINDS = {
    _LONG_DECIMAL: Kind.DECIMAL,
    "bool": Kind.BOOLEAN,
    "interval": Kind.TEXT,
    "int": Kind.INTEGER,
    **dict.fromkeys(("char", "clob", "text"), Kind.TEXT),
    "blob": Kind.BYTES,
    **dict.fromkeys(("real", "floa", "doub"), Kind.FLOAT),
    **dict.fromkeys(("datetime", "timestamp"), Kind.DATETIME),
    "date": Kind.DATE,
    "time": Kind.TIME,
    **dict.fromkeys(("num", "dec", "money"), Kind.DECIMAL),
}


class SQLiteTarget(Target):
    row_address = ("_rowid_",)

    def dependents(self) -> list[tuple[str, str]]:
        return self._rows(
            "SELECT DISTINCT other.name, link.on_delete "
            "FROM sqlite_master other, pragma_foreign_key_list(other.name) link "
            "WHERE other.type = 'table' AND other.name <> %s AND link.\"table\" = %s COLLATE NOCASE "
            "AND link.on_delete NOT IN ('NO ACTION', 'RESTRICT') ORDER BY 1",
            self.name,
            self.name,
        )

    def scan(self, fields: list[Field], address: list[str]) -> Generator[Sequence[Any], None, None]:
        return super().scan(fields, [f"+{name}" for name in address])

    def _selected(self, field: Field) -> str:
        return f"+{self._quote(field.name)}"  # An expression escapes Django's converters, which drop what is odd.

    def _describe(self) -> dict[str, Field]:
        """Django's description fails where the last column's type is like `numeric(8, 2)`."""
        collated = "collate" in self._definition().lower()
        query = 'SELECT name, LOWER(type), "notnull" FROM pragma_table_xinfo(%s) WHERE hidden <> 1'
        fields = {}
        for name, declared, required in self._rows(query, self.name):
            kind = next((kind for word, kind in _KINDS.items() if word in declared), None)
            fields[name] = Field(
                name,
                kind,
                True,
                bool(required),
                bound=2**63 if kind in (Kind.INTEGER, None) else None,
                spelled=declared == _LONG_DECIMAL,
                numeric=kind is None and declared not in ("", "any"),
                plain_text=declared in ("text", _PROVISIONAL),
                provisional=declared == _PROVISIONAL,
                collated=collated,
            )
        return fields

    def _definition(self) -> str:
        return str(self._rows(f"SELECT sql FROM sqlite_master {_THIS_TABLE}", self.name)[0][0])

    def _type(self, column: Column) -> str:
        if column.kind is Kind.DECIMAL:
            # Not numeric, in which SQLite turns 143.00 into an integer and then divides without a remainder.
            return _LONG_DECIMAL if column.exceeds_float else "real"
        return _PROVISIONAL if column.blank else super()._type(column)

    def _retype(self, column: Column) -> None:
        """SQLite has no ALTER COLUMN. This is its manual's way for a change that leaves the stored rows as they are."""
        name = re.escape(column.name.replace('"', '""'))
        pattern = rf"""([(,]\s*["`\[]?{name}["`\]]?\s+){_PROVISIONAL}\b"""
        definition, found = re.subn(pattern, rf"\g<1>{self._type(column)}", self._definition(), flags=re.IGNORECASE)
        if found != 1:
            raise TableError(f"The column {shown(column.name)} has no type yet. Give it {self._type(column)}.")
        ((version,),) = self._rows("PRAGMA schema_version")
        self._execute("PRAGMA writable_schema = ON")
        try:
            self._execute(f"UPDATE sqlite_master SET sql = %s {_THIS_TABLE}", definition, self.name)
            self._execute(f"PRAGMA schema_version = {version + 1}")
        finally:
            self._execute("PRAGMA writable_schema = RESET")
        self.fields = self._describe()
