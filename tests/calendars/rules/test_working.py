import subprocess
import sys
from datetime import date
from pathlib import Path

import pytest

from calendars.rules import RuleError, WorkingCalendar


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


@pytest.mark.parametrize("code", ["XX", "DE-XX", "Hamburg", "utils", "-"])
def test_an_unknown_code_is_refused(code):
    with pytest.raises(RuleError) as caught:
        WorkingCalendar(code)
    assert caught.value.field == ("holidays",)


def test_importing_the_rules_loads_neither_holidays_nor_django():
    code = "import sys, calendars.rules; print(sorted({'holidays', 'django'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[3], text=True) == "[]\n"
