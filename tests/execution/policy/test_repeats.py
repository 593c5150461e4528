from datetime import date

import pytest
from django.test import Client
from django.urls import reverse

from calendars.documents.faults import Refused
from calendars.models import Entry
from execution.models import Run, State
from execution.models.causes import Cause, Code
from execution.runs import transitions
from execution.status import repair
from execution.status.forecast import Forecast
from tests.desk import OPERATOR, entry
from tests.installation import command, nightly
from tests.programs import token_for, user_with
from tests.questions import agree

COMPANIES = [{"code": code} for code in ("AT01", "DE01", "DE02")]
DAILY, MONDAY = {"daily": {}}, date(2027, 1, 4)


def start(desk, **options):
    """The runs that a start by hand makes."""
    desk.started.clear()
    desk.start("post", **options)
    desk.work(engine := desk.engine())
    desk.stop(engine)
    return desk.started


@pytest.fixture
def half_done(desk):
    desk.apply(entry("post", DAILY, companies="all"), companies=COMPANIES, site={"night_window": "22:00-05:00"})
    desk.go_to("2027-01-04 22:00")
    desk.outcomes["post DE01"] = State.FAILED
    desk.night()
    desk.outcomes.clear()
    return desk


def test_a_start_runs_only_the_companies_whose_night_has_not_succeeded(half_done):
    assert start(half_done) == ["post DE01"]
    for options in ({}, {"company": "AT01"}, {"company": "DE01"}):
        with pytest.raises(Refused, match=r"post · \w+ has succeeded for Mon 4 Jan 2027 already.*--override"):
            start(half_done, **options)
    assert start(half_done, company="AT01", override="Prices were wrong") == ["post AT01"]
    assert len(start(half_done, override="Prices were wrong")) == 3


def test_on_the_morning_after_a_start_asks_which_date_is_meant(half_done):
    half_done.go_to("2027-01-05 07:00")
    for options in ({}, {"company": "DE01"}, {"override": "It failed"}):
        with pytest.raises(Refused, match=r"not for DE01\. Give the date 2027-01-04 to run it for what is lacking"):
            start(half_done, **options)
    assert start(half_done, day=MONDAY) == ["post DE01"]
    assert len(start(half_done)) == 3


def test_the_page_says_for_whom_it_started_and_takes_a_reason(half_done, admin_client):
    url = reverse("admin:start_entry", args=[Entry.objects.get().pk])
    engine = half_done.engine()
    assert "started for DE01. The log says why it was not for AT01, DE02." in agree(admin_client, url, follow=True).text
    half_done.work(engine)
    assert "succeeded for Mon 4 Jan 2027 already" in admin_client.post(url).text
    agree(admin_client, url, {"override": "Prices were wrong", "company": "AT01"})
    assert [run.company for run in Run.objects.open()] == ["AT01"]
    agree(admin_client, url, {"override": "Prices were wrong"})
    assert Run.objects.open().count() == 3


def test_a_start_that_waited_does_not_repeat_the_night_that_succeeded_meanwhile(desk):
    desk.apply(entry("post", DAILY, on_overlap="queue"))
    desk.outcomes["post"] = State.RUNNING
    desk.night()
    (queued,) = desk.start("post")
    desk.finish("post")
    desk.work(desk.engine())
    assert Run.objects.get(pk=queued.pk).state == State.SKIPPED


@pytest.mark.parametrize("rules", [[{"daily": {"at": "13:00"}}], []])
def test_a_timed_or_unscheduled_entry_leaves_out_a_company_only_while_another_is_to_be_made_good(desk, rules):
    desk.apply(entry("post", *rules, companies="all"), companies=COMPANIES)
    desk.outcomes["post DE01"] = State.FAILED
    if not rules:
        desk.start("post")
    desk.keep_working(desk.engine(), 1)
    desk.outcomes.clear()
    assert start(desk) == ["post DE01"]
    assert len(start(desk)) == 3


@pytest.mark.parametrize("asked", [None, MONDAY])
def test_a_missed_night_that_was_run_by_hand_is_not_made_up(desk, asked):
    desk.apply(entry("post", DAILY, on_missed="all"))
    desk.wait(days=1)
    assert start(desk, day=MONDAY) == ["post"]
    with pytest.raises(Refused, match="succeeded for Mon 4 Jan 2027 already"):
        start(desk, day=MONDAY)
    desk.night(date=asked)
    assert sorted(Run.objects.filter(date=MONDAY).values_list("state", flat=True)) == ["skipped", "succeeded"]


