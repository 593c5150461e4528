import json
from datetime import UTC, date, datetime, time, timedelta
from time import process_time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calendars.rules import RuleError, Setting, WorkingCalendar, clean, parse
from calendars.rules.canonical import KEYS
from tests.calendars.rules.asking import BERLIN, at

START = "2027-01-04T09:00:00"
WORKWEEK = ["mon", "tue", "wed", "thu", "fri"]


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ({"daily": None}, {"daily": {}}),
        ({"Daily": {"AT": "6:00"}, "timezone": None, "valid_to": ""}, {"daily": {"at": "06:00"}}),
        ({"daily": "12:30 am"}, {"daily": {"at": "00:30"}}),
        ({"daily": {"at": time(6, 0, 5)}}, {"daily": {"at": "06:00:05"}}),
        ({"daily": {"weekdays": "Mon - Fri"}}, {"daily": {"weekdays": WORKWEEK}}),
        ({"weekly": {"weekdays": "Thursday, tue"}}, {"weekly": {"weekdays": ["tue", "thu"]}}),
        ({"weekly": {"weekdays": ["SAT-mon", "sundays"]}}, {"weekly": {"weekdays": ["mon", "sat", "sun"]}}),
        ({"monthly": {"day": "31", "at": "00:30:00"}}, {"monthly": {"at": "00:30", "day": 31}}),
        ({"monthly": {"workday": "last"}}, {"monthly": {"workday": -1}}),
        ({"hourly": {"minute": "05"}}, {"hourly": {"minute": 5}}),
        ({"once": "2027-01-05 9:00"}, {"once": {"at": "2027-01-05T09:00:00"}}),
        ({"once": {"at": date(2027, 1, 5)}}, {"once": {"at": "2027-01-05"}}),
        ({"once": datetime(2027, 1, 5, 9, 0, 0, 250000, UTC)}, {"once": {"at": "2027-01-05T09:00:00.250+00:00"}}),
        ({"every": "60 Minutes", "start": "5.1.2027"}, {"every": "1h", "start": "2027-01-05T00:00:00"}),
        ({"every": timedelta(minutes=5)}, {"every": "5min"}),
        ({"cron": " 0  6\t* * mon-sun"}, {"cron": "0 6 * * mon-sun"}),
        ({"cron": "@Daily"}, {"cron": "@daily"}),
        ({"cron": "@reboot"}, {"startup": {}}),
        ({"rrule": "rrule:freq=daily;", "start": "2027-01-04"}, {"rrule": "FREQ=DAILY", "start": "2027-01-04"}),
        ({"rrule": "FREQ=HOURLY", "start": "2027-01-04"}, {"rrule": "FREQ=HOURLY", "start": "2027-01-04T00:00:00"}),
        (
            {"rrule": "DTSTART;TZID=Asia/Tokyo:20270104T090000\nRRULE:FREQ=DAILY"},
            {"rrule": "FREQ=DAILY", "start": START, "timezone": "Asia/Tokyo"},
        ),
        (
            {"daily": {}, "timezone": "america/new york", "holidays": "us", "on_holiday": "Next"},
            {"daily": {}, "timezone": "America/New_York", "holidays": "US", "on_holiday": "next"},
        ),
        ({"daily": {}, "on_holiday": "keep", "valid_to": "9999-12-31"}, {"daily": {}, "valid_to": "9999-12-31"}),
        ({"daily": {}, "valid_to": "1999/1/2"}, {"daily": {}, "valid_to": "1999-01-02"}),
    ],
)
def test_a_rule_as_typed_is_stored_in_one_form(typed, stored):
    assert clean(typed, BERLIN) == stored
    assert clean(json.loads(json.dumps(stored)), BERLIN) == stored


