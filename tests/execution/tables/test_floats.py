import random
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from execution.tables import as_display, write_table
from execution.tables.floats import without_noise

SPELLINGS = [
    (0.1 + 0.2, "0.3"),
    (-19.99 * 3, "-59.97"),
    (1.1 * 1.1, "1.21"),
    (100.1 - 100, "0.1"),
    (20000.07 - 20000, "0.07"),
    (9876543210.120001, "9876543210.12"),
    (1234567890123.4502, "1234567890123.45"),
    (1 / 3, "0.333333333333333"),
    (1.00000000000001, "1.00000000000001"),
    (98765432109876.55, "98765432109876.55"),
    (1798712345.123456, "1798712345.123456"),
]


@pytest.mark.parametrize(("value", "text"), SPELLINGS)
def test_a_float_loses_its_noise_and_no_real_digit_in_every_format(tmp_path, value, text):
    write_table(tmp_path / "a.csv", "csv", ["a", "b"], [(value, [value])])
    write_table(tmp_path / "a.xlsx", "xlsx", ["a"], [(value,)])
    assert (tmp_path / "a.csv").read_text() == f"a,b\n{text},[{text}]\n"
    assert openpyxl.load_workbook(tmp_path / "a.xlsx").active["A2"].value == float(text)
    assert as_display(value) == text


@pytest.mark.parametrize("value", [2.0**53 - 1, 1e22, 1.7976931348623157e308, 5e-324, 1.602176634e-19, float("inf")])
def test_very_large_and_very_small_floats_stay_as_they_are(value):
    assert without_noise(value) == value


@pytest.mark.parametrize("value", [0.1 + 0.2 - 0.3, 1204.35 - 1000.1 - 204.25, round(-0.001, 2)])
def test_amounts_that_cancel_out_are_zero(value):
    assert repr(value) != "0.0"
    assert as_display(value) == "0"


def test_a_quotient_that_really_is_tiny_is_not_taken_for_zero():
    assert without_noise(1e-12 / 7) == 1.42857142857143e-13


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.integers(-(10**15) + 1, 10**15 - 1), st.integers(-30, 10))
def test_any_number_of_up_to_fifteen_digits_is_shown_as_it_was_entered(digits, exponent):
    entered = Decimal(digits).scaleb(exponent)
    assert Decimal(as_display(float(entered))) == entered


def test_a_running_balance_that_has_gathered_more_than_fifteen_digits_is_shown_in_cents():
    chance, balance, cents, balances = random.Random(1), 0.0, 0, {}
    for _ in range(2000):
        booking = chance.randint(-20_000, 25_000)
        balance, cents = balance + booking / 100, cents + booking
        if len(Decimal(repr(balance)).as_tuple().digits) > 15:
            balances[balance] = Decimal(cents) / 100
    assert len(balances) > 1000
    assert {balance: Decimal(as_display(balance)) for balance in balances} == balances
