from datetime import date

import pytest
from django.contrib.auth.models import User

from execution.engine.sniffer import Sniffer
from execution.models import Run, State, StepLog
from execution.models.causes import Cause, Code
from execution.models.messages import Message
from execution.policy.nights import went_badly
from execution.policy.sentences import as_columns
from execution.runs import transitions
from execution.status import repair
from execution.status.morning import letter
from execution.status.morning.figures import LABELS, runs_behind
from execution.status.morning.report import MorningReport
from schedcal.metrics import MetricsCollector
from tests.desk import OPERATOR, entry

NIGHTLY = {"daily": {}}
WINDOW = {"night_window": "22:00-05:00"}
MONDAY = date(2027, 1, 4)


def report(day=None):
    found = MorningReport.of(OPERATOR, day)
    for key in set(LABELS) - {"repaired", "warned"}:
        slots = len(found.night.untaken) if key in ("due", "to-run") else 0
        figure = found.figures.due if key == "due" else found.figures.counts[key]
        assert runs_behind(found.night, key).count() + slots == figure, key
    return found


def fail(desk, **errors):
    """A night in which a step fails with these words. `a_X` stands for the entry `a` and the company `X`."""
    errors = {name.replace("_", " "): error for name, error in errors.items()}
    desk.outcomes = dict.fromkeys(errors, State.FAILED)
    desk.night()
    for run in Run.objects.filter(state=State.FAILED):
        cause = Cause(Code.STEP_FAILED, step="Shell", error=errors[run.label])
        Run.objects.filter(pk=run.pk).update(**as_columns(cause))
    desk.outcomes = {}


def test_the_figures_add_up_before_during_and_after_a_night(desk):
    entries = [entry("a", NIGHTLY, sequence=1), entry("b", NIGHTLY, sequence=2, companies="all")]
    desk.apply(*entries, entry("weekly", {"weekly": {"weekdays": ["sun"]}}), companies=[{"code": "X"}, {"code": "Y"}])
    assert (str(report().figures), report().verdict) == (
        "3 due = 0 succeeded + 3 still to run",
        "The night run has not begun yet.",
    )
    desk.outcomes = {"a": State.RUNNING, "b Y": State.FAILED}
    _, engine = desk.night()
    assert str(report().figures) == "3 due = 0 succeeded + 1 running + 2 still to run"
    desk.finish("a")
    desk.work(engine)
    assert str(report().figures) == "3 due = 2 succeeded + 1 failed + 0 still to run"


def test_a_night_run_that_never_took_place_is_said_so_even_after_the_next_made_up_for_it(desk):
    desk.apply(entry("a", NIGHTLY), entry("b", NIGHTLY, on_missed="all"), site=WINDOW)
    desk.go_to("2027-01-05 07:00")
    assert letter.subject(report()) == "Night of Mon 4 Jan 2027: The night run never took place"
    assert str(report().figures) == "2 due = 0 succeeded + 2 still to run"
    desk.go_to("2027-01-05 22:00")
    desk.night()
    assert report(MONDAY).verdict == "The night run never took place."
    assert str(report(MONDAY).figures) == "2 due = 1 succeeded + 1 missed + 0 still to run"


def test_the_category_that_no_night_run_took_is_named(desk):
    categories = [{"code": "A"}, {"code": "B"}]
    desk.apply(entry("a", NIGHTLY, category="A"), entry("b", NIGHTLY, category="B"), categories=categories, site=WINDOW)
    desk.go_to("2027-01-04 22:00")
    desk.night("A")
    assert not report().absences
    desk.go_to("2027-01-05 07:00")
    assert report().verdict == "The night run for category B never took place."


def test_with_no_window_a_night_run_is_missing_an_hour_after_its_usual_time(desk):
    desk.go_to("2027-01-04 02:00")
    desk.apply(entry("a", NIGHTLY))
    desk.night()
    desk.go_to("2027-01-05 02:30")
    assert (report().night.day, report().verdict) == (MONDAY, "Everything succeeded.")
    desk.go_to("2027-01-05 07:00")
    assert letter.subject(report()) == "Night of Tue 5 Jan 2027: The night run never took place"


def test_a_night_that_was_run_later_has_no_slot_left(desk):
    desk.apply(entry("a", NIGHTLY), site=WINDOW)
    desk.go_to("2027-01-06 07:00")
    desk.night(date=date(2027, 1, 5))
    assert str(report().figures) == "1 due = 1 succeeded + 0 still to run"
    assert str(report(MONDAY).figures) == "1 due = 0 succeeded + 1 still to run"


