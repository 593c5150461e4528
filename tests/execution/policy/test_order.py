"""A night run works date by date, and an entry's runs keep the order of their dates."""

from datetime import date

import pytest

from execution.engine import claiming, night
from execution.models import Night, Run, State
from execution.models.causes import Cause, Code
from execution.policy.nights import went_badly
from execution.runs import transitions
from execution.status import repair
from tests.desk import OPERATOR, at, entry

NIGHTLY, WINDOW = {"daily": {}}, {"night_window": "22:00-05:00"}


def test_missed_nights_are_made_up_date_by_date(desk):
    desk.apply(
        entry("post", NIGHTLY, sequence=20, on_missed="all"), entry("load", NIGHTLY, sequence=10, on_missed="all")
    )
    desk.wait(days=2)
    desk.night()
    assert desk.dated == ["load 4", "post 4", "load 5", "post 5", "load 6", "post 6"]


@pytest.mark.parametrize("outcome", [State.SUCCEEDED, State.FAILED])
def test_a_date_whose_leading_slot_was_dropped_waits_for_the_leading_run_in_its_place(desk, outcome):
    desk.apply(
        entry("post", NIGHTLY, on_missed="all"),
        entry("rates", NIGHTLY, leading=True, sequence=2),
        entry("period", {"weekly": {"weekdays": ["wed"]}}, leading=True, sequence=1),
    )
    desk.outcomes["rates"] = outcome
    desk.wait(days=2)
    desk.night()
    posted = ["post 4", "post 5", "post 6"] if outcome == State.SUCCEEDED else []
    assert desk.dated == ["period 6", "rates 6", *posted]
    assert len(Run.objects.filter(cause_code=Code.LEADING_FAILED)) == 3 - len(posted)


def test_a_leading_entry_that_fails_for_one_date_blocks_only_that_date(desk):
    desk.apply(entry("post", NIGHTLY, on_missed="all"), entry("period", NIGHTLY, leading=True, on_missed="all"))
    desk.wait(days=1)
    desk.outcomes["period"] = State.RUNNING
    _, engine = desk.night()
    desk.outcomes.clear()
    desk.finish("period", State.FAILED)
    desk.work(engine)
    assert desk.log("post") == [("01-04", "blocked"), ("01-05", "succeeded")]


def test_what_an_interrupted_night_left_comes_before_the_next_date(desk):
    desk.apply(
        entry("rates", NIGHTLY, leading=True),
        entry("load", NIGHTLY, sequence=10, on_missed="all"),
        entry("post", NIGHTLY, sequence=20, on_missed="all"),
    )
    desk.stop(desk.open_night()[1])
    desk.wait(days=1)
    desk.night()
    assert desk.dated == ["rates 5", "load 4", "post 4", "load 5", "post 5"]


def test_a_repair_does_not_run_the_slots_that_their_entries_dropped(desk):
    desk.apply(entry("rates", NIGHTLY), entry("mail", NIGHTLY, on_missed="skip"), entry("backup", NIGHTLY))
    desk.wait(days=21)
    desk.outcomes["backup"] = State.FAILED
    desk.night()
    made = repair.carry_out(desk.today(), OPERATOR)
    assert [(run.entry_code, run.date) for run in made.runs] == [("backup", date(2027, 1, 25))]
    assert {item.cause.code for item in made.plan.left_out} == {Code.DROPPED_BY_ENTRY}


def test_when_a_night_lasts_into_the_next_dates_keep_their_order_and_a_skipped_slot_is_a_problem(desk):
    desk.apply(
        entry("close", NIGHTLY, sequence=10, on_missed="all"),
        entry("tidy", NIGHTLY, sequence=10),
        entry("balance", NIGHTLY, sequence=5, on_missed="all"),
    )
    desk.apply(entry("balance", NIGHTLY, sequence=20))
    desk.outcomes = {"close": State.RUNNING, "tidy": State.RUNNING}
    _, first = desk.night()
    desk.apply(entry("balance", NIGHTLY, sequence=5))
    desk.wait(days=1)
    desk.work(first)
    second_night, second = desk.night()
    assert desk.dated == ["close 4", "tidy 4"]
    desk.outcomes.clear()
    desk.finish("close")
    Run.objects.filter(entry_code="tidy", date=date(2027, 1, 4)).update(night=None)
    for engine in (first, second):
        desk.work(engine)
    assert desk.dated[2:] == ["balance 4", "balance 5", "close 5"]
    assert (desk.run("tidy").cause_code, desk.run("tidy").is_problem) == (Code.OVERLAP, True)
    assert went_badly(second_night)


