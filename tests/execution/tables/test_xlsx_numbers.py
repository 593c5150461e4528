from datetime import date, time, timedelta
from decimal import Decimal

import openpyxl
import pytest

from execution.tables import limits, write_table


@pytest.fixture
def cells(tmp_path):
    """The cells of a column with these values, on all sheets. The column beside it must keep its numbers."""

    def cells(values):
        write_table(tmp_path / "a.xlsx", "xlsx", ["a", "b"], ((value, 1) for value in values))
        rows = [row for sheet in openpyxl.load_workbook(tmp_path / "a.xlsx") for row in sheet.iter_rows(min_row=2)]
        assert {beside.value for _, beside in rows} == {1}
        return [cell for cell, _ in rows]

    return cells


def test_decimals_of_any_length_are_numbers_of_fifteen_digits(cells):
    found = cells(
        map(Decimal, ["0E-20", "100.0000000000000000", "42.0168067226890756", "-0.33333333333333333333", "1.50"])
    )
    assert [cell.value for cell in found] == [0, 100, 42.0168067226891, -0.333333333333333, 1.5]
    assert [cell.number_format for cell in found] == ["General"] * 4 + ["0.00"]


def test_a_large_number_is_shown_with_its_digits(cells):
    found = cells([10**12, 123456789012.25, Decimal("123456789012.3333333333")])
    assert [cell.number_format for cell in found] == ["0", "0.00", "0.000"]


@pytest.mark.parametrize("long", [10**15, -(10**18) - 1, Decimal("12345678901234567890"), 4000123456789012.0])
@pytest.mark.parametrize("place", [0, 300, 600])
def test_a_long_whole_number_in_any_row_makes_its_whole_column_text(cells, monkeypatch, long, place):
    monkeypatch.setattr(limits, "XLSX_SHEET_ROWS", 400)
    values = [*range(598), Decimal("1.50"), None]
    values.insert(place, long)
    assert [cell.value for cell in cells(values)] == [None if value is None else str(value) for value in values]


@pytest.mark.parametrize("value", ["1e400", "1e-400"])
def test_a_decimal_beyond_excels_range_makes_its_column_text(cells, value):
    assert [cell.value for cell in cells([2, Decimal(value)])] == ["2", format(Decimal(value), "f")]


@pytest.mark.parametrize(("other", "text"), [(timedelta(minutes=-45), "-0:45:00"), ("1 mon", "1 mon")])
def test_durations_are_all_text_where_one_must_be(cells, other, text):
    assert [cell.value for cell in cells([timedelta(hours=2), other])] == ["2:00:00", text]


def test_times_beside_a_negative_duration_are_text_but_a_dash_leaves_durations_alone(cells):
    assert [cell.value for cell in cells([time(2), timedelta(hours=-1)])] == ["02:00:00", "-1:00:00"]
    assert [cell.value for cell in cells([timedelta(hours=2), "-"])] == [timedelta(hours=2), "-"]


def test_what_no_sum_could_count_leaves_the_rest_of_its_column_alone(cells):
    assert [cell.value for cell in cells([1.5, Decimal("NaN"), 6.02214076e23])] == [1.5, "NaN", 6.02214076e23]
    assert [cell.data_type for cell in cells([date(2027, 1, 5), "infinity"])] == ["d", "s"]
