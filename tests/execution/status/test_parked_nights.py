"""A night that waits for people is told as that: as no problem, no interruption and no overrun."""

import pytest

from execution.models import Night, State
from execution.notifications import long_waits
from execution.status import health
from execution.status.dry_run import dry_run
from execution.status.morning import letter
from execution.status.morning.report import MorningReport
from execution.status.notices import notices
from execution.systems import ping
from tests.desk import OPERATOR, entry
from tests.forms import Page
from tests.programs import Program, token_for
from tests.to_dos import approve, approver, let_steps_ask, signed, stand

DAILY = {"daily": {}}


@pytest.fixture
def anna(desk):
    let_steps_ask(desk)
    desk.go_to("2027-01-04 22:00")
    entries = entry("first", DAILY, sequence=1), signed(lock="ledger"), entry("later", DAILY)
    desk.apply(*entries, site={"night_window": "22:00-05:00"})
    return approver("anna")


def test_pages_mail_and_monitors_say_what_waits_for_whom(desk, anna, admin_client, admin_user):
    night, _ = desk.night()
    Night.objects.update(for_engines=True)
    desk.go_to("2027-01-05 07:00")
    report, home = MorningReport.of(OPERATOR), Page.at(admin_client, "/admin/").text
    assert report.verdict == "The night waits for people, with no problem so far. 1 manual step has no answer yet."
    assert "Close: Sign off For Mon 4 Jan 2027 · waits for the role accounts since 4 Jan 2027, 22:00" in home
    assert "It waits for the role accounts, since 4 Jan 2027, 22:00" in letter.body(report)
    assert (report.tone, notices(OPERATOR), health.last_night()["result"]) == ("plain", [], "waiting")
    for url in ("/admin/execution/night/", f"/admin/execution/night/{night.pk}/change/"):
        assert "Waiting for people" in Page.at(admin_client, url).text
    told = Program(admin_user)("GET", f"nights/{night.pk}")
    assert (told["state"], told["went_badly"]) == ("waiting", False)
    figures = admin_client.get("/metrics", headers={"Authorization": f"Bearer {token_for(admin_user)}"}).text
    assert 'schedcal_night_succeeded{category=""} 1.0' in figures
    assert 'schedcal_sign_off_wait_seconds{role="accounts"} 32400.0' in figures
    approve(anna)
    assert (
        MorningReport.of(OPERATOR).verdict
        == "The night waits for an engine or the next night run, with no problem so far."
    )
    assert "Waiting for an engine or a night run" in Page.at(admin_client, "/admin/execution/night/").text


def test_a_dry_run_by_day_shows_the_night_that_a_night_run_would_go_on_with(desk, anna):
    desk.night()
    desk.go_to("2027-01-05 07:00")
    approve(anna)
    shown, taken, _, _ = dry_run("", None)
    desk.started = []
    assert desk.night()[0].date == shown.date
    assert [run.entry_code for run, _ in taken] == desk.started == ["close", "later"]


def test_a_problem_before_the_wait_is_not_hidden(desk, anna):
    desk.outcomes["first"] = State.FAILED
    desk.night()
    assert health.last_night()["result"] == "problems"
    assert MorningReport.of(OPERATOR).verdict == "1 problem. 1 manual step has no answer yet."


def test_an_earlier_nights_step_stays_on_the_home_page(desk, anna):
    desk.apply(signed(let_others_pass=True, valid_to="2027-01-04"))
    for _ in range(3):
        desk.night()
        desk.wait(days=1)
    desk.wait(hours=-15)
    report = MorningReport.of(OPERATOR)
    assert (report.verdict, report.earlier) == ("Everything succeeded. 1 manual step has no answer yet.", [])


def test_a_wait_for_its_lock_raises_no_alarm(desk, anna):
    desk.apply(entry("tax", lock="ledger", wait_limit="30min"))
    desk.night()
    desk.start("tax")
    desk.keep_working(desk.engine(), 6)
    assert (desk.run("tax").state, long_waits.long_waits()) == (State.WAITING, [])
    approve(anna)
    assert long_waits.long_waits() == []


def test_a_slow_answer_is_no_overrun(desk, anna, admin_client):
    for hours in [0] * 6 + [10]:
        desk.night()
        desk.wait(hours=hours)
        plan = Page.at(admin_client, f"/admin/plan/?view=week&date={desk.today()}").response.text if hours else ""
        approve(anna)
        stand(desk, engine := desk.engine())
        desk.stop(engine)
        desk.wait(days=0 if hours else 1)
    home = Page.at(admin_client, "/admin/").text
    assert MorningReport.of(OPERATOR).verdict == "Everything succeeded."
    for text in (home, plan):
        assert ("with a wait for people" in text, "over the window" in text) == (True, False)


def test_the_monitor_hears_once_of_the_wait_and_then_of_the_end(desk, anna, web, monkeypatch):
    monkeypatch.setenv(ping.ON_SUCCESS, f"{web.url}/night")
    desk.apply(signed("second", sequence=20))
    desk.night()
    engine, heard = desk.engine(), []
    for approved in (True, False, None):
        for _ in range(2):
            ping.tell_monitor(engine)
        heard.append([request.path for request in web.requests])
        desk.wait(hours=1)
        if approved is not None:
            approve(anna, approved=approved)
            stand(desk, engine)
    assert heard == [["/night"], ["/night"], ["/night", "/night/fail"]]