def test_a_standing_engine_finishes_what_an_interrupted_night_run_had_begun_and_nothing_more(desk):
    desk.apply(entry("post", NIGHTLY, lock="ledger", sequence=1), entry("sum", NIGHTLY), entry("pay", lock="ledger"))
    desk.outcomes["post"] = State.RUNNING
    _, stopped = desk.night()
    transitions.release(desk.run("post"), Cause(Code.SHUT_DOWN))
    desk.stop(stopped)
    desk.outcomes.clear()
    desk.start("pay")
    desk.work(desk.engine())
    assert [desk.run(code).state for code in ("post", "pay", "sum")] == ["succeeded", "succeeded", "waiting"]


@pytest.mark.parametrize(
    ("window", "state"), [("22:00-07:00", "succeeded"), ("", "succeeded"), ("22:00-04:00", "missed")]
)
def test_a_night_closes_when_the_window_now_does(desk, window, state):
    desk.apply(
        entry("slow", NIGHTLY, sequence=1), entry("a", NIGHTLY), entry("b", NIGHTLY, start_within="7h30m"), site=WINDOW
    )
    desk.outcomes["slow"] = State.RUNNING
    desk.go_to("2027-01-04 22:00")
    opened, engine = desk.night()
    desk.go_to("2027-01-05 03:00")
    desk.apply(site={"night_window": window})
    desk.go_to("2027-01-05 04:30" if state == "missed" else "2027-01-05 06:00")
    claiming.end_expired()
    desk.finish("slow")
    desk.work(engine)
    assert desk.run("a").state == state
    assert desk.run("b").cause_code == (Code.WINDOW_CLOSED if state == "missed" else Code.TOO_LATE)
    assert "interrupted" not in desk.run("b").message
    assert night.tend(opened)
    assert Night.objects.get().closes == ((window and at(f"2027-01-05 {window[-5:]}")) or None)


def test_with_no_worker_free_a_slot_is_missed_or_late_by_its_entry_and_the_log_says_why(desk):
    noon = {"daily": {"at": "12:01"}}
    desk.apply(
        entry("long"), entry("strict", noon, on_missed="skip"), entry("lenient", noon), entry("poll", {"every": "1min"})
    )
    desk.outcomes["long"], engine = State.RUNNING, desk.engine(workers=1)
    desk.start("long")
    for seconds in (0, 60, 60, 22):
        desk.wait(seconds=seconds)
        desk.work(engine)
    desk.finish("long")
    desk.work(engine)
    assert [(desk.run(code).state, desk.run(code).cause_code) for code in ("strict", "lenient", "poll")] == [
        ("missed", Code.NO_WORKER),
        ("succeeded", ""),
        ("skipped", Code.NO_WORKER),
    ]


def test_a_slot_that_waited_for_its_lock_was_not_missed(desk):
    desk.apply(
        entry("long", lock="ledger"), entry("strict", {"daily": {"at": "12:01"}}, on_missed="skip", lock="ledger")
    )
    desk.outcomes["long"], engine = State.RUNNING, desk.engine()
    desk.start("long")
    for minutes in (0, 1, 30):
        desk.wait(minutes=minutes)
        desk.work(engine)
    desk.finish("long")
    desk.work(engine)
    assert desk.run("strict").state == "succeeded"


def test_stopping_a_run_whose_engine_has_died_leaves_it_lost(desk):
    desk.apply(entry("post", NIGHTLY))
    desk.outcomes["post"] = State.RUNNING
    desk.night()
    desk.wait(hours=9)
    transitions.stop(desk.run("post"), OPERATOR)
    assert desk.run("post").state == State.LOST
    assert repair.plan_for(desk.run("post")).needs_confirming
