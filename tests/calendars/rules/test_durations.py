from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calendars.rules import format_duration, parse_duration


@pytest.mark.parametrize(
    ("text", "seconds", "short"),
    [
        ("90s", 90, "1m30s"),
        ("5min", 300, "5min"),
        ("1h30m", 5400, "1h30m"),
        (" 2 Days ", 172800, "2d"),
        ("1.5h", 5400, "1h30m"),
        ("1 hour, 5 minutes", 3900, "1h5m"),
        ("250ms", 0.25, "250ms"),
        ("0s", 0, "0s"),
    ],
)
def test_a_duration_is_read_as_typed_and_written_short(text, seconds, short):
    assert parse_duration(text) == timedelta(seconds=seconds)
    assert format_duration(parse_duration(text)) == short


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("10", "needs a unit"),
        (10, "needs a unit"),
        ("0:05", "needs a unit"),
        ("-5min", "negative"),
        ("1 month", "no fixed length"),
        ("99999d", "limit"),
        *((text, "a number with a unit") for text in ("inf", "nan", "1e3", "1..5s", "", None, [], "9" * 99 + "s")),
    ],
)
def test_what_is_no_duration_is_refused_with_the_reason(text, reason):
    with pytest.raises(ValueError, match=reason):
        parse_duration(text)


@settings(derandomize=True, database=None)
@given(st.integers(0, 3660 * 86_400_000))
def test_the_short_form_reads_back(milliseconds):
    duration = timedelta(milliseconds=milliseconds)
    assert parse_duration(format_duration(duration)) == duration