def test_one_entrys_companies_with_one_error_stand_together_with_all_that_they_blocked(desk):
    desk.apply(
        entry("a", NIGHTLY, sequence=1, companies="all"),
        entry("d", NIGHTLY, sequence=2, needs=["a"], companies=["X"]),
        entry("e", NIGHTLY, sequence=3, needs=["d"], companies=["X"]),
        companies=[{"code": code} for code in "XYZ"],
    )
    fail(desk, a_X="rates-X.csv is gone.", a_Y="rates-Y.csv is gone.", a_Z="No disk.")
    first, second = report().problems
    assert (first.title, [run.name for run in first.blocked]) == ("a failed (2 runs)", ["d", "e"])
    assert (second.title, second.blocked) == ("a · Z failed", [])
    assert first.cause == Cause(Code.STEP_FAILED, step="Shell", error="rates-X.csv is gone.")
    assert "It blocked 2 runs: d · X, e · X" in letter.body(report())


def test_different_errors_and_different_entries_are_separate_problems(desk):
    companies = [{"code": "X"}, {"code": "Y"}]
    desk.apply(entry("a", NIGHTLY, companies="all"), entry("b", NIGHTLY), entry("c", NIGHTLY), companies=companies)
    status = "The command ended with exit status 1."
    fail(desk, a_X="Error 1045 from 10.0.0.5", a_Y="Error 1146 from 10.0.0.9", b=status, c=status)
    titles = ["a · X failed", "a · Y failed", "b failed", "c failed"]
    assert [problem.title for problem in report().problems] == titles
    assert all(text in letter.body(report()) for text in ("Error 1045", "Error 1146"))
    Run.objects.update(cause_code="", cause_details=None)
    assert [(problem.title, problem.cause) for problem in report().problems] == [(title, None) for title in titles]


def test_what_the_closing_window_cut_off_is_one_problem(desk):
    desk.apply(entry("slow", NIGHTLY, sequence=1), entry("a", NIGHTLY), entry("b", NIGHTLY), site=WINDOW)
    desk.go_to("2027-01-04 22:00")
    desk.outcomes = {"slow": State.RUNNING}
    _, engine = desk.night()
    desk.go_to("2027-01-05 07:00")
    desk.finish("slow")
    desk.work(engine)
    assert [problem.title for problem in report().problems] == ["2 runs were missed, all for one reason"]


def test_a_night_slot_skipped_for_the_previous_run_is_a_problem(desk):
    desk.apply(entry("a", NIGHTLY), site={"alert_to": ["ops@example.org"]})
    desk.outcomes = {"a": State.RUNNING}
    _, first = desk.night()
    desk.wait(days=1)
    desk.work(first)
    night, _ = desk.night()
    (problem,) = report().problems
    assert (problem.title, problem.cause.code, report().tone) == ("a was skipped", Code.OVERLAP, "bad")
    assert went_badly(night)
    assert Message.objects.get().subject == "a was skipped"
    samples = {
        (each.name, *each.labels.values()): each.value for it in MetricsCollector().collect() for each in it.samples
    }
    assert samples["schedcal_problems_last_day", "skipped"] == 1


def test_an_interval_that_finds_no_worker_says_so(desk):
    desk.apply(entry("poll", {"every": "1min"}), site={"alert_to": ["ops@example.org"]})
    sniffer = Sniffer(desk.engine())
    for _ in range(4):
        desk.wait(minutes=1)
        sniffer.look()
    (problem,) = report().others
    alert = Message.objects.get()
    assert alert.subject == "poll is skipped again and again, as no worker is free"
    for text in (problem.message, alert.body, letter.body(report())):
        assert "No worker was free" in text
        assert "had not ended" not in text


def test_a_called_run_is_a_problem_of_its_own_unless_its_caller_failed_for_it(desk):
    desk.apply(entry("caller", NIGHTLY), entry("called"))
    night, _ = desk.night()
    caller = desk.run("caller")
    (called,) = desk.start("called")
    Run.objects.filter(pk=called.pk).update(parent=caller, parent_step="1 main 0", night=night, trigger="call")
    transitions.end(called, State.FAILED)
    StepLog.objects.create(run=caller, attempt=1, is_failure_step=False, position=0, started=caller.started)
    for state, code in [(State.SUCCEEDED, "called"), (State.FAILED, "caller")]:
        Run.objects.filter(pk=caller.pk).update(state=state)
        assert [problem.title for problem in report().problems] == [f"{code} failed"]
        assert [item.run.label for item in repair.plan(MONDAY).items] == [code]
        assert went_badly(night)


def test_a_blocked_run_stands_under_what_it_needs_however_its_cause_is_worded(desk):
    desk.apply(*(entry(code, NIGHTLY, sequence=1) for code in ("a", "b")), entry("c", NIGHTLY, needs=["b"]))
    fail(desk, a="No file.", b="No rates.")
    Run.objects.filter(state=State.BLOCKED).update(message="There is a failure in b.")
    assert [(problem.title, len(problem.blocked)) for problem in report().problems] == [
        ("b failed", 1),
        ("a failed", 0),
    ]


