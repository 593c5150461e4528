"""A repair's preview says all that the repair then does."""

from datetime import date
from io import StringIO

import pytest
from django.core.management import call_command

from calendars.models import Entry, Grant
from calendars.rights import START_NIGHT, Actor
from execution.models import Night, Run, State
from execution.models.causes import Code
from execution.status import repair
from execution.status.dry_run import dry_run
from execution.status.morning.report import MorningReport
from execution.status.why.answer import answer
from tests.desk import OPERATOR, entry
from tests.execution.runs.test_repair import mend
from tests.forms import Page
from tests.programs import user_with

NIGHTLY, MONDAY = {"daily": {}}, date(2027, 1, 4)
WINDOW = {"night_window": "22:00-05:00"}


def interrupted_night(desk, *later):
    desk.apply(entry("long", NIGHTLY, sequence=10), *later, site=WINDOW)
    desk.go_to("2027-01-04 22:01")
    desk.outcomes["long"] = State.RUNNING
    _, engine = desk.night()
    return engine


def test_what_an_interrupted_night_left_waiting_is_listed_and_home_advises_the_repair(desk, admin_client):
    engine = interrupted_night(desk, entry("free", NIGHTLY, sequence=30), entry("tied", NIGHTLY, needs=["long"]))
    desk.stop(engine)
    desk.go_to("2027-01-05 07:30")
    foreseen = [(run.entry_code, run.state) for run in repair.plan(MONDAY).carried_on]
    assert foreseen == [("free", State.SUCCEEDED), ("tied", State.BLOCKED)]
    assert "To carry on with" in admin_client.get("/admin/repair/2027-01-04/").text
    assert MorningReport.of(Actor.local()).absences[0][1].endswith("schedcal nightrun --repair --date 2027-01-04")
    assert [(run.entry_code, ends.state) for run, ends in dry_run("", MONDAY).taken] == [
        ("free", State.MISSED),
        ("tied", State.MISSED),
    ]
    mend(desk)
    assert [(code, desk.run(code).state) for code, _ in foreseen] == foreseen


def night_with_a_failure_and_an_interruption(desk):
    """`bad` has failed, and `free` and `tied` were left waiting. Only `bad` is of category A."""
    desk.apply(entry("bad", NIGHTLY, sequence=5, category="A"), categories=[{"code": "A"}])
    desk.outcomes["bad"] = State.FAILED
    engine = interrupted_night(desk, entry("free", NIGHTLY, sequence=30), entry("tied", NIGHTLY, needs=["long"]))
    desk.stop(engine)
    desk.go_to("2027-01-05 07:30")
    desk.outcomes, desk.started = {}, []
    return desk.run("bad")


def test_resuming_one_run_says_that_its_interrupted_night_goes_on_too(desk, admin_client):
    bad = night_with_a_failure_and_an_interruption(desk)
    page = Page.at(admin_client, f"/admin/execution/run/{bad.pk}/change/").text
    assert "Resuming also carries on with the 2 runs that it left waiting: free, tied (will end as blocked)." in page
    desk.hold(repair.resume(bad, OPERATOR).nights, desk.engine())
    assert (desk.started, desk.run("tied").state) == (["bad", "free"], State.BLOCKED)


@pytest.mark.parametrize(
    ("codes", "rights", "may"),
    [(["bad"], [], False), (["bad", "free", "tied"], [], True), (["bad"], [START_NIGHT], True)],
)
def test_resuming_starts_nothing_of_an_interrupted_night_that_its_user_may_not(desk, client, codes, rights, may):
    bad = night_with_a_failure_and_an_interruption(desk)
    client.force_login(user := user_with("dora", "depot", permissions=rights))
    for each in Entry.objects.filter(code__in=codes):
        Grant.objects.create(role=user.groups.get(), entry=each, start_run=True, view_run=True)
    page = Page.at(client, f"/admin/execution/run/{bad.pk}/change/").text
    assert ("It can be resumed." in page, "Ask someone who may start night runs" in page) == (may, not may)
    client.post(f"/admin/repair/run/{bad.pk}/")
    assert (bad.repairs.exists(), Night.objects.get().repairing) == (may, may)


def test_home_does_not_list_the_reruns_as_if_they_were_left_waiting(desk, admin_client):
    night_with_a_failure_and_an_interruption(desk)
    card = admin_client.get("/admin/").text.partition("A repair reruns")[2]
    assert card.index(">bad</a>") < card.index("It also carries on with 2 runs that the night left waiting.")


def test_the_repair_of_a_category_lists_what_its_night_run_left_waiting_in_others(desk):
    night_with_a_failure_and_an_interruption(desk)
    assert [run.entry_code for run in repair.plan(MONDAY, "A").carried_on] == ["free", "tied"]
    desk.hold(repair.carry_out(MONDAY, OPERATOR, "A").nights, desk.engine())
    assert desk.started == ["bad", "free"]


def test_preflight_blames_the_interruption_and_not_the_window(desk, admin_client):
    engine = interrupted_night(desk, entry("free", NIGHTLY, sequence=30))
    desk.finish("long")
    desk.stop(engine)
    page = admin_client.get(f"/admin/preflight/?date={MONDAY}").text
    assert ("Its night run was interrupted" in page, "Widen the night window" in page) == (True, False)