def test_a_lost_closing_holds_up_the_rest_of_its_month_until_it_is_confirmed(desk):
    desk.apply(entry("post", DAILY, once_per="month"))
    desk.outcomes["post"] = State.LOST
    desk.night()
    lost = desk.run("post")
    desk.outcomes.clear()
    with pytest.raises(Refused, match="The run of post for Mon 4 Jan 2027 was lost, and may have done this work"):
        start(desk)
    desk.wait(days=1)
    desk.night()
    assert not repair.plan(desk.today()).reruns
    assert repair.resume(lost, OPERATOR, confirmed=True).runs[0].state == State.WAITING
    assert desk.log("post")[-1] == ("01-05", "blocked")


def test_a_start_that_leaves_out_the_done_companies_ends_well(site):
    post = command('test "$SCHEDCAL_COMPANY" != DE01 -o -e mended\necho "$SCHEDCAL_COMPANY" >> posted')
    site.apply(nightly("post", post, companies="all"), companies=COMPANIES)
    day = site.night(status=1)["post"]["date"]
    (site.home / "mended").touch()
    site.manage("start", "post", "--date", day, "--wait")
    assert sorted((site.home / "posted").read_text().split()) == ["AT01", "DE01", "DE02"]


def test_a_start_repeats_neither_a_finished_step_nor_a_called_entry_that_the_night_has_run(site):
    def posting(code):
        return command(f'echo {code} "$SCHEDCAL_COMPANY" >> posted', "Post")

    def call(code):
        return {"action": "entry", "with": {"code": code}}

    check = command('test "$SCHEDCAL_COMPANY" != DE01 -o -e mended', "Check")
    site.apply(
        nightly("two", posting("two"), check, companies="all"),
        nightly("parent", call("child")),
        {"code": "child", "companies": "all", "steps": [check, posting("child")]},
        nightly("own", posting("own"), companies="all"),
        {"code": "wrap", "steps": [call("own")]},
        companies=COMPANIES,
    )
    day = site.night(status=1)["two"]["date"]
    (site.home / "mended").touch()
    causes = {
        "two": "after its step Post had succeeded",
        "parent": "after child · AT01 had succeeded",
        "wrap": "It calls own",
    }
    for code, cause in causes.items():
        refusal = site.manage("start", code, "--date", day, status=1).stderr
        assert cause in refusal
        assert ("For DE01: " in refusal and "A reason counts for every company" in refusal) == (code == "two")
    site.manage("start", "child", "--date", day, "--wait")
    site.manage("nightrun", "--repair")
    posted = (site.home / "posted").read_text().splitlines()
    assert sorted(posted) == [f"{code} {each['code']}" for code in ("child", "own", "two") for each in COMPANIES]


def test_an_unknown_outcome_holds_up_its_period_like_a_lost_run(desk):
    desk.apply(entry("post", DAILY, once_per="month"))
    desk.outcomes["post"] = State.RUNNING
    desk.night()
    transitions.end(
        desk.run("post"), State.FAILED, Cause(Code.UNKNOWN_OUTCOME, step="Post", error="The connection was lost.")
    )
    desk.wait(days=1)
    desk.night()
    assert (desk.run("post").state, "has an unknown outcome" in desk.run("post").message) == ("blocked", True)


@pytest.mark.parametrize(("when", "is_repeated"), [("2027-01-04 23:00", True), ("2027-01-05 07:00", False)])
def test_a_start_beside_the_waiting_slot_of_an_interrupted_night_warns_or_takes_its_place(desk, when, is_repeated):
    desk.apply(entry("post", DAILY, on_missed="all", may_overrun=True), site={"night_window": "22:00-05:00"})
    desk.go_to("2027-01-04 22:00")
    desk.stop(desk.open_night()[1])
    slot = Run.objects.get()
    desk.go_to(when)

    program = Client(headers={"Authorization": f"Bearer {token_for(user_with('erp', 'program'))}"})
    started = program.post("/api/entries/post/start", {"date": MONDAY}, "application/json").json()
    assert bool(started["warnings"]) == is_repeated
    desk.work(desk.engine())
    foreseen = Forecast(hopeful=True)
    foreseen.start_night("", MONDAY)
    said = foreseen.of_run(slot)
    desk.night(date=MONDAY)

    slot.refresh_from_db()
    assert desk.started == ["post"] * (1 + is_repeated)
    assert slot.state == said.state == (State.SUCCEEDED if is_repeated else State.SKIPPED)
    assert slot.is_good
