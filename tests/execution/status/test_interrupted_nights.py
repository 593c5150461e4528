"""What is said about an interrupted night, and what comes of following that."""

import re
from datetime import date
from io import StringIO

import pytest
from django.core.management import call_command

from execution.engine import claiming
from execution.engine.modes import StandingMode
from execution.models import Engine, Night, Run, State
from execution.models.causes import Code
from execution.policy.nights import dropped_by, went_badly
from execution.policy.sentences import remedy
from execution.policy.timing import Timing
from execution.runs import transitions
from execution.status import repair
from execution.status.dry_run import dry_run as foresee
from execution.status.morning.report import MorningReport
from execution.status.night_start import of_night
from execution.status.pending import Pending
from execution.status.preflight import night as preflight
from execution.status.why.waiting import Waits
from tests.desk import OPERATOR, at, entry
from tests.execution.runs.test_repair import mend

NIGHTLY, MONDAY = {"daily": {}}, date(2027, 1, 4)


def interrupt(desk, **site):
    desk.apply(entry("post", NIGHTLY, sequence=10), entry("bill", NIGHTLY, sequence=20, needs=["post"]), site=site)
    desk.go_to("2027-01-04 22:00")
    desk.stop(desk.open_night()[1])


def post_by_hand(desk):
    desk.go_to("2027-01-05 09:00")
    desk.start("post", day=MONDAY)
    desk.work(engine := desk.engine())
    desk.stop(engine)


def dry_run(*arguments):
    call_command("nightrun", "--dry-run", *arguments, stdout=(said := StringIO()), stderr=said)
    return said.getvalue()


@pytest.mark.parametrize("link", ["needs", "leading"])
@pytest.mark.parametrize("had_begun", [True, False])
def test_a_missed_slot_that_was_done_by_hand_holds_nothing_up_in_the_repair(desk, link, had_begun):
    post = entry("post", NIGHTLY, sequence=10, leading=link == "leading")
    desk.apply(post, entry("bill", NIGHTLY, sequence=20, needs=["post"] * (link == "needs")))
    if had_begun:
        desk.stop(desk.open_night()[1])
    post_by_hand(desk)
    desk.go_to("2027-01-05 22:00")
    desk.night()
    desk.go_to("2027-01-06 09:00")
    assert [item.run.entry_code for item in repair.plan(MONDAY).reruns] == ["bill"]
    mend(desk)
    assert (desk.started, repair.plan(MONDAY).is_whole) == (["bill"], True)


@pytest.mark.parametrize(
    ("site", "command", "page"),
    [
        ({}, "nightrun --date 2027-01-04", "/admin/execution/night/start/?date=2027-01-04"),
        ({"night_window": "22:00-05:00"}, "nightrun --repair --date 2027-01-04", "/admin/repair/2027-01-04/"),
    ],
)
def test_the_advice_names_the_way_that_drops_nothing(desk, admin_client, site, command, page):
    interrupt(desk, **site)
    desk.go_to("2027-01-05 11:00")
    assert Waits().of(desk.run("post")).endswith(f"Start it again, with: schedcal {command}")
    assert "2 would run" in dry_run(*command.split()[1:])
    assert f'href="{page}">Carry on' in admin_client.get("/admin/plan/feed/").text


def test_the_next_night_says_what_it_drops_and_does_not_count_as_good(desk):
    interrupt(desk)
    post_by_hand(desk)
    desk.go_to("2027-01-05 22:00")
    said = "1 run that the interrupted night of 2027-01-04 left waiting."
    assert f"It would drop {said}" in dry_run()
    _, sentences = of_night("", None)
    assert sentences[0].startswith(f"It drops {said}")
    foreseen = foresee("", None).dropped
    night, _ = desk.night()
    assert dropped_by(night, Timing()) == foreseen == [Run.objects.get(entry_code="bill", state=State.MISSED)]
    assert went_badly(night)
    mend(desk)
    assert not went_badly(night)


@pytest.mark.parametrize("site", [{}, {"night_window": "22:00-05:00"}])
def test_preflight_says_what_the_next_night_would_drop_until_it_is_repaired(desk, site):
    interrupt(desk, **site)
    desk.go_to("2027-01-05 15:00")
    said = "The next night run drops 2 runs that the interrupted night of 2027-01-04 left waiting."
    mends = {finding.failure.cause: finding.failure.mend for finding in preflight.check().findings}
    assert mends[said] == "To have them run: schedcal nightrun --repair --date 2027-01-04"
    mend(desk)
    assert not any("interrupted" in finding.failure.cause for finding in preflight.check().findings)


def test_a_dry_run_outside_the_window_says_that_a_start_would_be_refused(desk):
    desk.apply(entry("post", NIGHTLY), site={"night_window": "22:00-05:00"})
    desk.go_to("2027-01-04 15:00")
    assert "A start now would be refused: The night window, 22:00-05:00, is not open." in dry_run().replace("–", "-")
    desk.go_to("2027-01-04 22:00")
    assert "refused" not in dry_run()


