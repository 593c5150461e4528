"""Past the runs that it forecasts, the plan shows what is due. Those must be the slots that the forecast would play."""

import random
from collections import Counter
from datetime import timedelta
from unittest.mock import patch

import pytest

from execution import clock
from execution.policy.timing import DAY
from execution.status.plan import plan
from execution.status.plan.scope import PlanScope
from tests.agreement.calendars import random_calendar
from tests.agreement.firm import Firm
from tests.agreement.test_agreement import COUNT, FIRST, MONDAY
from tests.desk import at

RARE = {"cron has come before its entries were saved": 35, "a slot that is made up just after midnight": 72}


@pytest.mark.parametrize("number", sorted({*range(FIRST, FIRST + COUNT // 10), *RARE.values()}))
def test_the_outline_has_each_slot_of_the_forecast_once(desk, number):
    chance = random.Random(number)
    calendar = next(filter(has_only_commands, iter(lambda: random_calendar(chance), None)))
    desk.go_to("2027-01-04 12:00")
    firm = Firm(desk, calendar)
    firm.remember_night_runs(MONDAY - DAY)
    desk.wait(days=chance.choice([0, 0, 1, 2]))
    firm.start_engine()
    today = desk.today()
    firm.live_until(at(f"{today} 12:00") + timedelta(minutes=chance.choice([0, 150, 631, 740])))
    whole = plan.Plan(today, today + 8 * DAY, PlanScope(), in_full=True)
    due, to_run = slots(whole, today + 4 * DAY), slots(whole, today + 4 * DAY, ends_as="")
    for most in (0, chance.randint(15, 40)):
        with patch.object(plan, "MOST_PLAYED", most):
            outlined = slots(plan.Plan(today, today + 8 * DAY, PlanScope()), today + 4 * DAY)
        # With no engine, timed slots are due and yet get no run of their own.
        surplus = [key for key in outlined - due if calendar.has_engine or "T" not in key[2]]
        assert (list(to_run - outlined), surplus) == ([], []), f"After {most} runs, at {clock.now()}:\n{calendar}"


def has_only_commands(calendar):
    """The outline takes calls and waits to be part of their run's length."""
    return all(step["action"] == "command" for entry in calendar.file["entries"] for step in entry["steps"])


def slots(its, before, ends_as=None):
    return Counter(
        (work.entry, company, slot)
        for bar in its.coming
        for part in bar.parts()
        for work in part.run_group.works
        for company in work.companies
        if ends_as in (None, work.ends_as) and (slot := work.slot or part.key)[:10] < str(before)
        if work.slot or not part.state
    )
