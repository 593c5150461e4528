from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

SPELLINGS = [
    (1234567, ["1234567", "1.234.567", "1,234,567", "1'234'567", "1\xa0234\xa0567", "１２３４５６７"]),
    (Decimal("-1234.5"), ["-1.234,5", "1234,5-", "(1,234.5)", "−1 234,5", "($1,234.5)", "-$1234.5", "-1,2345E+03"]),
    (Decimal("0.123"), ["0,123", ".123", "+0.123"]),
    (0, ["0"]),
    (Decimal(0), ["$-", "-   €"]),
    (
        Decimal("-7.25"),
        ["-7,25 EUR", "CHF -7.25", "-USD 7.25", "7,25- EUR", "-7.25kr", "-US$7.25", "-₹7.25", "－７．２５"],
    ),
    (Decimal(2400), ["2.400,-", "2.400,-- €", "Fr. 2'400.–", "2400 zł"]),
    (date(2027, 3, 14), ["14.3.2027", "3/14/27", "14/03/2027", "2027/03/14", "14. März 2027", "14-Mar-27"]),
    (date(2027, 3, 14), ["March 14, 2027", "Sunday, March 14, 2027", "Sonntag, 14. März 2027", "14-03-2027"]),
    (date(2027, 3, 14), ["14. 3. 2027", "14th March 2027", "Mar 14th, 2027", "So, 14.03.27", "Sun 14/Mar/2027"]),
    (datetime(2027, 3, 14, 0, 5), ["14.03.2027 00:05", "3/14/2027 12:05 AM", "2027-03-14T00:05:00.000"]),
    (datetime(2027, 3, 14, 13, 5, tzinfo=UTC), ["2027-03-14T13:05Z", "2027-03-14 13:05:00+00"]),
    (time(13, 5), ["13:05", "1:05:00 PM"]),
    (True, ["WAHR", "True"]),
]
CODES = [
    "007",
    "01067",
    "+4940123",
    "040 123 456",
    "12E345",
    "192.168.100.200",
    "1.2.10",
    "9" * 20,
    "N/A",
    "5 kg",
    "NO",
    "RON 95",
    "USD100",
    "12 H",
]


@pytest.mark.parametrize(("value", "text"), [(value, text) for value, texts in SPELLINGS for text in texts])
def test_each_spelling_gives_its_value(read, value, text):
    found = read(f"a;b\nx;{text}\n")[1][1]
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize("code", CODES)
def test_a_code_stays_text_and_so_does_its_column(read, code):
    assert read(f"a;b\nx;{code}\n")[1] == ("x", code)
    if code != "N/A":
        assert read(f"a;b\nx;12\ny;{code}\n")[1:] == [("x", "12"), ("y", code)]


@pytest.mark.parametrize("other", ["$5", "5 CHF"])
def test_amounts_in_several_currencies_are_text_only_if_that_is_said(read, refusal, other):
    content = f"a;b\nx;5 €\ny;{other}\n"
    assert "another currency" in refusal(content)
    assert read(content, text_columns=["b"])[1:] == [("x", "5 €"), ("y", other)]


@pytest.mark.parametrize(
    ("cells", "negative", "values"),
    [
        (["2.400,00 H", "7,25 S", "80 S"], "debit", ["2400", "-7.25", "-80"]),
        (["2,400.00 CR", "7.25DR", "80 Dr"], "credit", ["-2400", "7.25", "80"]),
        (["24.00 CR", "7.25", "80"], "credit", ["-24", "7.25", "80"]),
    ],
)
def test_a_setting_says_whether_debits_or_credits_are_negative(read, refusal, cells, negative, values):
    content = "a;b\n" + "".join(f"x;{cell}\n" for cell in cells)
    assert "Set the setting negative" in refusal(content)
    assert [row[1] for row in read(content, negative=negative)[1:]] == list(map(Decimal, values))
    assert [row[1] for row in read(content, text_columns=["b"])[1:]] == cells


def test_a_plus_is_an_amounts_where_the_column_shows_that_and_is_otherwise_asked_about(read, refusal):
    assert read("a;b\nx;+410\ny;-65\n")[1:] == [("x", 410), ("y", -65)]
    assert read("a;b\nx;+2.400\n", decimal=",")[1] == ("x", 2400)
    assert read("a;Dial code\nx;+41\n")[1] == ("x", "+41")
    assert "may be an amount or a code" in refusal("a;b\nx;+41\n")
    assert read("a;b\nx;+41\n", columns=["a", "b:decimal"])[1] == ("x", 41)
    assert read("a;b\nx;+41\n", text_columns=["b"])[1] == ("x", "+41")


def test_dashes_among_amounts_are_empty_and_among_texts_stay(read):
    assert read("a;b\n-;-\n+;–\n-;2.400,10\n")[1:] == [("-", None), ("+", None), ("-", Decimal("2400.1"))]


def test_in_a_file_with_semicolons_another_columns_point_decides_nothing(read, refusal):
    content = "No;Sum\n2.1;3.400\n2.10;75\n"
    assert "Set the setting decimal" in refusal(content.replace("2.10", "2.11"))
    assert "text_columns" in refusal(content, decimal=",")
    assert read(content, decimal=",", text_columns=["No"])[1:] == [("2.1", 3400), ("2.10", 75)]
    assert read("Fee,Rate\n12.50,1.234\n")[1] == (Decimal("12.5"), Decimal("1.234"))


def test_a_value_that_contradicts_a_setting_is_refused(refusal):
    assert 'the value "1.5" is not a number with the decimal mark ","' in refusal("a\n1.5\n", decimal=",")
