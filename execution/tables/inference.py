"""Decides a column's kind, decimal mark and date order from its survey, and refuses what the file leaves open."""

import re
from collections import Counter
from datetime import datetime
from decimal import Decimal

from execution.tables.cells import (
    DATES,
    NUMBERS,
    ColumnKind,
    FileColumn,
    day_number_advice,
    is_sheet_error,
    sheet_error_advice,
)
from execution.tables.dates import is_date_name, read_day_number
from execution.tables.errors import TableError, cell_error, shown, state_type
from execution.tables.spelling_choice import Sighting
from execution.tables.survey import ColumnSurvey
from execution.tables.values import as_text

_FAMILIES = {ColumnKind.INTEGER: ColumnKind.DECIMAL, ColumnKind.DATETIME: ColumnKind.DATE}
_PLURALS = {ColumnKind.DECIMAL: "numbers", ColumnKind.DATE: "dates"}
_OR_TEXT = "To keep the column as text, name it in the setting text_columns."
_CODE_NAME = re.compile(r"phone|\btel|fax|mobil|dial|calling|vorwahl|prefix|code", re.IGNORECASE)
_NAME = re.compile(r"[^\W\d]\D*")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def column_of(
    survey: ColumnSurvey, surveys: list[ColumnSurvey], day_zero: datetime, separator: str | None
) -> FileColumn:
    """Decides the column's kind and spelling. Where its own cells leave that open, the other columns decide."""
    kind, options = _kind(survey), survey.options
    decimal, order = options.decimal, options.date_order
    if kind in NUMBERS:
        _refuse_mixed_currencies(survey)
        _refuse_dates_as_numbers(survey, kind, day_zero)
        others = [other.marks for other in surveys if _kind(other) in NUMBERS]
        # Semicolons go with decimal commas, so another column's 1.2 is rather a position or a version.
        decimal = decimal or survey.marks.answer(others, "." if separator == ";" else None)
        if decimal == ".":
            _refuse_numbering(survey)
    if kind in DATES and not order:
        order = survey.orders.answer([other.orders for other in surveys if _kind(other) in DATES])
    if survey.given is None and kind is ColumnKind.INTEGER and _has_places(survey, decimal):
        kind = ColumnKind.DECIMAL
    return FileColumn(
        survey.name,
        kind,
        decimal=decimal or ".",
        date_order=order or "dmy",
        stated_order=options.date_order,
        first_year=options.first_year,
        zoned=survey.zoned,
        exceeds_float=survey.exceeds_float,
        places=survey.places,
        stated=survey.stated,
        blank=survey.given is None and not survey.counts,
        day_zero=day_zero,
        negative=options.negative,
    )


def misfit_in(survey: ColumnSurvey) -> tuple[ColumnKind, Sighting] | None:
    """The kind and the first of its numbers or dates, if as text they would add up or sort wrongly."""
    families = _families(survey)
    if len(families) != 1 or survey.padded:
        return None
    first = min(survey.first_of.values())
    if ColumnKind.DECIMAL in families and (survey.fractions or survey.marks.open or survey.currencies):
        return ColumnKind.DECIMAL, first
    if ColumnKind.DATE in families and not _ISO_DATE.match(as_text(first[1])):
        return ColumnKind.DATETIME if survey.counts[ColumnKind.DATETIME] else ColumnKind.DATE, first
    return None


def refuse_second_header(surveys: list[ColumnSurvey], header_line: int) -> None:
    """Finds a header by its shape: a line in which the columns of numbers or dates each have their first word."""
    valued = [each for each in surveys if not each.given and _begins_with_a_value(each)]
    words = {each.name: each.first_of[ColumnKind.TEXT] for each in valued if ColumnKind.TEXT in each.first_of}
    if not words or len(words) < len(valued):
        return
    line = max(words.values())[0]
    names = {column: cell for column, (at, cell) in words.items() if at == line and _NAME.fullmatch(cell)}
    if len(set(names.values())) == len(names) > 1:
        raise TableError(
            f"Line {line} looks like a second header, and differs from that in line {header_line}: it has the "
            f"words {', '.join(map(shown, names.values()))} below numbers or dates. Save each part as a file of its "
            f"own. If the line is data, name {', '.join(map(shown, names))} in the setting text_columns."
        )


