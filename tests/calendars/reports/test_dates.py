from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calendars.reports import dates


@pytest.mark.parametrize(
    ("typed", "day", "meant"),
    [
        ("Today", "2027-01-04", "2027-01-04"),
        ("that day", "2027-01-04", "2027-01-04"),
        ("yesterday", "2027-01-01", "2026-12-31"),
        ("The day before", "2028-03-01", "2028-02-29"),
        ("first day of last week", "2027-01-04", "2026-12-28"),
        ("first day of last week", "2027-01-10", "2026-12-28"),
        ("last_week_end", "2027-01-04", "2027-01-03"),
        ("start of the previous month", "2027-01-31", "2026-12-01"),
        ("last-day-of-last-month", "2028-03-31", "2028-02-29"),
        ("last day of this month", "2027-12-05", "2027-12-31"),
        ("first day of last quarter", "2027-02-10", "2026-10-01"),
        ("end of last year", "2027-06-01", "2026-12-31"),
        ("30 days ago", "2027-01-31", "2027-01-01"),
        ("today-7", "2027-01-08", "2027-01-01"),
        ("today + 1d", "2027-01-08", "2027-01-09"),
    ],
)
def test_a_relative_date_counts_from_the_runs_date(typed, day, meant):
    assert dates.resolve(dates.spelling(typed), date.fromisoformat(day)).isoformat() == meant


def test_every_offered_date_is_its_own_spelling():
    assert [dates.spelling(each) for each in dates.OFFERED] == dates.OFFERED


def test_a_whole_period_is_refused_with_its_two_ends():
    with pytest.raises(ValueError, match="'first day of last month' or 'last day of last month'"):
        dates.spelling("Last month")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.dates(date(1950, 1, 1), date(2200, 1, 1)), st.sampled_from(["week", "month", "quarter", "year"]))
def test_periods_follow_each_other_without_a_gap(day, unit):
    ended, began, ends = (
        dates.resolve(f"{words} {unit}", day) for words in ("last day of last", "first day of this", "last day of this")
    )
    assert ended + timedelta(1) == began <= day <= ends
