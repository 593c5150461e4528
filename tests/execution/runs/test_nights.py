"""What a night run takes, in which order, and for which date."""

from datetime import date, timedelta

import pytest

from calendars.documents.faults import Refused
from execution import clock
from execution.engine import night
from execution.engine.modes import StandingMode
from execution.models import Night, Run
from execution.models.causes import Cause, Code
from execution.policy.nights import went_badly
from execution.runs import nights, transitions
from execution.status.dry_run import dry_run
from execution.status.repair import resume
from tests.desk import OPERATOR, entry, pending

NIGHTLY = {"daily": {}}
CATEGORIES = [{"code": "A"}, {"code": "B"}]
WINDOW = {"night_window": "22:00-05:00"}


def test_leading_entries_come_first_and_a_higher_number_waits_for_all_lower_ones(desk):
    desk.apply(
        entry("last", NIGHTLY, sequence=30),
        entry("slow", NIGHTLY, sequence=20),
        entry("beside", NIGHTLY, sequence=20),
        entry("lead", NIGHTLY, sequence=99, leading=True),
    )
    desk.outcomes = {"slow": "running", "beside": "failed"}
    opened, engine = desk.night()
    assert desk.started == ["lead", "slow", "beside"]
    desk.finish("slow")
    desk.work(engine)
    assert desk.started[-1] == "last"
    assert night.tend(opened)
    assert went_badly(opened)


def test_it_takes_timed_slots_and_starts_that_no_engine_took_but_no_intervals(desk):
    desk.apply(entry("timed", {"daily": {"at": "13:00"}}), entry("interval", {"every": "5min"}), entry("hand"))
    desk.start("hand")
    desk.go_to("2027-01-04 23:00")
    desk.night()
    assert sorted(desk.started) == ["hand", "timed"]


def test_it_takes_its_category_and_names_what_has_none(desk):
    desk.apply(
        entry("a", NIGHTLY, category="A"), entry("b", NIGHTLY, category="B"), entry("c", NIGHTLY), categories=CATEGORIES
    )
    desk.night("A")
    assert desk.started == ["a"]
    assert nights.left_without_category(date(2027, 1, 4)) == ["c"]


def test_only_the_holder_claims_its_runs(desk):
    desk.apply(entry("a", NIGHTLY))
    opened, _ = desk.open_night()
    other = desk.engine()
    assert not night.take(opened, other)
    desk.work(other)
    assert desk.started == []


def test_a_past_date_runs_only_that_dates_slots_that_have_no_run(desk):
    desk.apply(entry("a", NIGHTLY), entry("mondays", {"weekly": {"weekdays": ["mon"]}}), entry("once", {"once": {}}))
    desk.go_to("2027-01-07 12:00")
    for _ in range(2):
        desk.night(date=date(2027, 1, 6))
    assert desk.started == ["a"]
    assert [(item.entry, item.date.day) for item in pending()] == [("mondays", 4), ("a", 7), ("once", 7)]
    desk.night()
    assert desk.log("a") == [("01-04", "missed"), ("01-05", "missed"), ("01-06", "succeeded"), ("01-07", "succeeded")]


def test_a_future_date_is_refused_but_can_be_rehearsed(desk):
    desk.apply(entry("a", {"monthly": {"day": -1}}), entry("b", {"monthly": {"day": 15}}))
    with pytest.raises(Refused, match="future"):
        desk.night(date=date(2027, 1, 31))
    taken = dry_run("", date(2027, 1, 31)).taken
    assert [run.entry_code for run, _ in taken] == ["a"]
    assert not Run.objects.exists()
    assert not Night.objects.exists()


def test_an_unfinished_night_is_carried_on_after_midnight(desk):
    desk.apply(entry("a", NIGHTLY))
    desk.go_to("2027-01-04 23:50")
    desk.stop(desk.open_night()[1])
    desk.go_to("2027-01-05 00:30")
    desk.night()
    assert desk.log("a") == [("01-04", "succeeded")]


def test_what_an_old_unfinished_night_left_is_made_up_unless_overtaken(desk):
    desk.apply(entry("daily", NIGHTLY), entry("monthly", {"monthly": {"day": 4}}))
    desk.stop(desk.open_night()[1])
    desk.wait(days=1)
    desk.night()
    assert desk.log("daily") == [("01-04", "missed"), ("01-05", "succeeded")]
    assert desk.log("monthly") == [("01-04", "succeeded")]
    assert not Night.objects.filter(ended=None).exists()


def test_in_a_window_the_date_is_the_day_on_which_it_opened(desk):
    desk.apply(entry("a", NIGHTLY), site=WINDOW)
    with pytest.raises(Refused, match="not open"):
        desk.night()
    desk.go_to("2027-01-05 02:00")
    desk.night()
    assert desk.log("a") == [("01-04", "succeeded")]


