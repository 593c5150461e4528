from datetime import date, timedelta

import pytest

from calendars.rules import RuleError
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


@pytest.mark.parametrize("week", [1, 52, 53, -1, -52, -53])
def test_week_numbers_are_those_of_the_iso_calendar(week):
    rule = make({"rrule": f"FREQ=YEARLY;BYWEEKNO={week};BYDAY=MO,SU", "start": "2000-01-01"})
    expected = []
    for year in range(2020, 2049):
        weeks = date(year, 12, 28).isocalendar().week
        if abs(week) <= weeks:
            monday = date.fromisocalendar(year, week if week > 0 else weeks + 1 + week, 1)
            expected += [monday, monday + timedelta(6)]
    assert (
        list(rule.dates(date.fromisocalendar(2020, 1, 1), date.fromisocalendar(2049, 1, 1) - timedelta(1))) == expected
    )


@pytest.mark.parametrize(
    ("parts", "start", "days"),
    [
        ("BYWEEKNO=20", "2024-01-02", ["2024-05-14", "2025-05-13", "2026-05-12"]),
        ("INTERVAL=2;BYWEEKNO=1;BYDAY=MO", "2024-01-01", ["2024-01-01", "2025-12-29", "2028-01-03"]),
        ("INTERVAL=2;BYWEEKNO=1;BYDAY=MO", "2024-12-30", ["2024-12-30", "2027-01-04", "2029-01-01"]),
        ("INTERVAL=2;BYWEEKNO=20;BYDAY=MO", "2027-01-01", ["2027-05-17", "2029-05-14", "2031-05-12"]),
        ("BYWEEKNO=1;BYDAY=MO,FR;BYSETPOS=1", "2024-01-01", ["2024-01-01", "2024-12-30", "2025-12-29"]),
        ("BYWEEKNO=1;WKST=SU;BYDAY=SU", "2025-06-01", ["2026-01-04", "2027-01-03", "2028-01-02"]),
    ],
)
def test_a_numbered_week_belongs_wholly_to_its_year_and_has_the_starts_weekday_by_default(parts, start, days):
    assert [slot[:10] for slot in all_slots(f"FREQ=YEARLY;{parts};COUNT=3", f"{start} 09:00")] == days


@pytest.mark.parametrize("parameters", ['TZID="Asia/Tokyo"', "TZID=Asia/Tokyo;VALUE=DATE-TIME"])
def test_a_pasted_start_may_have_its_parameters_quoted_and_in_any_order(parameters):
    rule = {"rrule": f"DTSTART;{parameters}:20270104T090000\r\nRRULE:FREQ=DA\r\n ILY"}
    assert slots(rule, "2020-01-01T00:00Z", 1) == ["2027-01-04 09:00+09:00"]


def test_a_pasted_exception_date_is_refused_by_name():
    with pytest.raises(RuleError, match="EXDATE"):
        all_slots("FREQ=DAILY\nEXDATE:20270105T090000", "2027-01-04 09:00")


def test_a_bare_start_date_makes_a_night_rule():
    rule = make({"rrule": "FREQ=WEEKLY;INTERVAL=2;UNTIL=20270131T235959Z", "start": "2027-01-04"})
    assert rule.at_night
    assert list(rule.dates(date(2026, 1, 1))) == [date(2027, 1, 4), date(2027, 1, 18)]


def test_the_rarest_date_is_found():
    rule = make({"rrule": "FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=29;BYDAY=MO", "start": "2072-03-01"})
    assert next(rule.dates(date(2027, 1, 1))) == date(2112, 2, 29)