def _begins_with_a_value(survey: ColumnSurvey) -> bool:
    kind = next(iter(survey.first_of), ColumnKind.TEXT)
    return kind in NUMBERS or kind in DATES


def _kind(survey: ColumnSurvey) -> ColumnKind:
    if survey.given:
        return survey.given
    families = _families(survey)
    if not families or survey.padded:
        return ColumnKind.TEXT
    if survey.all_dates:
        return ColumnKind.DATE
    family, count = families.most_common(1)[0]
    if len(families) > 1:
        if count * 2 > families.total() and (family is ColumnKind.DATE or survey.fractions or survey.sheet_error):
            _refuse_stray(survey, family)
        return ColumnKind.TEXT
    if family is ColumnKind.DECIMAL and not survey.fractions:
        is_coded = survey.coded or (survey.signed and _CODE_NAME.search(survey.name))
        if survey.too_long or (is_coded and not survey.is_amount):
            return ColumnKind.TEXT
        if survey.signed and not (survey.is_amount or survey.marks.open):
            cause = f"may be an amount or a code. If it is an amount, {state_type('decimal')}. {_OR_TEXT}"
            raise cell_error(survey.signed[0], survey.name, survey.signed[1], cause)
        # Amounts that happen to be whole today have cents tomorrow.
        return (
            ColumnKind.DECIMAL
            if survey.counts[ColumnKind.DECIMAL] or survey.signed or survey.is_money
            else ColumnKind.INTEGER
        )
    return ColumnKind.DATETIME if survey.counts[ColumnKind.DATETIME] else family


def _families(survey: ColumnSurvey) -> Counter[ColumnKind]:
    families: Counter[ColumnKind] = Counter()
    for kind, count in survey.counts.items():
        families[_FAMILIES.get(kind, kind)] += count
    return families


def _has_places(survey: ColumnSurvey, decimal: str | None) -> bool:
    return any(isinstance(readings.get(decimal or "."), Decimal) for readings in survey.marks.open.values())


def _refuse_stray(survey: ColumnSurvey, family: ColumnKind) -> None:
    if family in _PLURALS:
        line, cell = min(seen for kind, seen in survey.first_of.items() if _FAMILIES.get(kind, kind) is not family)
        cause = f"does not go with the {_PLURALS[family]} in the rest of the column."
        if is_sheet_error(as_text(cell)):
            raise cell_error(line, survey.name, cell, f"{cause} It {sheet_error_advice(cell)}")
        raise cell_error(line, survey.name, cell, f"{cause} Mend it, or name the column in the setting text_columns.")


def _refuse_dates_as_numbers(survey: ColumnSurvey, kind: ColumnKind, day_zero: datetime) -> None:
    if survey.given or not is_date_name(survey.name):
        return
    line, cell = min(survey.first_of.values())
    if counted := read_day_number(as_text(cell), day_zero):
        advice = f"{day_number_advice(counted)} Otherwise give it the type {kind}."
        raise cell_error(line, survey.name, cell, f"is a number, but the column is named like a date. {advice}")


def _refuse_mixed_currencies(survey: ColumnSurvey) -> None:
    if len(survey.currencies) > 1:
        first, second, *_ = survey.currencies.values()
        cause = f"is in another currency than {shown(first[1])} in line {first[0]}."
        advice = "Give the currency a column of its own." + ("" if survey.given else f" {_OR_TEXT}")
        raise cell_error(second[0], survey.name, second[1], f"{cause} {advice}")


def _refuse_numbering(survey: ColumnSurvey) -> None:
    if survey.numbering.doubt:
        (line, cell), other = survey.numbering.doubt
        cause = f"may be a position or a version, since {shown(other)} stands above it."
        raise cell_error(line, survey.name, cell, f"{cause} If it is an amount, {state_type('decimal')}. {_OR_TEXT}")
