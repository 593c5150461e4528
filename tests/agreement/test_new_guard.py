"""A guard that is listed in one place is known to the engine and to every view."""

from datetime import date

from execution.models import State
from execution.models.causes import Cause, Code
from execution.policy import guards
from execution.policy.verdicts import End
from execution.status import repair
from execution.status.dry_run import dry_run
from execution.status.pending import Pending
from execution.status.plan.plan import Plan
from execution.status.plan.scope import PlanScope
from execution.status.preflight import night as preflight
from execution.status.why.answer import answer
from tests.desk import entry

MONDAY = date(2027, 1, 4)


def check_weekday(run, facts):
    if run.entry_code == "post" and run.date == MONDAY:
        return End(State.BLOCKED, Cause(Code.NOT_VALID, first=date(2027, 1, 5)))
    return None


def test_every_view_knows_a_new_guard(desk, monkeypatch):
    monkeypatch.setattr(guards, "GUARDS", (check_weekday, *guards.GUARDS))
    desk.apply(entry("post", {"daily": {}}))
    pending, (night,) = Pending(), Plan(MONDAY, MONDAY, PlanScope()).by_day[MONDAY]
    sentence = "The entry is only valid from Tue 5 Jan 2027."
    assert pending.foreseen(pending.items)[0].forecast.cause.code == Code.NOT_VALID
    assert dry_run("", None).taken[0].forecast.cause.code == Code.NOT_VALID
    assert answer("post").predictions[0].cause.code == Code.NOT_VALID
    assert preflight.check().findings[0].failure.cause == night.run_group.works[0].why == sentence
    desk.night()
    assert desk.run("post").message == repair.plan(MONDAY).left_out[0].why == sentence
