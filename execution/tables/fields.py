"""A database column: which values it takes, how they are bound, and when two of them are the same."""

import json
import re
import struct
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, tzinfo
from decimal import Context, Decimal
from functools import lru_cache, partial
from itertools import repeat
from typing import Any

from execution.tables.batches import Column, converted, types_in
from execution.tables.cells import DATES, REMEMBERED_CELLS, ColumnKind, UnreadableError
from execution.tables.records import tidy, tidy_all
from execution.tables.values import as_text

# What SQLite takes for a number in a column whose type does not make it text.
_NUMERAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_EXPONENT_OR_NAME = re.compile("[a-z]")  # as in 1e-05 and inf
# A number that this leaves unchanged comes out of a float as it went in.
_SHORT = Context(prec=15, Emin=-15, Emax=14, traps=[])
_spelled_day = lru_cache(REMEMBERED_CELLS)(date.isoformat)


@dataclass(frozen=True)
class TargetColumn:
    name: str
    kind: ColumnKind | None  # None where SQLite was given no type
    sqlite: bool
    required: bool = False
    length: int | None = None
    bound: int | Decimal | None = None  # numbers lie below this, and not below its negative
    places: int | None = None  # of a number, or of a time's seconds
    zoned: bool = False
    session_zone: tzinfo | None = None  # a `zoned` column takes no offset, but the local time of this zone
    choices: frozenset[str] | None = None  # of an enum or a set, which take any other number for a position
    is_year: bool = False
    single: bool = False  # a float of 32 bits
    spelled: bool = False  # numbers are kept as their digits
    foreign: bool = False  # a type that only the database can read, from text
    numeric: bool = False  # SQLite turns a text of digits into a number there, though the type does not say so
    plain_text: bool = False  # it has the type that a created column of text gets
    provisional: bool = False  # it is marked as text only for want of values
    fractional: bool = False  # SQLite's type names decimal places, which it does not enforce
    collated: bool = False  # the database may take two different texts for the same

    def bind(self, value: Any, zone: tzinfo) -> Any:
        """The value as the database is given it. What the database would cut or round is refused."""
        if value is None:
            if self.required and (self.kind is not ColumnKind.TEXT or self.foreign):
                raise UnreadableError("is empty, and the table needs a value there.")
            return "" if self.required else None
        if isinstance(value, str) or self.kind is ColumnKind.TEXT:
            value = as_text(value)
            if self.length and len(value) > self.length:
                raise UnreadableError(f"is longer than the {self.length} characters that the column holds.")
            if self.numeric and _NUMERAL.fullmatch(value) and self.essence(Decimal(value)) != value:
                raise UnreadableError("would be changed into a number there.", ColumnKind.TEXT)
            if self.choices is not None and _NUMERAL.fullmatch(value) and value not in self.choices:
                raise UnreadableError("is not one of the values that the column allows.")
            return value
        if self.single and isinstance(value, int | float | Decimal) and not _fits_single(value):
            raise UnreadableError("has more digits than the column keeps, which is about seven.", ColumnKind.DECIMAL)
        if self.is_year and isinstance(value, int) and 0 < value < 100:
            raise UnreadableError("is a year without its century, which the database would guess.")
        if isinstance(value, int | Decimal):
            return self._bind_number(value)
        if isinstance(value, float) and self.places is not None and round(value, self.places) != value:
            raise UnreadableError(f"has more than the {self.places} decimal places that the column holds.")
        if isinstance(value, time) and value.tzinfo and not (self.sqlite or self.zoned):
            raise UnreadableError("has an offset, which the column would drop.")
        if (
            isinstance(value, datetime | time)
            and self.places is not None
            and value.microsecond % 10 ** (6 - self.places)
        ):
            raise UnreadableError("has finer fractions of a second than the column holds.")
        if isinstance(value, datetime) and not self.sqlite:
            return self._in_session_zone(self._bind_datetime(value, zone))
        return str(value) if self.sqlite and isinstance(value, date | time) else value

    def bind_all(self, values: Column, zone: tzinfo) -> Column:
        """What `bind` gives for each."""
        return converted(values, (), partial(self._bind_filled, zone=zone), partial(self.bind, zone=zone))

    def _bind_filled(self, values: Column, zone: tzinfo) -> Column:
        """Where only its size can be held against a value, the extreme ones answer for all."""
        types = types_in(values)
        if types == {str} and not self.numeric and self.choices is None:
            if self.length:
                self.bind(max(values, key=len), zone)
            return values
        if self.kind is not ColumnKind.TEXT and not (self.single or self.is_year):
            if types == {date}:
                return list(map(_spelled_day, values)) if self.sqlite else values
            if types == {datetime} and self.sqlite and self.places is None:
                return list(map(str, values))
            if types == {float} and self.places is None:
                return values
            if types == {int} or (types == {Decimal} and self._are_short(values)):
                self.bind(min(values), zone)
                self.bind(max(values), zone)
                if types == {int} or not self.sqlite:
                    return values
                floats = list(map(float, values))
                return [int(f) if f.is_integer() else f for f in floats] if self.kind is ColumnKind.DECIMAL else floats
        return [self.bind(value, zone) for value in values]

    def _are_short(self, numbers: Column) -> bool:
        """Whether they have no more digits than a float, and no more places than the column."""
        if self.places is not None:
            kept = map(_SHORT.quantize, numbers, repeat(Decimal(1).scaleb(-self.places)))
        else:
            kept = map(_SHORT.plus, numbers)
        return not self.spelled and list(kept) == list(numbers)

    def essence(self, value: Any) -> str:
        """A text that is equal for a bound value and the same value as the database returns it."""
        if isinstance(value, str):
            if self.kind is ColumnKind.TEXT:
                return tidy(value) or ""
            value = self._parse_stored(value)
        if type(value) is int and not self.single:
            return str(value)
        if isinstance(value, int | float | Decimal):
            if self.single:
                with suppress(OverflowError):
                    return struct.pack("f", value + 0).hex()
            text = as_text(Decimal(repr(value)) if isinstance(value, float) else Decimal(value))
            return "0" if not value else text.rstrip("0").rstrip(".") if "." in text else text
        if isinstance(value, datetime) and self.session_zone:
            value = value.replace(tzinfo=self.session_zone)
        if isinstance(value, datetime) and value.tzinfo:
            return repr(value - datetime(2000, 1, 1, tzinfo=UTC))
        return as_text(value)

    def essences(self, values: Column) -> list[str]:
        """What `essence` gives for each."""
        types = set(map(type, values))
        if types == {str} and self.kind is ColumnKind.TEXT:
            return [text or "" for text in tidy_all(values, "".join(values))]
        if types <= {int, float} and not self.single:
            texts = [repr(value).removesuffix(".0") if value else "0" for value in values]
            if not _EXPONENT_OR_NAME.search("".join(texts)):
                return texts
        return list(map(self.essence, values))

    def _parse_stored(self, text: str) -> Any:
        with suppress(ValueError):
            if self.kind in DATES:  # SQLite keeps dates as text, in more than one spelling.
                return datetime.fromisoformat(text)
            if self.kind is ColumnKind.TIME:
                return time.fromisoformat(text)
            if self.kind is ColumnKind.JSON:
                return json.dumps(json.loads(text), sort_keys=True)
        return tidy(text)

    def _bind_number(self, value: int | Decimal) -> Any:
        if self.bound is not None and not -self.bound <= value < self.bound:
            raise UnreadableError("is too large for the column.")
        if isinstance(value, int):
            return int(value) if self.kind is ColumnKind.INTEGER else value
        if self.places is not None and len(as_text(value).partition(".")[2].rstrip("0")) > self.places:
            raise UnreadableError(f"has more than the {self.places} decimal places that the column holds.")
        if not self.sqlite:
            return value
        if self.spelled:
            return as_text(value)
        if self.kind is ColumnKind.DECIMAL and value == int(value) and abs(value) < 2**63:
            return int(value)
        if Decimal(repr(float(value))) != value:
            raise UnreadableError("has more digits than SQLite keeps of a number.")
        return float(value)

    def _in_session_zone(self, value: datetime) -> datetime:
        if not self.session_zone:
            return value
        try:
            local = value.astimezone(self.session_zone)
        except OverflowError:
            raise UnreadableError("lies outside the times that the column holds.") from None
        if local.fold:
            raise UnreadableError(
                "falls in the hour that a clock change repeats, which the database would take for the first. "
                "Use a source whose URL ends in ?init_command=set time_zone='%2B00:00', with the setting timezone: UTC."
            )
        return local.replace(tzinfo=None)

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


def _fits_single(value: int | float | Decimal) -> bool:
    """Whether a float of 32 bits gives back every digit that was written."""
    written = Decimal(str(value)).normalize()
    try:
        (kept,) = struct.unpack("f", struct.pack("f", value))
    except OverflowError:
        return False
    return not written.is_finite() or Decimal(f"{kept:.{len(written.as_tuple().digits)}g}") == written
