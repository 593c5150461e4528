from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

SPELLINGS = [
    (1234567, ["1234567", "1.234.567", "1,234,567", "1'234'567", "1\xa0234\xa0567", "１２３４５６７"]),
    (Decimal("-1234.5"), ["-1.234,5", "1234,5-", "(1,234.5)", "−1 234,5", "($1,234.5)", "-$1234.5", "-1,2345E+03"]),
    (Decimal("0.123"), ["0,123", ".123", "+0.123"]),
    (0, ["0", "$-", "-   €"]),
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


def test_amounts_in_several_currencies_stay_text(read):
    assert read("a;b\nx;5 €\ny;$5\n")[1:] == [("x", "5 €"), ("y", "$5")]


def test_a_value_that_contradicts_a_setting_is_refused(refusal):
    assert 'the value "1.5" is not a number with the decimal mark ","' in refusal("a\n1.5\n", decimal=",")