@pytest.mark.parametrize(
    ("data", "field", "reason"),
    [
        ("daily", (), "must be a mapping"),
        ({}, (), "needs one of the kinds"),
        ({"daily": {}, "hourly": {}}, (), "one kind"),
        ({"daily": {}, "zone": "UTC"}, ("zone",), "no key"),
        ({"daily": {"time": "06:00"}}, ("daily", "time"), "no key"),
        ({"daily": {"at": "24:00"}}, ("daily", "at"), "time of day"),
        ({"daily": {"at": 1350}}, ("daily", "at"), "time of day"),
        ({"daily": {}, "start": START}, ("start",), "valid_from"),
        ({"daily": {}, "timezone": "../../etc/passwd"}, ("timezone",), "no time zone"),
        ({"daily": {}, "valid_from": "01/02/2027"}, ("valid_from",), "2027-01-05"),
        ({"daily": {}, "on_holiday": "later"}, ("on_holiday",), "next or previous"),
        ({"weekly": {"at": "06:00"}}, ("weekly", "weekdays"), "needs"),
        ({"weekly": {"weekdays": [1]}}, ("weekly", "weekdays"), "English weekdays"),
        ({"monthly": {"day": 1, "workday": 1}}, ("monthly", "day"), "either"),
        ({"monthly": {"day": True}}, ("monthly", "day"), "number"),
        ({"hourly": {"minute": 60}}, ("hourly", "minute"), "0 to 59"),
        ({"once": "2027-01-05 10.30"}, ("once", "at"), "date that exists"),
        ({"every": "500ms"}, ("every",), "1s at least"),
        ({"cron": "0 0 12 * * *"}, ("cron",), "five fields"),
        ({"cron": "0 12 31 4 *"}, ("cron",), "no day 31 in month 4"),
        ({"rrule": "FREQ=DAILY"}, ("start",), "needs"),
        ({"rrule": "FREQ=DAILY;INTERVAL=0", "start": START}, ("rrule",), "INTERVAL"),
        ({"rrule": "FREQ=DAILY;COUNT=10001", "start": START}, ("rrule",), "10000"),
        ({"rrule": "FREQ=DAILY;BYSETPOS=1", "start": START}, ("rrule",), "another BY part"),
        ({"rrule": "FREQ=YEARLY;BYEASTER=0", "start": START}, ("rrule",), "no part"),
        ({"rrule": "FREQ=DAILY;FREQ=DAILY", "start": START}, ("rrule",), "only once"),
        ({"startup": {}, "on_holiday": "next"}, ("on_holiday",), "no date"),
    ],
)
@pytest.mark.parametrize("read", [clean, parse])
def test_a_malformed_rule_is_refused_at_its_key(read, data, field, reason):
    with pytest.raises(RuleError, match=reason) as caught:
        read(data, BERLIN)
    assert caught.value.field == field
    assert str(caught.value).endswith(".")


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        ({"cron": "0 0 */31 2 1#2"}, "no date and time fits"),
        ({"weekly": {"weekdays": []}}, "no weekday"),
        ({"weekly": {"weekdays": "sun"}, "on_holiday": "skip"}, "days off"),
        ({"monthly": {"workday": 24}}, "no month has 24 working days"),
        ({"monthly": {"day": 15}, "valid_from": "2028-01-01", "valid_to": "2028-01-03"}, "validity"),
        ({"once": "2027-01-05 10:00", "valid_from": "2028-01-01"}, "validity"),
        ({"daily": {}, "valid_from": "2028-01-02", "valid_to": "2028-01-01"}, "before"),
        ({"rrule": "FREQ=SECONDLY;BYMONTH=2;BYMONTHDAY=30", "start": START}, "no date and time fits"),
        ({"rrule": "FREQ=SECONDLY;INTERVAL=2;BYSECOND=1;COUNT=3", "start": START}, "no date and time fits"),
        ({"rrule": "FREQ=DAILY;INTERVAL=7;BYDAY=TU", "start": START}, "no date and time fits"),
        ({"rrule": "FREQ=WEEKLY;BYDAY=MO,TU;BYSETPOS=3", "start": START}, "no date and time fits"),
        ({"rrule": "FREQ=MONTHLY;BYDAY=6MO", "start": START}, "no date and time fits"),
        ({"rrule": "FREQ=DAILY;UNTIL=20200101", "start": START}, "to its end"),
    ],
)
def test_a_rule_that_can_never_fire_is_refused_within_a_second(data, reason):
    began = process_time()
    with pytest.raises(RuleError, match=f"can never fire.*{reason}"):
        clean(data, BERLIN)
    assert process_time() - began < 1


@pytest.mark.parametrize("data", [{"monthly": {"workday": 1}}, {"daily": {}, "on_holiday": "skip"}])
def test_working_days_need_a_calendar(data):
    with pytest.raises(RuleError, match="needs a working calendar"):
        clean(data, Setting(BERLIN.zone))


def test_the_firms_calendar_is_found_before_a_country():
    setting = Setting(BERLIN.zone, calendars={"us": WorkingCalendar(open=frozenset({date(2027, 1, 2)}))})
    stored = clean({"weekly": {"weekdays": "sat"}, "holidays": "US", "on_holiday": "skip"}, setting)
    assert stored["holidays"] == "us"
    assert list(parse(stored, setting).dates(date(2026, 1, 1))) == [date(2027, 1, 2)]


SCALARS = st.sampled_from(
    [
        *(
            None,
            True,
            0,
            -1,
            31,
            1e999,
            "",
            "x",
            "\0",
            "²",
            "6:00",
            "5min",
            "mon",
            "skip",
            "previous",
            "DE",
            "UTC",
            START,
        ),
        *("1900-01-01", "9998-12-31T23:59:59-23:00", "1900-01-01T00:00+23:00", "* * * * *", "FREQ=DAILY", date.max),
    ]
)
INNER = st.dictionaries(st.sampled_from(["at", "weekdays", "day", "workday", "minute", 1]), SCALARS, max_size=2)


@settings(derandomize=True, database=None, max_examples=500, deadline=None)
@given(st.dictionaries(st.sampled_from(list(KEYS)), SCALARS | INNER | st.lists(SCALARS), min_size=1, max_size=3))
def test_junk_is_refused_or_works_and_never_crashes(data):
    try:
        rule = parse(clean(data, BERLIN), BERLIN)
    except RuleError:
        return
    assert rule.sentence()
    assert len(rule.upcoming(at("2027-01-01T00:00Z"), 2)) <= 2
