"""A database column: which values it takes, how they are bound, and when two of them are the same."""

import json
import struct
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, tzinfo
from decimal import Decimal
from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper

from execution.tables.cells import DATES, Kind, UnreadableError
from execution.tables.records import tidy
from execution.tables.values import as_text

# The type of a created column whose numbers are too long for SQLite, which keeps it as text because of its name.
SQLITE_LONG_DECIMAL = "decimal_text"
# SQLite takes any words as a type. The first of these that occurs in them decides.
_SQLITE_KINDS = {
    SQLITE_LONG_DECIMAL: Kind.DECIMAL,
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
_DJANGO_KINDS = {
    "DecimalField": Kind.DECIMAL,
    "FloatField": Kind.FLOAT,
    "BooleanField": Kind.BOOLEAN,
    "DateField": Kind.DATE,
    "DateTimeField": Kind.DATETIME,
    "TimeField": Kind.TIME,
    "BinaryField": Kind.BYTES,
    "UUIDField": Kind.UUID,
    "JSONField": Kind.JSON,
}
_PG_JSON, _PG_REAL, _PG_TIMESTAMPTZ = 114, 700, 1184


@dataclass(frozen=True)
class Field:
    name: str
    kind: Kind | None  # None where SQLite was given no type
    sqlite: bool
    required: bool = False
    length: int | None = None
    bound: int | Decimal | None = None  # numbers lie below this, and not below its negative
    places: int | None = None  # of a number, or of a time's seconds
    zoned: bool = False
    single: bool = False  # a float of 32 bits
    spelled: bool = False  # numbers are kept as their digits
    foreign: bool = False  # a type that only the database can read, from text

    def bind(self, value: Any, zone: tzinfo) -> Any:
        """The value as the database is given it. What the database would cut or round is refused."""
        if value is None:
            if self.required and (self.kind is not Kind.TEXT or self.foreign):
                raise UnreadableError("is empty, and the table needs a value there.")
            return "" if self.required else None
        if isinstance(value, str) or self.kind is Kind.TEXT:
            value = as_text(value)
            if self.length and len(value) > self.length:
                raise UnreadableError(f"is longer than the {self.length} characters that the column holds.")
            return value
        if isinstance(value, int | Decimal):
            return self._bind_number(value)
        if (
            isinstance(value, datetime | time)
            and self.places is not None
            and value.microsecond % 10 ** (6 - self.places)
        ):
            raise UnreadableError("has finer fractions of a second than the column holds.")
        if isinstance(value, datetime) and not self.sqlite:
            return self._bind_datetime(value, zone)
        return str(value) if self.sqlite and isinstance(value, date | time) else value

    def essence(self, value: Any) -> str:
        """A text that is equal for a bound value and the same value as the database returns it."""
        if isinstance(value, str):
            value = self._parse_stored(value)
        if isinstance(value, int | float | Decimal):
            if self.single:
                with suppress(OverflowError):
                    return struct.pack("f", value + 0).hex()
            text = as_text(Decimal(repr(value)) if isinstance(value, float) else Decimal(value))
            return "0" if not value else text.rstrip("0").rstrip(".") if "." in text else text
        if isinstance(value, datetime) and value.tzinfo:
            return repr(value - datetime(2000, 1, 1, tzinfo=UTC))
        return as_text(value)

    def _parse_stored(self, text: str) -> Any:
        with suppress(ValueError):
            if self.kind in DATES:  # SQLite keeps dates as text, in more than one spelling.
                return datetime.fromisoformat(text)
            if self.kind is Kind.TIME:
                return time.fromisoformat(text)
            if self.kind is Kind.JSON:
                return json.dumps(json.loads(text), sort_keys=True)
        return tidy(text)

    def _bind_number(self, value: int | Decimal) -> Any:
        if self.bound is not None and not -self.bound <= value < self.bound:
            raise UnreadableError("is too large for the column.")
        if isinstance(value, int):
            return value
        if self.places is not None and len(as_text(value).partition(".")[2].rstrip("0")) > self.places:
            raise UnreadableError(f"has more than the {self.places} decimal places that the column holds.")
        if not self.sqlite:
            return value
        if self.spelled:
            return as_text(value)
        if self.kind is Kind.DECIMAL and value == int(value) and abs(value) < 2**63:
            return int(value)
        if Decimal(repr(float(value))) != value:
            raise UnreadableError("has more digits than SQLite keeps of a number.")
        return float(value)

    def _bind_datetime(self, value: datetime, zone: tzinfo) -> datetime:
        if self.zoned == (value.tzinfo is not None):
            return value
        if not self.zoned:
            return value.astimezone(zone).replace(tzinfo=None)
        local = value.replace(tzinfo=zone)
        if local.utcoffset() != local.replace(fold=1).utcoffset():
            raise UnreadableError(
                f"falls in a clock change in {zone}. Add its offset, or name another zone in the setting timezone."
            )
        return local


def describe_field(connection: BaseDatabaseWrapper, info: Any) -> Field:
    """The field for an item of Django's `get_table_description`."""
    required = not info.null_ok
    if connection.vendor == "sqlite":
        kind = next((kind for word, kind in _SQLITE_KINDS.items() if word in info.type_code.lower()), None)
        bound = 2**63 if kind in (Kind.INTEGER, None) else None
        return Field(info.name, kind, True, required, bound=bound, spelled=info.type_code == SQLITE_LONG_DECIMAL)
    try:
        django_type = connection.introspection.get_field_type(info.type_code, info)
    except KeyError:
        django_type = ""
    code = info.type_code if connection.vendor == "postgresql" else None
    if django_type.endswith(("IntegerField", "AutoField")):
        return Field(info.name, Kind.INTEGER, False, required, bound=_integer_bound(connection, django_type))
    kind = Kind.JSON if code == _PG_JSON else _DJANGO_KINDS.get(django_type, Kind.TEXT)
    if kind is Kind.DECIMAL and info.precision and info.scale is not None and 0 <= info.scale <= 1000:
        return Field(
            info.name, kind, False, required, bound=Decimal(10) ** (info.precision - info.scale), places=info.scale
        )
    return Field(
        info.name,
        kind,
        False,
        required,
        length=info.display_size if django_type == "CharField" and (info.display_size or 0) > 0 else None,
        places=info.precision if code and kind in (Kind.DATETIME, Kind.TIME) else None,
        zoned=code == _PG_TIMESTAMPTZ,
        single=code == _PG_REAL,
        foreign=kind is Kind.TEXT and django_type not in ("CharField", "TextField", "DurationField"),
    )


def _integer_bound(connection: BaseDatabaseWrapper, django_type: str) -> int:
    return connection.ops.integer_field_range(django_type)[1] + 1
