"""What a whole column says about its kind, its decimal mark and the order in its dates."""

from collections import Counter
from collections.abc import Mapping
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from execution.tables.cells import DATES, NUMBERS, TRUTH_WORDS, Column, Kind
from execution.tables.dates import read_date, read_time
from execution.tables.errors import cell_error, shown
from execution.tables.numbers import Number, read_number
from execution.tables.options import ReadOptions
from execution.tables.records import is_empty_mark
from execution.tables.values import as_text

Sighting = tuple[int, Any]  # a line, and the cell there

_SHEET_ERRORS = frozenset({"#div/0!", "#value!", "#wert!", "#ref!", "#bezug!", "#name?", "#num!", "#zahl!", "#null!"})
_FAMILIES = {Kind.INTEGER: Kind.DECIMAL, Kind.DATETIME: Kind.DATE}
_PLURALS = {Kind.DECIMAL: "numbers", Kind.DATE: "dates"}


class Question:
    """One thing that a file may spell in several ways, and what a column's cells allow."""

    def __init__(self, column: str, setting: str, choices: tuple[str, ...]) -> None:
        self._column, self._setting = column, setting
        self._choices, self.allowed = choices, frozenset(choices)
        self.open: dict[Sighting, Mapping[str, Any]] = {}  # the first cell of each spelling that has two meanings
        self._spellings: set[tuple[int, ...]] = set()
        self._proof: Sighting | None = None
        self._clash: Sighting | None = None

    def see(self, line: int, cell: str, readings: Mapping[str, Any]) -> None:
        if not readings.keys() >= self.allowed:
            if self.allowed.isdisjoint(readings):
                self._clash = self._clash or (line, cell)
            else:
                self.allowed, self._proof = self.allowed.intersection(readings), (line, cell)
        if len(self.allowed) > 1 and len(set(readings.values())) > 1:
            values = [readings.get(choice) for choice in self._choices]
            spelling = ("," in cell, *map(values.index, values))
            if spelling not in self._spellings:
                self._spellings.add(spelling)
                self.open[line, cell] = readings

    def answer(self, others: "list[Question]", usual: str | None = None) -> str:
        """The column's own answer, else that of the `others`, else the `usual` one for a cell without a comma."""
        if self._clash and self._proof:
            cause = (
                f"is spelled in another way than {shown(self._proof[1])} in line {self._proof[0]}. "
                f"Spell them alike; the setting {self._setting} says which way is right."
            )
            raise cell_error(self._clash[0], self._column, self._clash[1], cause)
        proven = {choice for other in others if len(other.allowed) == 1 for choice in other.allowed}
        if len(self.allowed) > 1 and len(proven) == 1 and proven <= self.allowed:
            return proven.pop()
        for (line, cell), readings in self.open.items():
            meanings = {choice: readings[choice] for choice in sorted(self.allowed) if choice in readings}
            if len(set(meanings.values())) > 1 and (proven or usual is None or "," in cell):
                ways = " or ".join(f'"{choice}" for {as_text(value)}' for choice, value in meanings.items())
                cause = f"has more than one meaning, and the file does not decide. Set the setting {self._setting} to"
                raise cell_error(line, self._column, cell, f"{cause} {ways}.")
        return usual if usual in self.allowed else min(self.allowed)


