import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from execution.tables import CsvOptions, write_table
from execution.tables.values import guard_formula, unguard_formula

HARMLESS = [
    *("-12.30", "-1.234,50", "-1'234.50", "-1\xa0234,50", "-.5", "-1.5e-07", "-12 %", "-", "--", "+", "+/-3"),
    *("+41 44 668 18 00", "+49 (0)30 / 1234-56", "+1.212.555.0100", "-£3.20", "-3,20 €", "-₹1,00,000", "-3.20 CHF"),
    *("-8:15:00", "+02:00", "-1 years -2 mons +3 days 04:05:06", "-infinity"),
]
DANGEROUS = [
    *("=1", "=-1", "@1", "@SUM(A1)", "\t1", "\r1", "+A1", "-A1", "-$A$1", "-1+A1", "-1+total", "-1-E1", "-SUM(1)"),
    *("+cmd|' /C calc'!A0", "-2+3+cmd|' /C calc'!A0", '+HYPERLINK("x")', "-1+NOW()", "-1+NOW ()", "-1 +NOW ()"),
    *("-1NOW()", "-1;=NOW()", "-1,=1", "-1\n=1", "-1\t=1", "-1+СУММ(1)", "-'1'!1:1", "-[1]1"),
]


@pytest.mark.parametrize("text", HARMLESS)
def test_an_amount_telephone_number_or_duration_gets_no_apostrophe(text):
    assert guard_formula(text) == text


@pytest.mark.parametrize("text", DANGEROUS)
def test_a_text_that_could_call_or_read_something_gets_one(text):
    assert guard_formula(text) == "'" + text


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.text("'=+-@\t\r 1.$a("))
def test_reading_takes_off_exactly_the_apostrophe_that_writing_put_on(text):
    assert unguard_formula(guard_formula(text)) == text


def test_a_long_text_is_judged_in_one_pass():
    assert guard_formula("-" + "1e1 a " * 200_000 + "!").startswith("'")


@pytest.mark.parametrize("options", [CsvOptions(), CsvOptions(separator=";", decimal=",", encoding="utf-8-sig")])
def test_text_in_csv_is_read_back_as_it_was(tmp_path, read, options):
    rows = [(text, 1) for text in [*HARMLESS, *(each for each in DANGEROUS if each[0] > " "), "'-12.30", "''+1", "'a"]]
    write_table(tmp_path / "out.csv", "csv", ["-1 text", "n"], rows, options=options)
    assert read(tmp_path / "out.csv") == [("-1 text", "n"), *rows]


def test_a_file_that_has_an_apostrophe_before_every_sign_is_read_without(read):
    content = "phone,balance\r\n'+41 44 668 18 00,'-8:15:00\r\n''-1,'=1\r\n"
    assert read(content)[1:] == [("+41 44 668 18 00", "-8:15:00"), ("'-1", "=1")]