def test_a_night_with_nothing_left_is_not_interrupted_and_keeps_its_end(desk):
    engine = interrupted_night(desk)
    desk.wait(minutes=5)
    desk.finish("long")
    desk.stop(engine)
    desk.go_to("2027-01-05 07:30")
    assert MorningReport.of(Actor.local()).verdict == "Everything succeeded."
    desk.go_to("2027-01-05 22:00")
    desk.night()
    assert Night.objects.get(date=MONDAY).ended == Run.objects.get(date=MONDAY).ended


def test_a_run_whose_engine_has_died_is_interrupted_everywhere_and_has_no_length(desk, admin_client):
    engine = interrupted_night(desk)
    desk.go_to("2027-01-05 07:30")
    assert answer("long", MONDAY).verdict == "It was interrupted."
    page = admin_client.get(f"/admin/execution/run/{desk.run('long').pk}/change/").text
    assert (">interrupted<" in page, "So far" in page) == (True, False)
    call_command("nightrun", "--repair", "--dry-run", stdout=(said := StringIO()), stderr=said)
    assert "left out   long  2027-01-04  Its engine died" in said.getvalue()
    desk.stop(engine)
    assert desk.run("long").duration is None


def test_what_a_confirmation_releases_is_named_and_a_vain_offer_is_not_made(desk, admin_client):
    prices = entry("prices", NIGHTLY, sequence=10)
    offers, deep = entry("offers", NIGHTLY, sequence=20, needs=["prices"]), entry("deep", NIGHTLY, needs=["offers"])
    desk.apply(prices | {"enabled": False}, offers, deep)
    desk.night()
    desk.go_to("2027-01-05 07:30")
    desk.apply(prices)
    context = admin_client.get("/admin/repair/2027-01-04/").context
    assert ([item.run.entry_code for item in context["released"]], context["left_out"]) == (["deep"], [])
    desk.apply(prices | {"sequence": 50})
    plan = repair.plan(MONDAY)
    assert (plan.to_confirm, plan.items[0].cause.code) == ([], Code.NEED_COMES_LATER)
    assert not repair.plan_for(desk.run("offers")).needs_confirming


def test_the_repair_of_an_older_date_says_that_a_later_one_has_succeeded(desk):
    desk.apply(entry("rates", NIGHTLY))
    desk.outcomes["rates"] = State.FAILED
    desk.night()
    assert repair.plan(MONDAY).items[0].notes == []
    desk.outcomes = {}
    desk.wait(days=1)
    desk.night()
    assert repair.plan(MONDAY).items[0].notes == [
        "It has succeeded for Tue 5 Jan 2027 since, and may overwrite that work."
    ]


def test_a_start_by_hand_of_an_entry_after_midnight_needs_the_night_that_its_slot_belonged_to(desk):
    desk.apply(entry("n", NIGHTLY), entry("early", {"daily": {"at": "04:00"}}, needs=["n"]), site=WINDOW)
    engine, desk.outcomes["n"] = desk.engine(), State.FAILED
    desk.go_to("2027-01-04 22:01")
    desk.night()
    desk.keep_working(engine, 9)
    assert desk.run("early").state == State.BLOCKED
    desk.outcomes = {}
    for code, day in (("n", MONDAY), ("early", None)):
        desk.start(code, day=day)
        desk.work(engine)
    assert desk.run("early").state == State.SUCCEEDED


def test_a_night_slot_waits_for_an_earlier_date_that_began_after_it_was_taken(desk):
    desk.apply(entry("long", NIGHTLY, sequence=10, timeout="3d"), entry("plain", NIGHTLY, sequence=20))
    desk.outcomes = {"long": State.RUNNING, "plain": State.RUNNING}
    _, first = desk.night()
    desk.wait(days=1)
    desk.work(first)
    _, second = desk.open_night()
    desk.wait(seconds=1)
    desk.finish("long")
    desk.work(first)
    desk.finish("long")
    desk.work(second)
    desk.finish("long")
    desk.work(second)
    assert desk.log("plain") == [("01-04", State.RUNNING), ("01-05", State.WAITING)]


def test_a_daytime_run_is_shown_under_the_failure_that_blocked_it(desk):
    desk.apply(entry("load", {"daily": {"at": "14:00"}}), entry("publish", {"daily": {"at": "15:00"}}, needs=["load"]))
    desk.outcomes["load"] = State.FAILED
    desk.keep_working(desk.engine(), 4)
    (problem,) = MorningReport.of(Actor.local()).others
    assert (problem.first.entry_code, [run.entry_code for run in problem.blocked]) == ("load", ["publish"])


def test_a_start_by_hand_that_made_a_night_slot_good_lets_the_repair_of_its_successor_through(desk):
    desk.apply(entry("a", NIGHTLY, sequence=10), entry("b", NIGHTLY, needs=["a"]))
    desk.outcomes["a"] = State.FAILED
    desk.night()
    desk.go_to("2027-01-05 07:30")
    desk.outcomes = {}
    desk.start("a", day=MONDAY)
    desk.work(desk.engine())
    desk.wait(minutes=5)
    mend(desk)
    assert desk.started == ["b"]