class Survey:
    """Sees every cell of one column. `kind` is given where a table or a setting has decided it."""

    def __init__(self, name: str, kind: Kind | None, options: ReadOptions) -> None:
        self.name, self._given, self._options = name, kind, options
        self.needed = kind is None or kind in NUMBERS or kind in DATES
        self.marks = Question(name, "decimal", (".", ","))
        self.orders = Question(name, "date_order", ("dmy", "mdy", "ymd"))
        self._counts: Counter[Kind] = Counter()
        self._first: dict[Kind, Sighting] = {}
        self._currencies: dict[str, Sighting] = {}
        self._doubtful = 0
        self._padded = self._zoned = self._exceeds_float = self._sheet_error = self._fractions = False

    def see(self, line: int, cell: Any) -> None:
        kind = self._see_text(line, cell) if isinstance(cell, str) else self._see_value(cell)
        if kind is not None:
            self._counts[kind] += 1
            if kind not in self._first:
                self._first[kind] = (line, cell)

    def kind(self) -> Kind:
        if self._given:
            return self._given
        families: Counter[Kind] = Counter()
        for kind, count in self._counts.items():
            families[_FAMILIES.get(kind, kind)] += count
        if not families or self._padded or len(self._currencies) > 1:
            return Kind.TEXT
        family, count = families.most_common(1)[0]
        if len(families) > 1:
            if count * 2 > families.total() and (family is Kind.DATE or self._fractions or self._sheet_error):
                self._refuse_stray(family)
            return Kind.TEXT
        if family is Kind.DECIMAL and not self._fractions:
            return Kind.TEXT if self._doubtful else Kind.DECIMAL if self._counts[Kind.DECIMAL] else Kind.INTEGER
        return Kind.DATETIME if self._counts[Kind.DATETIME] else family

    def column(self, surveys: "list[Survey]", separator: str | None) -> Column:
        """The verdict, for which the file's other columns are heard too."""
        kind, options = self.kind(), self._options
        decimal, order = options.decimal, options.date_order
        if kind in NUMBERS:
            self._refuse_mixed_currencies()
            others = [survey.marks for survey in surveys if survey.kind() in NUMBERS]
            decimal = decimal or self.marks.answer(others, "." if separator == "," else None)
        if kind in DATES and not order:
            order = self.orders.answer([survey.orders for survey in surveys if survey.kind() in DATES])
        if self._given is None and kind is Kind.INTEGER and self._has_places(decimal):
            kind = Kind.DECIMAL
        return Column(
            self.name,
            kind,
            decimal or ".",
            order or "dmy",
            options.date_order,
            options.first_year,
            self._zoned,
            self._exceeds_float,
        )

    def _has_places(self, decimal: str | None) -> bool:
        return any(isinstance(readings.get(decimal or "."), Decimal) for readings in self.marks.open.values())

    def _see_value(self, cell: object) -> Kind:
        if isinstance(cell, bool):
            return Kind.BOOLEAN
        if isinstance(cell, datetime):
            self._zoned |= cell.tzinfo is not None
            return Kind.DATETIME
        if isinstance(cell, date | time):
            return Kind.DATE if isinstance(cell, date) else Kind.TIME
        if isinstance(cell, int) and abs(cell) < 2**63:
            return Kind.INTEGER
        self._fractions = True
        return Kind.DECIMAL

    def _see_text(self, line: int, text: str) -> Kind | None:
        if number := read_number(text):
            return self._see_number(line, text, number)
        if day := read_date(text, self._options.date_order, self._options.first_year):
            if day.ordered:
                self.orders.see(line, text, day.readings)
            return self._see_value(next(iter(day.readings.values())))
        if is_empty_mark(text):
            return None
        word = text.lower()
        self._sheet_error |= word in _SHEET_ERRORS
        return Kind.BOOLEAN if word in TRUTH_WORDS else Kind.TIME if ":" in text and read_time(text) else Kind.TEXT

    def _see_number(self, line: int, text: str, number: Number) -> Kind:
        self.marks.see(line, text, number.readings)
        self._padded |= number.padded
        self._doubtful += number.doubtful
        if number.currency:
            self._currencies.setdefault(number.currency, (line, text))
        values = number.readings.values()
        if len(text) > 15:
            self._exceeds_float |= any(Decimal(repr(float(Decimal(value)))) != value for value in values)
        if any(isinstance(value, int) for value in values):
            self._doubtful += len(text) > 18 and any(not -(2**63) < value < 2**63 for value in values)
            return Kind.INTEGER
        self._fractions |= "." in text or "," in text or not number.doubtful
        return Kind.DECIMAL

    def _refuse_stray(self, family: Kind) -> None:
        if family in _PLURALS:
            line, cell = min(seen for kind, seen in self._first.items() if _FAMILIES.get(kind, kind) is not family)
            cause = (
                f"does not go with the {_PLURALS[family]} in the rest of the column. "
                "Mend it, or name the column in the setting text_columns."
            )
            raise cell_error(line, self.name, cell, cause)

    def _refuse_mixed_currencies(self) -> None:
        if len(self._currencies) > 1:
            first, second, *_ = self._currencies.values()
            cause = f"is in another currency than {shown(first[1])} in line {first[0]}."
            raise cell_error(second[0], self.name, second[1], cause)
