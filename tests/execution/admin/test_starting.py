"""What starts or stops work first says what will happen."""

import pytest

from calendars.models import Entry, Grant
from execution.access import switches
from execution.models import Night, Pause, Run, State
from execution.runs import pauses
from tests.desk import OPERATOR, entry
from tests.forms import Page, strict_browser_of
from tests.programs import user_with

LIST = "/admin/calendars/entry/"
COMPANIES = [{"code": "AT01"}, {"code": "DE01"}]


@pytest.fixture
def me(desk):
    desk.standing = desk.engine()
    return strict_browser_of(user_with("admin1", "administrator"))


def start_page(client, code, query=""):
    return Page.at(client, f"{LIST}{Entry.objects.get(code=code).pk}/start/{query}")


def said(page):
    return [each.get_text() for each in page.html.select("#consequences p")]


def test_a_start_names_its_date_and_companies_and_what_it_leaves_out(desk, me):
    desk.apply(entry("post", {"daily": {}}, companies="all"), companies=COMPANIES)
    assert said(start_page(me, "post")) == [
        "post runs for Mon 4 Jan 2027, and for AT01, DE01.",
        "Its steps are those that operator1 saved as revision 1.",
    ]
    stale = start_page(me, "post")
    desk.outcomes["post DE01"] = State.FAILED
    desk.night()

    page = stale.press("Start now")
    assert "What would happen has changed" in page.text
    assert said(page)[0] == "post runs for Mon 4 Jan 2027, and for DE01."
    assert said(page)[1].startswith("It is left out for AT01. ")
    assert not Run.objects.open().exists()
    page.press("Start now")
    assert [run.company for run in Run.objects.open()] == ["DE01"]


def test_a_start_says_that_it_uses_up_a_one_off_or_will_be_blocked(desk, me):
    desk.apply(entry("move", {"once": {"at": "2027-02-01 08:00"}}), entry("a"), entry("b", needs=["a"]))
    assert said(start_page(me, "move"))[1] == (
        "This uses up its one-off of 1 Feb 2027, 08:00:00 CET: it will not run again then."
    )
    assert said(start_page(me, "b"))[1].startswith("It will be blocked. It needs a, which has no run")
    assert not Run.objects.exists()


def test_a_start_that_will_fail_is_not_said_to_be_blocked(desk, me, monkeypatch):
    desk.apply(entry("send", integration=True))
    monkeypatch.setattr(switches, "integrations_are_on", lambda: False)
    assert said(start_page(me, "send"))[1].startswith("It will fail. ")
    desk.start("send")
    desk.work(desk.standing)
    assert desk.run("send").state == State.FAILED


def test_the_list_starts_nothing_before_it_has_said_what_and_plays_the_entries_together(desk, me):
    desk.apply(entry("a", sequence=1), entry("b", needs=["a"]), entry("off", enabled=False))
    page = Page.at(me, LIST).press("Start now…", {"_selected_action": list(Entry.objects.values_list("pk", flat=True))})
    assert said(page) == [
        "a runs for Mon 4 Jan 2027.",
        "b runs for Mon 4 Jan 2027.",
        "off cannot be started. The entry is disabled.",
    ]
    assert not Run.objects.exists()
    assert page.press("Start 2 entries").messages == ["a was started.", "b was started."]


def test_someone_with_the_right_to_one_entry_is_told_that_a_pause_holds_their_start(desk, me):
    desk.apply(entry("a"))
    user = user_with("depot1", "depot")
    Grant.objects.create(role=user.groups.get(), entry=Entry.objects.get(), start_run=True)
    pauses.pause("", OPERATOR)
    page = start_page(strict_browser_of(user), "a")
    waits = "It does not begin yet, but waits. All work is paused, by operator1 (via the command line)."
    assert waits in said(page)
    assert page.press("Start now").messages == [f"a was queued. {waits}"]
    assert "a waiting" in Page.at(page.client, "/admin/my-entries/").text


def test_a_night_run_for_a_date_before_its_entries_existed_says_so_first(desk, me):
    desk.apply(entry("a", {"daily": {}}, companies="all"), companies=COMPANIES)
    page = Page.at(me, "/admin/execution/night/start/").press("Start the night run", {"date": "2026-03-02"})
    assert said(page) == [
        "Check the date. None of these entries existed on Mon 2 Mar 2026, and they run for it all the same.",
        "For Mon 2 Mar 2026 it makes 2 runs, for AT01, DE01: a.",
    ]
    assert not Night.objects.exists()
    page.press("Start the night run")
    assert str(Night.objects.get().date) == "2026-03-02"


def test_stop_asks_and_names_what_needs_the_run(desk, me):
    desk.apply(entry("a"), entry("b", name="Posting", needs=["a"]))
    desk.outcomes["a"] = State.RUNNING
    (run,) = desk.start("a")
    desk.work(desk.standing)
    page = Page.at(me, f"/admin/execution/run/{run.pk}/change/").press("Stop…")
    assert said(page)[-1] == "What needs this run is blocked. These entries need it: Posting."
    assert not desk.run("a").stopped_by
    page.press("Stop the run")
    assert desk.run("a").stopped_by.startswith("admin1")


def test_resuming_all_work_leaves_a_categorys_pause(desk, me):
    desk.apply(categories=[{"code": "A"}, {"code": "B"}])
    for category in ("A", "B", ""):
        pauses.pause(category, OPERATOR)
    page = Page.at(me, "/admin/switches/").press("Resume all work…")
    assert "Another pause stays: Category A is paused." in said(page)
    page.press("Resume")
    assert sorted(Pause.objects.values_list("category", flat=True)) == ["A", "B"]
    assert pauses.resume("", OPERATOR) == 2


def test_a_repair_runs_no_more_than_its_page_showed(desk, me):
    desk.apply(entry("a", {"daily": {}}), entry("b", {"daily": {}}))
    desk.outcomes = {"a": State.FAILED, "b": State.RUNNING}
    desk.night()
    page = Page.at(me, "/admin/repair/2027-01-04/")
    desk.finish("b", State.FAILED)
    page = page.press("Repair the night")
    assert "has changed since you looked" in page.messages[0]
    assert not Run.objects.filter(repair=1).exists()
    page.press("Repair the night")
    assert Run.objects.filter(repair=1).count() == 2


def test_a_date_before_1970_is_refused_at_its_field(desk, me):
    desk.apply(entry("a", {"daily": {}}))
    for url in (start_page(me, "a").url, "/admin/execution/night/start/", "/admin/pending/"):
        assert "Choose a date in the years 1970 to 2999." in Page.at(me, f"{url}?date=0001-01-01").text