def test_what_a_leading_entry_blocked_stands_under_it(desk):
    desk.apply(entry("rates", NIGHTLY, leading=True), entry("b", NIGHTLY, companies="all"), companies=[{"code": "X"}])
    fail(desk, rates="No rates.")
    (problem,) = report().problems
    assert (problem.title, list(map(str, problem.blocked))) == ("rates failed", ["b · X"])


def test_a_repaired_run_counts_once_however_often_it_took(desk):
    desk.apply(entry("a", NIGHTLY, sequence=1), entry("b", NIGHTLY, needs=["a"]))
    fail(desk, a="No file.")
    for outcome in (State.FAILED, State.SUCCEEDED):
        assert str(report().figures) == "2 due = 0 succeeded + 1 failed + 1 blocked + 0 still to run"
        repair.carry_out(MONDAY, OPERATOR)
        assert not report().absences
        desk.outcomes = {"a": outcome}
        desk.night()
    assert (str(report().figures), report().figures.repaired) == ("2 due = 2 succeeded + 0 still to run", 2)
    assert report().verdict == "The night was repaired: everything has succeeded."


def test_what_a_start_by_hand_made_good_no_longer_counts_as_failed_or_blocked(desk):
    desk.apply(entry("a", NIGHTLY, sequence=1), entry("b", NIGHTLY, needs=["a"]), entry("c", NIGHTLY))
    fail(desk, a="No file.", c="No rates.")
    for code, rest in (("a", "1 failed + 1 blocked + 1 made good"), ("b", "1 failed + 2 made good")):
        desk.start(code)
        desk.work(desk.engine())
        assert str(report().figures) == f"3 due = 0 succeeded + {rest} + 0 still to run"
    behind = {key: {run.label for run in runs_behind(report().night, key)} for key in ("failed", "made-good")}
    assert behind == {"failed": {"c"}, "made-good": {"a", "b"}}


def test_problems_of_timed_and_interval_runs_are_told_of_until_the_next_night_is_over(desk):
    desk.apply(entry("poll", {"every": "1h"}), entry("noon", {"daily": {"at": "13:00"}}), site=WINDOW)
    engine = desk.engine()
    for outcome in (State.FAILED, State.FAILED, State.SUCCEEDED):
        desk.outcomes = {"poll": outcome, "noon": State.LOST}
        desk.wait(hours=1)
        desk.work(engine)
    desk.go_to("2027-01-05 07:00")
    assert [(each.title, each.is_over) for each in report().others] == [
        ("noon was lost", False),
        ("poll failed (2 runs)", True),
    ]
    desk.go_to("2027-01-06 07:00")
    assert report().others == []


def test_a_month_without_a_success_is_a_problem_until_it_is_made_good(desk):
    closing = entry("closing", {"monthly": {"day": 20}}, once_per="month", companies="all")
    desk.apply(closing, companies=[{"code": "X"}, {"code": "Y"}])
    desk.go_to("2027-01-20 22:00")
    desk.outcomes = {"closing Y": State.FAILED}
    desk.night()
    assert report().lapses == []
    desk.go_to("2027-02-10 07:00")
    assert [lapse.title for lapse in report().lapses] == ["closing had no success in January 2027 for Y"]
    (run,) = desk.start("closing", company="Y", day=date(2027, 1, 31))
    transitions.end(run, State.SUCCEEDED)
    assert report().lapses == []


@pytest.mark.parametrize("failed", ["sales1/1", "sales1/2"])
def test_one_order_s_success_does_not_stand_for_another_of_the_same_user(desk, failed):
    order = {"user": User.objects.create_user("sales1").username, "steps": [{"action": "report"}]}
    lists = {"code": "lists", "report": "r", "once_per": "day", "schedules": [NIGHTLY], "groups": [order, order]}
    desk.apply(lists, reports=[{"code": "r", "name": "R", "source": "erp", "sql": "select 1"}])
    desk.night()
    assert Run.objects.filter(group=failed).update(state=State.FAILED) == 1
    desk.go_to("2027-01-05 07:00")
    assert [lapse.title for lapse in report().lapses] == ["lists had no success on Mon 4 Jan for sales1"]


@pytest.mark.parametrize(
    ("period", "schedules", "morning", "is_a_problem"),
    [
        ("day", [NIGHTLY], "2027-01-05", True),
        ("day", [{"daily": {"at": "15:00"}}], "2027-01-05", True),
        ("day", [{"weekly": {"weekdays": ["fri"]}}], "2027-01-05", False),
        ("month", [], "2027-02-01", False),
        ("month", [], "2027-03-01", True),
    ],
)
def test_a_period_with_no_run_at_all_is_a_problem_if_one_was_expected(desk, period, schedules, morning, is_a_problem):
    desk.apply(entry("once", *schedules, once_per=period), site=WINDOW)
    desk.go_to(f"{morning} 07:00")
    assert bool(report().lapses) is is_a_problem
