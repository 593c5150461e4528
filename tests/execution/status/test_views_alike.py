"""Where Home or pre-flight could answer by themselves, they say what the forecast and the repair say."""

from datetime import date

import pytest

from execution.models import Night, Pause, State
from execution.status import repair
from execution.status.morning import present
from execution.status.morning.report import MorningReport
from execution.status.pending import Pending
from execution.status.plan.plan import Plan
from execution.status.plan.scope import PlanScope
from execution.status.preflight.night import check
from tests.desk import OPERATOR, at, entry

NIGHTLY, MONDAY, WINDOW = {"daily": {}}, date(2027, 1, 4), {"night_window": "22:00-06:00"}
LACKS_ITS_FOLDER = [{"name": "Post", "action": "command", "with": {"run": "true", "cwd": "absent"}}]


@pytest.fixture(autouse=True)
def cron(desk):
    desk.had_night_runs("")


def said(findings):
    return {finding.failure.cause: [place.entry for place in finding.places] for finding in findings}


def foreseen():
    pending = Pending()
    return [(item.entry, item.date, item.forecast.state) for item in pending.foreseen(pending.items)]


def next_night_run():
    return [each.at for each in present.coming(MorningReport.of(OPERATOR).night) if each.name == "Night run"]


@pytest.mark.parametrize(
    ("since", "held"), [("04 20:00", ["post", "bill"]), ("04 22:00:30", ["bill"]), ("04 23:00", None)]
)
def test_preflight_names_what_a_planned_pause_with_no_end_will_hold(desk, since, held):
    desk.apply(entry("post", NIGHTLY, sequence=1), entry("bill", NIGHTLY, sequence=2))
    Pause.objects.create(by="ops", since=at(f"2027-01-{since}"), is_planned=True)
    assert said(check().findings) == ({"All work is paused, by ops.": held} if held else {})


def test_a_slot_that_the_next_night_takes_in_time_is_pending(desk):
    desk.apply(entry("post", {"weekly": {"weekdays": ["mon"]}}, start_within="23h"))
    desk.go_to("2027-01-05 12:00")
    assert (foreseen(), check().runs) == ([("post", MONDAY, State.SUCCEEDED)], 1)
    desk.go_to("2027-01-05 22:00")
    desk.night()
    assert desk.log("post") == [("01-04", State.SUCCEEDED)]


def test_every_view_knows_that_cron_has_not_come(desk):
    desk.apply(entry("post", NIGHTLY, on_missed="skip"), site=WINDOW)
    desk.go_to("2027-01-04 22:30")
    assert (check().findings, next_night_run()) == ([], [at("2027-01-04 22:30")])
    desk.go_to("2027-01-05 03:00")
    assert foreseen()[0] == ("post", MONDAY, State.MISSED)
    assert MorningReport.of(OPERATOR).verdict == "The night run has not begun."
    assert next_night_run() == [at("2027-01-05 22:00")]
    assert said(check().findings) == {"Its night run has not begun, and usually does at 22:00.": ["post"]}


def test_after_the_night_run_only_what_was_saved_since_is_checked(desk):
    post = entry("post", NIGHTLY, steps=LACKS_ITS_FOLDER)
    desk.apply(post)
    desk.go_to("2027-01-04 22:00")
    desk.night()
    desk.go_to("2027-01-04 22:30")
    desk.apply(post, entry("bill", NIGHTLY))
    found = check()
    assert (found.runs, found.findings) == (1, [])
    assert said(found.doubts) == {"It was saved after its night run had begun.": ["bill"]}
    assert MorningReport.of(OPERATOR).verdict == "Everything succeeded."
    assert next_night_run() == [at("2027-01-05 22:00")]


def test_during_the_night_run_what_has_not_begun_is_checked(desk):
    desk.apply(*(entry(code, NIGHTLY, sequence=rank, steps=LACKS_ITS_FOLDER) for rank, code in enumerate("ab")))
    desk.go_to("2027-01-04 22:00")
    desk.outcomes["a"] = State.RUNNING
    desk.night()
    found = check()
    assert (found.runs, list(said([*found.findings, *found.doubts]).values())) == (1, [["b"]])


def test_preflight_finds_a_failure_steps_call_that_has_nothing_for_its_company(desk):
    call = [{"name": "Undo", "action": "entry", "with": {"code": "undo"}}]
    desk.apply(
        entry("post", NIGHTLY, companies=["DE01"], failure_steps=call),
        entry("undo", companies=["AT01"]),
        companies=[{"code": "DE01"}, {"code": "AT01"}],
    )
    assert said(check().findings) == {"It calls undo, which cannot run.": ["post"]}


@pytest.mark.parametrize("more", [[], [{"every": "1000h"}]])
def test_a_failure_that_a_repair_would_run_stays_in_the_report(desk, more):
    desk.apply(entry("post", {"daily": {"at": "23:30"}}, *more), site=WINDOW)
    desk.work(engine := desk.engine())
    for when, state in (("04 23:30", State.FAILED), ("05 23:30", State.SUCCEEDED), ("06 08:00", State.SUCCEEDED)):
        desk.go_to(f"2027-01-{when}")
        desk.outcomes["post"] = state
        desk.work(engine)
    assert len(repair.plan(MONDAY).reruns) == 1
    assert [(each.day, each.is_open) for each in MorningReport.of(OPERATOR).earlier] == [(MONDAY, True)]


def test_a_blocked_run_stays_under_a_blocker_that_was_renamed_and_failed_again(desk):
    bill = entry("bill", NIGHTLY, needs=["post"], sequence=2)
    desk.apply(entry("post", NIGHTLY, sequence=1), bill)
    desk.outcomes["post"] = State.FAILED
    desk.go_to("2027-01-04 22:00")
    desk.night()
    for name in ("Posting", "Daily posting"):
        desk.apply(entry("post", NIGHTLY, sequence=1, name=name), bill)
        repair.resume(desk.run("post"), OPERATOR, confirmed=True)
        desk.hold(list(Night.objects.filter(ended=None)), desk.engine())
        (problem,) = MorningReport.of(OPERATOR).problems
        assert (problem.runs, problem.blocked) == ([desk.run("post")], [desk.run("bill")])


def test_a_night_that_is_paused_throughout_is_no_overrun(desk):
    desk.apply(entry("post", NIGHTLY), site=WINDOW)
    Pause.objects.create(by="ops", since=at("2027-01-04 18:00"), until=at("2027-01-05 07:00"), is_planned=True)
    (finding,) = check().findings
    assert "ops had paused work" in finding.failure.cause
    assert finding.failure.mend == "If its work is wanted, repair the night after the pause."
    assert [(bar.overrun, bar.will_go_wrong) for bar in Plan(MONDAY, MONDAY, PlanScope()).by_day[MONDAY]] == [(0, True)]


def test_the_plan_draws_nothing_that_a_pause_with_no_end_holds(desk):
    desk.apply(entry("post", NIGHTLY, may_overrun=True), site=WINDOW)
    Pause.objects.create(by="ops", since=at("2027-01-05 18:00"), is_planned=True)
    week = Plan(MONDAY, date(2027, 1, 10), PlanScope())
    assert [(bar.day, bar.overrun) for bar in week.coming] == [(MONDAY, 0)]


def test_the_plan_counts_no_run_for_a_slot_that_was_saved_too_late(desk):
    desk.go_to("2027-01-04 22:00")
    desk.night()
    desk.apply(entry("post", NIGHTLY))
    tuesday = date(2027, 1, 5)
    assert [bar.runs for bar in Plan(tuesday, tuesday, PlanScope()).by_day[tuesday]] == [1]
