import pytest

from tests.calendars.rules.asking import at, make, slots

SPRING, AUTUMN = "2027-03-28T00:45+01:00", "2027-10-31T01:45+02:00"
START = "2027-01-04 00:30"


@pytest.mark.parametrize(
    ("data", "after", "times"),
    [
        ({"cron": "0,30 2,3 * * *"}, SPRING, ["03:00+02:00", "03:30+02:00", "02:00+02:00"]),
        ({"cron": "30 2,3 * * *"}, AUTUMN, ["02:30+02:00", "03:30+01:00"]),
        ({"hourly": {"minute": 30}}, SPRING, ["01:30+01:00", "03:30+02:00"]),
        ({"hourly": {"minute": 30}}, AUTUMN, ["02:30+02:00", "02:30+01:00", "03:30+01:00"]),
        ({"every": "1h"}, AUTUMN, ["02:00+02:00", "02:00+01:00", "03:00+01:00"]),
        ({"once": "2027-03-28 02:30"}, SPRING, ["03:00+02:00"]),
        ({"once": "2027-10-31 02:30"}, AUTUMN, ["02:30+02:00"]),
        ({"once": "2027-10-31 02:30+01:00"}, AUTUMN, ["02:30+01:00"]),
        ({"rrule": "FREQ=HOURLY", "start": START}, SPRING, ["01:30+01:00", "03:30+02:00"]),
        ({"rrule": "FREQ=HOURLY", "start": START}, AUTUMN, ["02:30+02:00", "02:30+01:00", "03:30+01:00"]),
        ({"rrule": "FREQ=HOURLY;BYHOUR=2", "start": START}, SPRING, ["03:00+02:00", "02:30+02:00"]),
        ({"rrule": "FREQ=HOURLY;INTERVAL=24", "start": "2027-01-04 02:30"}, SPRING, ["03:00+02:00", "02:30+02:00"]),
    ],
)
def test_fixed_times_fire_once_and_others_follow_real_time(data, after, times):
    assert [slot[11:] for slot in slots(data, after, len(times))] == times


def test_a_day_that_never_was_fires_when_the_next_begins():
    after = "2011-12-29T12:00-10:00"
    samoa = {"timezone": "Pacific/Apia"}
    assert slots({"daily": "9:00"} | samoa, after, 2) == ["2011-12-31 00:00+14:00", "2011-12-31 09:00+14:00"]
    assert slots({"daily": "0:00"} | samoa, after, 2) == ["2011-12-31 00:00+14:00", "2012-01-01 00:00+14:00"]


def test_a_slot_pushed_over_midnight_is_counted_once_with_midnights_own():
    rule = make({"cron": "0 0,23 * * *", "timezone": "America/Nuuk"})
    assert rule.count(at("2024-03-30T12:00-02:00"), at("2024-03-31T12:00-01:00")) == 1


@pytest.mark.parametrize(
    ("after", "note"),
    [
        (SPRING, "02:30 does not exist that day: the clocks go forward"),
        (AUTUMN, "02:30 comes twice that day, and this is the first: the clocks go back"),
    ],
)
def test_a_clock_change_is_pointed_out(after, note):
    assert [each.note for each in make({"daily": "2:30"}).upcoming(at(after), 2)] == [note, ""]
