"""The time plan, the usual lengths and the search for slow runs all know one wait of a run for people."""

from datetime import date

import pytest

from calendars.models import Entry
from execution.models import Run, SignOff, State
from execution.status import lengths
from execution.status.manual_waits import manual_waits
from execution.status.plan.plan import Plan
from execution.status.plan.scope import PlanScope
from tests.desk import entry, manual
from tests.execution.status.morning.test_unusual import give_history
from tests.to_dos import approve, approver, let_steps_ask

HOUR = 3600
DAY = date(2027, 1, 4)


def call(code):
    return {"name": code, "action": "entry", "with": {"code": code}}


@pytest.fixture
def closed(desk):
    """Two companies wait side by side for three hours, and then one entry for two, of which one is after its answer."""
    let_steps_ask(desk)
    desk.apply(
        entry("close", steps=[call("review"), call("release")]),
        entry("review", steps=[manual()], companies="all"),
        entry("release", steps=[manual()]),
        companies=[{"code": "X"}, {"code": "Y"}],
    )
    anna, engine = approver("anna", "X", "Y", is_superuser=True), desk.engine()
    (run,) = desk.start("close")
    desk.work(engine)
    for hours, company in ((2, "X"), (1, "Y")):
        desk.wait(hours=hours)
        approve(anna, company)
        desk.work(engine)
    desk.wait(hours=1)
    approve(anna)
    desk.wait(hours=1)
    desk.work(engine)
    assert desk.run("close").state == State.SUCCEEDED
    return run


def test_waits_side_by_side_count_once_and_those_in_turn_add_up(closed):
    waits = manual_waits(SignOff.objects.all())
    hours = {run.label: round(waits[run.pk].seconds / HOUR) for run in Run.objects.all()}
    assert hours == {"close": 5, "review X": 2, "review Y": 3, "release": 2}
    # People usually take two and a half hours over the review, and one over the release.
    assert lengths.usual().lengths["close"] == pytest.approx(3.5 * HOUR, abs=60)
    plan = Plan(DAY, DAY, PlanScope())
    assert [round(bar.run_group.seconds / HOUR) for bar in plan.ended] == [0] * 4


def test_the_trends_do_not_call_a_run_slow_that_waited_for_people(closed, admin_client):
    give_history("close")
    page = f"/admin/calendars/entry/{Entry.objects.get(code='close').pk}/trends/"
    assert "usually takes" not in admin_client.get(page).text
    SignOff.objects.all().delete()
    assert "usually takes 10min" in admin_client.get(page).text
