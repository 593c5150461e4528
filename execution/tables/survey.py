"""What all the cells of a column show about it. `inference.py` draws the conclusions."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from execution.tables.batches import BETWEEN, Column, types_in
from execution.tables.cells import DATES, NUMBERS, REMEMBERED_CELLS, ColumnKind, is_sheet_error
from execution.tables.dates import is_date_name, read_date, read_time, spelled_out
from execution.tables.numbering import Numbering
from execution.tables.numbers import Number, read_number
from execution.tables.options import ReadOptions
from execution.tables.plain_cells import other_than_numbers, other_than_timestamps, other_than_words, sum_of
from execution.tables.records import TRUTH_WORDS, is_empty_mark
from execution.tables.spelling_choice import Sighting, SpellingChoice
from execution.tables.values import as_text

_TELEPHONE_DIGITS = 7
_LONG_NUMBER = 10**15
_FEW_CELLS = 8  # These are seen sooner one by one.


class ColumnSurvey:
    """Gathers evidence on a column's kind and spelling from each of its cells.

    `kind` is given where a table or a setting has decided it, and `stated` is its type in the setting columns.
    An `unproven` kind is text, but perhaps only because the column was empty when its table was created.
    """

    def __init__(
        self,
        name: str,
        kind: ColumnKind | None,
        options: ReadOptions,
        stated: ColumnKind | None = None,
        unproven: bool = False,
    ) -> None:
        self.name, self.given, self.options, self.stated = name, kind, options, stated
        self.needed = kind is None or kind in NUMBERS or kind in DATES or unproven
        self.unproven = unproven
        self.first: Sighting | None = None
        self.sums: dict[str, int | Decimal] = {".": 0, ",": 0}  # under each decimal mark
        self.marks = SpellingChoice(name, "decimal", (".", ","))
        self.orders = SpellingChoice(name, "date_order", ("dmy", "mdy", "ymd"))
        self.numbering = Numbering()
        self.counts: Counter[ColumnKind] = Counter()
        self.first_of: dict[ColumnKind, Sighting] = {}
        self.currencies: dict[str, Sighting] = {}
        self.places = 0
        self.signed: Sighting | None = None  # the first whole number that may be a short code, as +49 or 114 551
        self.coded = self.too_long = self.is_money = False
        self.is_amount = False  # a minus, a currency or a side shows that its numbers are no codes
        self.all_dates = kind is None and is_date_name(name)  # so far, each cell is a date such as 20270413
        self.padded = self.zoned = self.exceeds_float = self.sheet_error = self.fractions = False
        self._known: dict[str | None, ColumnKind | None] = {None: None}  # texts of the kinds that recur, such as days

    def see_all(self, lines: Sequence[int], cells: Column) -> None:
        """As `see` for each, but a cell that can show nothing new is only counted and added up."""
        if self.given is None:
            self.numbering.see_all(lines, cells)
        odd = self._count_plain(cells) if len(cells) > _FEW_CELLS and self.counts and not self.all_dates else None
        if odd is None or odd:
            for line, cell in zip(lines, cells, strict=True):
                if cell is not None and (odd is None or cell in odd):
                    self.see(line, cell)

    def see(self, line: int, cell: Any) -> None:
        kind = self._see_text(line, cell) if isinstance(cell, str) else self._see_value(cell)
        if self.all_dates and kind is not None:
            self.all_dates = kind is ColumnKind.INTEGER and bool(read_date(spelled_out(as_text(cell))))
        if kind in self.first_of:
            self.counts[kind] += 1
        else:
            self.first = self.first or (line, cell)
            if kind is not None:
                self.counts[kind], self.first_of[kind] = 1, (line, cell)

    def _count_plain(self, cells: Column) -> Collection[str] | None:
        """Returns the cells that are left to see, or None for all."""
        types, ((usual, _),) = types_in(cells), self.counts.most_common(1)
        if types != {str}:
            return self._count_values([cell for cell in cells if cell is not None], types)
        if usual in NUMBERS:
            return self._count_numbers(cells)
        if usual in (ColumnKind.TEXT, ColumnKind.DATETIME):
            odd = other_than_words(cells) if usual is ColumnKind.TEXT else other_than_timestamps(cells)
            self.counts[usual] += len(_without(cells, odd))
            return odd
        for kind, count in Counter(map(self._known.get, cells)).items():
            if kind:
                self.counts[kind] += count
        return set(cells).difference(self._known)

    def _count_values(self, values: Column, types: set[type]) -> Collection[str] | None:
        if types == {date} and ColumnKind.DATE in self.first_of:
            self.counts[ColumnKind.DATE] += len(values)
            return ()
        if not types <= {int, Decimal} or max(map(abs, values), default=0) >= _LONG_NUMBER:
            return None
        whole, fractions = ([value for value in values if type(value) is each] for each in (int, Decimal))
        if whole and ColumnKind.INTEGER not in self.first_of:
            return None
        has_fractions = ColumnKind.DECIMAL in self.first_of and self.fractions and self.places < 10
        if fractions and not (has_fractions and [round(each, self.places) for each in fractions] == fractions):
            return None
        self._add(ColumnKind.INTEGER, len(whole), sum(whole), ".,")
        self._add(ColumnKind.DECIMAL, len(fractions), sum(fractions), ".,")
        self.is_amount |= min(values, default=0) < 0
        return ()

    def _count_numbers(self, cells: Column) -> Collection[str] | None:
        """The first whole number and the first with a decimal mark show something new, so they must have been seen."""
        has_whole = ColumnKind.INTEGER in self.first_of
        has_mark = ColumnKind.DECIMAL in self.first_of and self.fractions and len(self.marks.allowed) == 1
        mark = min(self.marks.allowed) if has_mark else None
        odd = other_than_numbers(cells, whole=has_whole, mark=mark)
        whole = plain = _without(cells, odd)
        self.is_amount |= "-" in BETWEEN.join(plain)
        if mark:
            whole = [text for text in plain if mark not in text] if has_whole else []
            fractions = [text for text in plain if mark in text] if whole else plain
            self._add(ColumnKind.DECIMAL, len(fractions), sum_of(fractions, mark), mark)
        if whole:
            self._add(ColumnKind.INTEGER, len(whole), sum(map(int, whole)), ".,")
        return odd

    def _add(self, kind: ColumnKind, count: int, total: int | Decimal, marks: str) -> None:
        if count:
            self.counts[kind] += count
            for mark in marks:
                self.sums[mark] += total

    def _see_value(self, cell: Any) -> ColumnKind:
        if isinstance(cell, bool):
            return ColumnKind.BOOLEAN
        if isinstance(cell, datetime):
            self.zoned |= cell.tzinfo is not None
            return ColumnKind.DATETIME
        if isinstance(cell, date | time):
            return ColumnKind.DATE if isinstance(cell, date) else ColumnKind.TIME
        self.is_amount |= cell < 0
        for mark in self.sums:
            self.sums[mark] += cell
        if isinstance(cell, int) and abs(cell) < 2**63:
            return ColumnKind.INTEGER
        self.places = max(self.places, _places(cell))
        self.fractions = True
        return ColumnKind.DECIMAL

    def _see_text(self, line: int, text: str) -> ColumnKind | None:
        if number := read_number(text):
            return self._see_number(line, text, number)
        kind = self._see_other_text(line, text)
        if kind not in (ColumnKind.TEXT, ColumnKind.DATETIME) and len(self._known) < REMEMBERED_CELLS:
            self._known[text] = kind
        return kind

    def _see_other_text(self, line: int, text: str) -> ColumnKind | None:
        if day := read_date(text, self.options.date_order, self.options.first_year):
            if day.ordered:
                self.orders.see(line, text, day.readings)
            return self._see_value(next(iter(day.readings.values())))
        if is_empty_mark(text):
            return None
        self.sheet_error |= is_sheet_error(text)
        if text.lower() in TRUTH_WORDS:
            return ColumnKind.BOOLEAN
        return ColumnKind.TIME if ":" in text and read_time(text) else ColumnKind.TEXT

    def _see_number(self, line: int, text: str, number: Number) -> ColumnKind:
        self.marks.see(line, text, number.readings)
        self.padded |= number.padded
        self.is_amount |= text[0] in "-−(" or text[-1] == "-"
        if not number.doubtful:
            self.is_money |= bool(number.currency or number.side)
            self.is_amount |= self.is_money
        elif number.side or "e" in text.lower() or sum(map(str.isdigit, text)) >= _TELEPHONE_DIGITS:
            self.coded = True
        else:
            self.signed = self.signed or (line, text)
        is_whole = False
        for mark, value in number.readings.items():
            self.sums[mark] += value
            is_whole = is_whole or isinstance(value, int)
        if number.currency:
            self.currencies.setdefault(number.currency, (line, text))
        values = number.readings.values()
        if len(text) > 15:
            self.exceeds_float |= any(Decimal(repr(float(Decimal(value)))) != value for value in values)
        if len(text) > 12 or "-" in text[2:]:
            self.places = max(self.places, *map(_places, values))
        if is_whole:
            self.too_long |= len(text) > 18 and any(not -(2**63) < value < 2**63 for value in values)
            return ColumnKind.INTEGER
        self.fractions |= "." in text or "," in text or not number.doubtful
        return ColumnKind.DECIMAL


def _without(texts: Column, odd: Collection[str]) -> list[str]:
    return [text for text in texts if text and text not in odd] if odd else list(filter(None, texts))


def _places(value: int | Decimal) -> int:
    return len(as_text(value).partition(".")[2].rstrip("0"))
