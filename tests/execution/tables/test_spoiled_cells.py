"""What a spreadsheet has shortened, counted in days, or failed to calculate."""

import io
from datetime import date, datetime
from decimal import Decimal

import pytest
import xlsxwriter

from execution.tables import TableError


def workbook(*rows, result=0, pattern=None, mode="auto", **options):
    """As a program writes it: a formula's result is whatever it is told."""
    with xlsxwriter.Workbook(buffer := io.BytesIO(), options) as book:
        book.set_calc_mode(mode)
        sheet, look = book.add_worksheet(), pattern and book.add_format({"num_format": pattern})
        for line, row in enumerate(rows):
            for place, cell in enumerate(row):
                if str(cell).startswith("="):
                    sheet.write_formula(line, place, cell, look, result)
                else:
                    sheet.write(line, place, cell)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        ("ean;name\n4,00638E+12;Pen\n", {}),
        ("ean,name\n12345678,Ink\n7.61E+11,Pen\n", {}),
        ("ean,name\nA-17,Ink\n4.00638E+12,Pen\n", {}),
        ("ean,name\n4.00638E+12,Pen\n", {"columns": ["ean:text", "name"]}),
        ("ean,name\n4.00638E+12,Pen\n", {"columns": ["ean:integer", "name"]}),
        ([["card", "name"], [4.11111111111111e17, "Ann"]], {}),
        ([["card", "name"], [4.11111111111111e17, "Ann"]], {"text_columns": ["card"]}),
    ],
)
def test_a_number_that_has_lost_digits_is_refused(refusal, content, settings):
    assert "has lost its last digits" in refusal(content, **settings)


@pytest.mark.parametrize("kind", ["text", "real", "numeric(20, 2)", "bigint"])
def test_no_column_of_a_table_takes_a_number_that_has_lost_digits(sql, load, kind):
    sql(f"create table item (ean {kind})")
    with pytest.raises(TableError, match="has lost its last digits"):
        load("ean\n4.00638E+12\n")


def test_a_round_number_is_read_once_its_column_is_said_to_be_decimal(read, refusal):
    content = "what,count\natoms,6.022E+23\n"
    assert "give this one the type decimal" in refusal(content)
    assert read(content, columns=["what", "count:decimal"])[1] == ("atoms", Decimal("6.022E+23"))
    assert read("a,b\n1.2E+03,2.5E-14\n")[1] == (1200, Decimal("2.5E-14"))


@pytest.mark.parametrize("name", ["Date", "due_date", "InvoiceDate", "Buchungsdatum", "paid on", "Date of birth"])
@pytest.mark.parametrize(
    ("cell", "kind", "value"),
    [
        ("46402", "date", date(2027, 1, 15)),
        ("46402,75", "datetime", datetime(2027, 1, 15, 18)),
    ],
)
def test_numbers_in_a_column_named_like_a_date_are_asked_about(read, refusal, name, cell, kind, value):
    content = f"id;{name}\nx;{cell}\n"
    assert f"give this one the type {kind}." in refusal(content)
    assert read(content, columns=["id", f"{name}:{kind}"])[1] == ("x", value)
    assert read(content, columns=["id", f"{name}:decimal"])[1] == ("x", Decimal(cell.replace(",", ".")))


def test_eight_digits_in_a_column_named_like_a_date_are_dates_if_all_of_them_can_be(read):
    assert read("due_date,paid_date,no\n20270115,20270115,20270115\n20271231,0,20270120\n")[1:] == [
        (date(2027, 1, 15), 20270115, 20270115),
        (date(2027, 12, 31), 0, 20270120),
    ]


@pytest.mark.parametrize("name", ["month_to_date", "Costs to date", "PaidToDate", "amount_due"])
def test_a_sum_to_date_is_no_date(read, name):
    assert read(f"a,{name}\nx,44100\n")[1] == ("x", 44100)


def test_other_numbers_are_not_taken_for_dates(read):
    assert read("day,days,visits per day,date_key,amount\n15,46402,46402,20270115,46402\n")[1][0] == 15


def test_day_numbers_count_from_the_year_that_their_workbook_names(read):
    assert read(workbook(["day"], [44940], date_1904=True), columns=["day:date"])[1] == (date(2027, 1, 15),)


@pytest.mark.parametrize("how", [{}, {"result": ""}, {"mode": "manual"}, {"pattern": "yyyy-mm-dd"}], ids=str)
def test_a_formula_that_was_never_calculated_is_refused(read, refusal, how):
    content = workbook(["a", "b"], [0, 5], [3, "=A3*2.5"], **how)
    assert "B3 in line 3 holds a formula that has never been calculated" in refusal(content)
    assert read(content, skip_columns=["b"])[1:] == [(0,), (3,)]
    assert read(content, footer_rows=1)[1:] == [(0, 5)]


def test_a_formula_gives_the_result_that_its_program_stored(read):
    assert read(workbook(["a", "b"], [0, "=A2+7.5"], result=7.5))[1] == (0, Decimal("7.5"))


@pytest.mark.parametrize("error", ["#REF!", "#N/A", "#DIV/0!", "#NAME?"])
@pytest.mark.parametrize("other", ["Ann", 5])
def test_a_workbooks_error_is_refused_in_any_column_that_is_read(read, refusal, error, other):
    content = workbook(["a", "b"], [1, other], [4, "=X1"], result=error)
    assert f'B3 in line 3 holds the error "{error}"' in refusal(content)
    assert read(content, skip_columns=["b"])[1:] == [(1,), (4,)]


@pytest.mark.parametrize("error", ["#REF!", "#NV", "#WERT!", "########"])
def test_an_error_that_was_saved_as_csv_is_no_text_unless_that_is_said(read, refusal, error):
    content = f"a,b\n1,Ann\n4,{error}\n"
    assert ("Widen the column" if "##" in error else "is a spreadsheet's error") in refusal(content)
    assert read(content, columns=["a", "b:text"])[2] == (4, error)
