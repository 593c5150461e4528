import subprocess
import sys
from datetime import date
from pathlib import Path

import pytest

from calendars.rules import RuleError, Setting, WorkingCalendar, clean, parse
from tests.calendars.rules.asking import BERLIN, at, make


def test_a_day_off_has_an_english_reason():
    hamburg = WorkingCalendar("de-hh")
    reasons = [hamburg.why_off(date(2027, 3, day)) for day in range(25, 30)]
    assert reasons == ["", "Good Friday", "weekend", "weekend", "Easter Monday"]


def test_the_firms_own_days_come_before_the_countrys():
    firm = WorkingCalendar("DE", closed=frozenset({date(2027, 12, 24)}), open=frozenset({date(2027, 3, 26)}))
    assert firm.why_off(date(2027, 12, 24)) == "closed"
    assert firm.is_working(date(2027, 3, 26))


def test_without_a_country_only_weekends_are_off():
    assert [WorkingCalendar().is_working(date(2027, 1, day)) for day in (1, 2, 3, 4)] == [True, False, False, True]


def test_a_country_has_its_own_weekend_and_its_own_worked_weekend_days():
    assert [WorkingCalendar("IL").is_working(date(2027, 1, day)) for day in (8, 9, 10)] == [False, False, True]
    assert WorkingCalendar("CN").is_working(date(2025, 1, 26))


def test_calendars_that_mean_the_same_are_equal():
    assert len({WorkingCalendar("gb-eng"), WorkingCalendar("GB-ENG")}) == 1


@pytest.mark.parametrize("code", ["XX", "DE-XX", "Hamburg", "utils", "-", "BANK", "NYSE-NY"])
def test_an_unknown_code_is_refused(code):
    with pytest.raises(RuleError) as caught:
        WorkingCalendar(code)
    assert caught.value.field == ("holidays",)


def test_importing_the_rules_loads_neither_holidays_nor_django():
    code = "import sys, calendars.rules; print(sorted({'holidays', 'django'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[3], text=True) == "[]\n"


def test_days_that_are_off_by_custom_count():
    assert [WorkingCalendar("SE").why_off(date(2029, *day)) for day in ((6, 22), (12, 24), (12, 28), (12, 31))] == [
        "Midsummer Eve",
        "Christmas Eve",
        "",
        "New Year's Eve",
    ]
    last = make({"monthly": {"workday": -1}, "holidays": "SE"})
    assert next(last.dates(date(2029, 12, 1))) == date(2029, 12, 28)


@pytest.mark.parametrize(
    ("code", "closed", "trading"),
    [
        ("nyse", date(2029, 3, 30), date(2029, 10, 8)),
        ("ECB", date(2029, 5, 1), date(2029, 10, 3)),
        ("XLON", date(2029, 8, 27), date(2029, 8, 6)),
        ("B3", date(2029, 2, 13), date(2029, 7, 4)),
    ],
)
def test_a_market_has_its_own_days_off(code, closed, trading):
    rule = make({"daily": {}, "holidays": code, "on_holiday": "skip"})
    assert (list(rule.dates(closed, closed)), list(rule.dates(trading, trading))) == ([], [trading])


@pytest.mark.parametrize("code", ["GB", "uk", "CH", "DE", "DEU", "CA", "AU", "ES", "IT", "NZ"])
def test_a_country_whose_regions_differ_asks_for_one(code):
    with pytest.raises(RuleError, match=f"Name the region: {code.upper()}-.* write {code.upper()}-nationwide") as error:
        make({"monthly": {"workday": 1}, "holidays": code})
    assert error.value.field == ("holidays",)


@pytest.mark.parametrize("code", ["US", "USA", "IN", "FR", "AT", "FI", "NL", "JP", "ENX"])
def test_a_country_with_a_calendar_of_its_own_needs_no_region(code):
    assert clean({"monthly": {"workday": 1}, "holidays": code}, BERLIN)["holidays"] == code


def test_the_nationwide_days_can_be_asked_for():
    assert clean({"daily": {}, "holidays": "gb-NATIONWIDE"}, BERLIN)["holidays"] == "GB-nationwide"
    easter_monday = date(2029, 4, 2)
    assert [WorkingCalendar(code).is_working(easter_monday) for code in ("GB-nationwide", "GB-WLS")] == [True, False]


def test_a_stored_country_with_no_region_still_fires_and_may_be_saved_unchanged():
    stored = {"monthly": {"workday": 1}, "holidays": "CA"}
    assert next(parse(stored, BERLIN).dates(date(2029, 1, 1))) == date(2029, 1, 2)
    assert clean({"monthly": {"workday": "1"}, "holidays": "ca"}, BERLIN, accepted=[stored]) == stored
    assert clean({"monthly": {"workday": 1}}, Setting(BERLIN.zone, "CA")) == {"monthly": {"workday": 1}}


@pytest.mark.parametrize(
    ("code", "known", "unknown"),
    [("IN-MH", 2001, 2000), ("SE", 2100, 2101), ("XETR", 2016, 2015), ("MU", 2030, 2090), ("NZ-AUK", 2050, 2090)],
)
def test_a_year_that_the_package_cannot_answer_is_in_doubt(code, known, unknown):
    calendar = WorkingCalendar(code)
    assert calendar.doubt(known) == ""
    assert calendar.doubt(unknown) == f"the holidays of {code} in {unknown} are not all known"


@pytest.mark.parametrize("code", ["", "US", "DE-BY", "GB-SCT", "IL", "SA", "CN", "NYSE", "XHKG", "XKRX"])
def test_a_calendar_that_can_be_worked_out_is_never_in_doubt(code):
    assert not any(map(WorkingCalendar(code).doubt, range(2027, 2060)))


def test_only_a_slot_that_depends_on_unknown_holidays_is_noted():
    def notes(**more):
        rule = make({"monthly": {"day": 15, "at": "06:00"}, "holidays": "SE", **more})
        return [slot.note for slot in rule.upcoming(at("2100-12-01T00:00Z"), 3)][::2]

    assert notes(on_holiday="previous") == ["", "the holidays of SE in 2101 are not all known"]
    assert notes() == ["", ""]