def test_what_has_not_started_when_the_window_closes_is_missed_unless_it_may_overrun(desk):
    desk.apply(
        entry("slow", NIGHTLY, sequence=1), entry("a", NIGHTLY), entry("b", NIGHTLY, may_overrun=True), site=WINDOW
    )
    desk.outcomes["slow"] = "running"
    desk.go_to("2027-01-04 22:00")
    _, engine = desk.night()
    desk.go_to("2027-01-05 05:01")
    desk.finish("slow")
    desk.work(engine)
    assert desk.started == ["slow", "b"]
    assert (desk.run("a").state, desk.run("a").message) == (
        "missed",
        "It had not started when the night window closed.",
    )


def test_an_engine_starts_the_night_when_the_window_opens_and_again_for_a_late_entry(desk):
    desk.apply(entry("a", NIGHTLY), site=WINDOW | {"engine_starts_night": True})
    engine = desk.engine()

    def attend():
        for _ in range(2):
            StandingMode()(engine)
            desk.work(engine)

    desk.go_to("2027-01-04 21:59")
    attend()
    assert desk.started == []
    desk.go_to("2027-01-04 22:00")
    attend()
    assert Night.objects.get().ended
    desk.go_to("2027-01-05 01:00")
    desk.apply(entry("b", NIGHTLY))
    attend()
    assert desk.log("a") == desk.log("b") == [("01-04", "succeeded")]


def test_an_engine_keeps_one_worker_free_of_night_work(desk):
    desk.apply(*(entry(code, NIGHTLY) for code in "abc"), entry("interval", {"every": "1min"}))
    desk.outcomes = dict.fromkeys("abc", "running")
    engine = desk.engine(workers=3)
    night.take(nights.open_night("", None, "a test", for_engines=True), engine)
    desk.work(engine)
    desk.wait(minutes=1)
    desk.work(engine)
    assert desk.started == ["a", "b", "interval"]


def test_a_begun_run_that_holds_a_lock_goes_on_when_a_lower_number_joins_its_night(desk):
    monthly = {"monthly": {"day": 4}}
    desk.apply(
        entry("import", NIGHTLY, sequence=1, lock="ledger"), entry("closing", monthly, sequence=2, lock="ledger")
    )
    desk.outcomes["closing"] = "running"
    _, engine = desk.night()
    transitions.release(desk.run("closing"), Cause(Code.SHUT_DOWN))
    desk.stop(engine)
    desk.outcomes.clear()
    for _ in range(3):
        desk.wait(days=1)
        _, engine = desk.night()
        desk.keep_working(engine, hours=1)
    assert not Run.objects.open()


def test_resuming_a_run_while_a_higher_number_with_its_lock_waits_for_a_retry(desk):
    desk.apply(
        entry("import", NIGHTLY, sequence=1, lock="ledger"), entry("closing", NIGHTLY, sequence=2, lock="ledger")
    )
    desk.outcomes |= {"import": "failed", "closing": "running"}
    _, engine = desk.night()
    desk.outcomes.clear()
    resume(desk.run("import"), OPERATOR, confirmed=True)
    transitions.release(desk.run("closing"), None, wake=clock.now() + timedelta(seconds=30))
    desk.keep_working(engine, hours=6)
    assert not Run.objects.open()


@pytest.mark.parametrize(("killed", "asked"), [("A", ""), ("", "A")])
def test_a_past_night_ends_although_another_of_its_date_was_interrupted(desk, killed, asked):
    desk.apply(entry("a", NIGHTLY, category="A"), categories=CATEGORIES)
    _, engine = desk.open_night(killed)
    desk.stop(engine)
    desk.go_to("2027-01-05 09:00")
    opened, engine = desk.night(asked, date(2027, 1, 4))
    desk.keep_working(engine, hours=5)
    assert Night.objects.get(pk=opened.pk).ended
    assert desk.log("a") == [("01-04", "succeeded")]


def test_an_engine_carries_on_with_tonights_night_that_a_killed_command_left(desk):
    desk.apply(entry("a", NIGHTLY), site=WINDOW | {"engine_starts_night": True})
    _, killed = desk.open_night(date=date(2027, 1, 4))
    desk.stop(killed)
    desk.go_to("2027-01-04 22:00")
    StandingMode()(engine := desk.engine())
    desk.work(engine)
    assert desk.started == ["a"]


def test_a_waiting_run_does_not_begin_for_a_company_that_its_entry_has_lost(desk):
    desk.apply(entry("closing", NIGHTLY, companies="all"), companies=[{"code": "DE01"}, {"code": "DK01"}])
    _, engine = desk.open_night()
    desk.apply(entry("closing", NIGHTLY, companies=["DE01"]))
    desk.work(engine)
    assert desk.started == ["closing DE01"]
