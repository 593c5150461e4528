from datetime import date

import pytest

from tests.calendars.rules.asking import make, slots


def all_slots(text, start):
    return slots({"rrule": text, "start": start}, "2020-01-01T00:00Z", 100)


@pytest.mark.parametrize(
    ("until", "count"),
    [("20270106", 3), ("2027-01-06", 3), ("20270106T090000", 3), ("20270106T085959", 2), ("20270106T080000Z", 3)],
)
def test_until_is_a_date_a_local_time_or_a_time_in_utc(until, count):
    assert len(all_slots(f"FREQ=DAILY;UNTIL={until}", "2027-01-04 09:00")) == count


def test_an_until_in_the_second_pass_of_a_fold_takes_in_the_whole_first():
    assert all_slots("FREQ=DAILY;UNTIL=20271031T011000Z", "2027-10-30 02:30")[-1] == "2027-10-31 02:30+02:00"


def test_count_is_the_number_of_slots_across_a_clock_change_too():
    assert all_slots("FREQ=HOURLY;COUNT=3", "2027-10-31 01:30")[-1] == "2027-10-31 02:30+01:00"
    assert all_slots("FREQ=HOURLY;COUNT=3", "2027-03-28 01:30")[-1] == "2027-03-28 04:30+02:00"


def test_plain_and_numbered_weekdays_add_up():
    days = [slot[8:10] for slot in all_slots("FREQ=MONTHLY;BYDAY=MO,1FR;COUNT=3", "2027-01-01 09:00")]
    assert days == ["01", "04", "11"]


def test_bysetpos_counts_in_the_whole_first_week():
    assert all_slots("FREQ=WEEKLY;BYDAY=MO,WE,FR;BYSETPOS=2;COUNT=1", "2027-01-06 09:00") == ["2027-01-06 09:00+01:00"]


def test_a_bare_start_date_makes_a_night_rule():
    rule = make({"rrule": "FREQ=WEEKLY;INTERVAL=2;UNTIL=20270131T235959Z", "start": "2027-01-04"})
    assert rule.at_night
    assert list(rule.dates(date(2026, 1, 1))) == [date(2027, 1, 4), date(2027, 1, 18)]


def test_the_rarest_date_is_found():
    rule = make({"rrule": "FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=29;BYDAY=MO", "start": "2072-03-01"})
    assert next(rule.dates(date(2027, 1, 1))) == date(2112, 2, 29)