@pytest.mark.parametrize("span", ["latest", "the day before"])
def test_a_missed_slot_that_was_done_by_hand_meets_a_need_for_other_dates(desk, span):
    needs, tuesdays = [{"entry": "post", "for": span}], {"weekly": {"weekdays": "tue"}}
    desk.apply(entry("post", NIGHTLY, sequence=10), entry("sum", tuesdays, sequence=5, needs=needs))
    desk.stop(desk.open_night()[1])
    post_by_hand(desk)
    desk.go_to("2027-01-05 22:00")
    desk.night()
    assert Run.objects.filter(entry_code="post", date=MONDAY, state=State.MISSED).exists()
    assert desk.run("sum").state == State.SUCCEEDED


def test_a_repairs_preview_names_the_slot_that_a_start_has_done(desk, admin_client):
    interrupt(desk)
    post_by_hand(desk)
    assert re.search(r"post .* It will end as skipped\.", dry_run("--repair", "--date=2027-01-04"))
    assert "It will end as skipped." in admin_client.get("/admin/repair/2027-01-04/").text


def test_pending_says_why_a_run_stands_between_two_steps(desk):
    desk.apply(entry("post", NIGHTLY))
    desk.go_to("2027-01-05 09:00")
    desk.outcomes["post"] = State.RUNNING
    _, engine = desk.night(date=MONDAY)
    transitions.change(desk.run("post"), state=State.WAITING, worker=None, engine_id=None)
    desk.stop(engine)
    pending = Pending()
    (item,) = (each for each in pending.foreseen(pending.items) if each.run)
    assert (item.forecast.state, item.forecast.cause.code) == (State.WAITING, Code.NIGHT_INTERRUPTED)


def test_the_pages_offer_no_new_night_beside_an_interrupted_one_and_do_not_doubt_its_date(desk, admin_client):
    desk.go_to("2027-01-05 09:00")
    desk.apply(entry("post", NIGHTLY))
    desk.stop(desk.open_night(date=MONDAY)[1])
    desk.wait(days=1)
    page = admin_client.get("/admin/plan/feed/").text
    assert ["Entries wait for a night run" in page, "Carry on" in page, "Start one now" in page] == [True, True, False]
    assert "Check the date" not in " ".join(of_night("", MONDAY)[1])


def test_what_the_window_has_closed_on_counts_as_dropped(desk):
    interrupt(desk, night_window="22:00-05:00")
    desk.go_to("2027-01-05 22:00")
    assert "It would drop 2 runs that the interrupted night of 2027-01-04 left waiting." in dry_run("--json")
    foreseen = foresee("", None).dropped
    night, _ = desk.open_night()
    claiming.end_expired()
    assert dropped_by(night, Timing()) == foreseen


def test_a_run_that_the_window_closes_on_after_an_interruption_asks_for_a_repair_and_not_for_workers(desk):
    interrupt(desk, night_window="22:00-05:00")
    desk.go_to("2027-01-05 07:00")
    (_, foreseen), _ = foresee("", MONDAY).taken
    claiming.end_expired()
    run = desk.run("post")
    assert run.message == "It had not started when the night window closed. Its night run had been interrupted."
    assert remedy(run.cause) == remedy(foreseen.cause) == "If its work is wanted, repair the night."


@pytest.mark.parametrize("when", ["2027-01-05 07:00", "2027-01-05 15:00"])
def test_a_repair_carries_on_although_no_engine_has_found_the_night_run_dead_yet(desk, when):
    desk.apply(entry("post", NIGHTLY), entry("bill", NIGHTLY, may_overrun=True), site={"night_window": "22:00-05:00"})
    desk.go_to("2027-01-04 22:00")
    _, killed = desk.open_night()
    desk.go_to(when)
    Engine.objects.update(seen=at("2027-01-04 22:00"))
    assert [run.state for run in repair.carry_out(MONDAY, OPERATOR).plan.carried_on] == [State.SUCCEEDED] * 2
    assert MorningReport.of(OPERATOR).verdict == "The night waits for an engine to take it."
    engine = desk.engine()
    desk.stop(killed)
    claiming.end_expired()
    StandingMode()(engine)
    desk.work(engine)
    assert desk.log("post") == desk.log("bill") == [("01-04", State.SUCCEEDED)]


@pytest.mark.parametrize("when", ["2027-01-05 07:00", "2027-01-05 15:00"])
@pytest.mark.parametrize("was_interrupted", [True, False])
def test_the_next_night_run_does_a_repair_that_no_engine_has_taken(desk, when, was_interrupted):
    window = {"night_window": "22:00-05:00"}
    desk.apply(entry("post", NIGHTLY, sequence=10), entry("bill", NIGHTLY, sequence=20, needs=["post"]), site=window)
    desk.go_to("2027-01-04 22:00")
    desk.outcomes = {"post": State.FAILED}
    desk.stop((desk.open_night() if was_interrupted else desk.night())[1])
    desk.go_to(when)
    desk.outcomes, desk.started = {}, []
    assert repair.carry_out(MONDAY, OPERATOR).lacks_an_engine
    assert preflight.check().findings == []
    pending = Pending()
    assert [item.forecast.state for item in pending.foreseen(pending.items)] == [State.SUCCEEDED] * 4
    desk.go_to("2027-01-05 22:00")
    desk.night()
    assert desk.started == ["post", "bill"] * 2
    assert (repair.plan(MONDAY).is_whole, Night.objects.filter(ended=None).count()) == (True, 0)
