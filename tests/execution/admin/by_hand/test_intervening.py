from datetime import date

import pytest
from django.contrib.auth.models import Group as Role
from django.db import connection
from django.test.utils import CaptureQueriesContext

from calendars.models import Entry, Grant
from execution.models import Run, State
from execution.models.interventions import Intervention
from execution.policy.intervening import Target
from execution.runs import interventions
from execution.status.standing_interventions import standing
from tests.desk import OPERATOR, at, entry
from tests.forms import Page, strict_browser_of
from tests.programs import user_with

NIGHTLY, MONDAY = {"daily": {}}, date(2027, 1, 4)
EVERY_KIND = ["Skip…", "Hold…", "Mark as done…", "Release…"]


@pytest.fixture
def me(desk):
    desk.apply(entry("post", NIGHTLY, name="Posting"), entry("dun", NIGHTLY, name="Dunning", needs=["post"]))
    return strict_browser_of(user_with("olga", "operator"))


def offered(page, within="main"):
    return [link.text for link in page.html.select(f"{within} a.button") if link.text in EVERY_KIND]


def follow(page, label):
    return Page.at(page.client, page.html.main.find("a", string=label)["href"])


def errors(page):
    return {each["data-field"]: each.select_one(".error").text for each in page.html.select(".field.invalid")}


def test_a_row_of_pending_is_skipped_with_a_reason_and_released(me):
    question = Page.at(me, "/admin/pending/").press("Skip…", {"on": "post/2027-01-04/"})
    assert "This also skips Dunning." in question.text
    assert not errors(question)
    question = question.press("Skip")
    assert errors(question) == {"reason": "Give a reason."}
    assert not Intervention.objects.exists()
    pending = question.press("Skip", {"reason": "<b>Audit</b>"})
    assert pending.messages == ["Posting is skipped for Mon 4 Jan 2027."]
    assert "skipped by hand By olga (via the web pages): <b>Audit</b>" in str(pending.table("#pending"))
    follow(Page.at(me, "/admin/"), "Release…").press("Release")
    assert not Intervention.objects.exists()


def test_a_hold_takes_companies_and_an_end_and_keeps_what_was_typed(me, desk):
    desk.apply(entry("vat", NIGHTLY, companies="all"), companies=[{"code": "AT01"}, {"code": "DE01"}])
    question = Page.at(me, "/admin/hold/?on=vat/2027-01-04/AT01")
    assert question.value("company") == "AT01"
    wrong = question.press("Hold", {"reason": "Supplier", "until": "2027-01-03T08:00"})
    assert (list(errors(wrong)), wrong.value("reason")) == (["until"], "Supplier")
    assert list(errors(question.press("Hold", {"company": [], "date": "soon"}))) == ["date", "company"]
    assert not Intervention.objects.exists()
    wrong.press("Check again", {"until": "2027-01-05T08:00"}).press("Hold")
    assert list(Intervention.objects.values_list("company", "until")) == [("AT01", at("2027-01-05 08:00"))]


def test_an_open_hold_says_that_it_keeps_the_next_night_waiting_and_the_plan_lists_it(me, desk):
    desk.apply(entry("stock", NIGHTLY, name="Stock"))
    question = Page.at(me, "/admin/hold/?on=dun/2027-01-04/")
    assert "Stock" in question.text
    assert "Runs of the following nights wait too" in question.text
    question.press("Hold", {"reason": "Supplier"})
    assert offered(Page.at(me, "/admin/plan/?view=week")) == ["Release…"]
    desk.night()
    desk.go_to("2027-01-05 22:00")
    desk.night()
    assert desk.log("stock") == [("01-04", "succeeded"), ("01-05", "waiting")]


def test_it_says_when_it_came_too_late(me, desk):
    question = Page.at(me, "/admin/skip/?on=post/2027-01-04/")
    desk.outcomes["post"] = State.RUNNING
    desk.night()
    answer = question.press("Skip", {"reason": "Audit"})
    assert "That came too late" in answer.text
    assert not Intervention.objects.exists()
    assert offered(Page.at(me, f"/admin/execution/run/{desk.run('post').pk}/change/")) == []


def test_of_ticked_runs_those_that_it_cannot_apply_to_are_named_and_left(me, desk):
    desk.outcomes["dun"] = State.FAILED
    desk.night()
    ticked = {"_selected_action": list(Run.objects.values_list("pk", flat=True))}
    question = Page.at(me, "/admin/execution/run/").press("Mark as done…", ticked)
    assert "Nothing was changed for Posting" in question.text
    question.press("Mark as done", {"reason": "By hand"})
    assert [state for code in ("post", "dun") for _, state in desk.log(code)] == ["succeeded", "failed", "succeeded"]


def test_each_page_offers_what_can_apply_and_a_done_leads_to_the_repair(me, desk):
    viewer = strict_browser_of(user_with("vera", "viewer"))
    flow, plan = "/admin/flow/?entry=post&date=2027-01-04", "/admin/plan/?view=day&date=2027-01-04"
    slot = follow(Page.at(me, plan), "Skip or hold…")
    assert offered(Page.at(me, flow), ".flow-panel")[:3] == offered(slot) == EVERY_KIND[:3]
    assert "Skip" not in Page.at(viewer, plan).text + Page.at(viewer, "/admin/pending/").text
    desk.outcomes["post"] = State.FAILED
    desk.night()
    pk = desk.run("post").pk
    for url in ("/admin/?date=2027-01-04", flow, f"/admin/problems/{pk}/", f"/admin/execution/run/{pk}/change/"):
        page = Page.at(me, url)
        assert offered(page)[:2] == ["Mark as done…", "Skip…"], url
        assert offered(Page.at(viewer, url)) == []
    repair = follow(page, "Mark as done…").press("Mark as done", {"reason": "By hand"})
    assert repair.url == "/admin/repair/2027-01-04/"
    assert offered(Page.at(me, url)) == []


def test_a_right_for_one_entry_names_no_other_and_withdraws_no_other_kind(me):
    user = user_with("dora", "depot")
    Grant.objects.create(role=Role.objects.get(name="depot"), entry=Entry.objects.get(code="post"), skip_run=True)
    interventions.carry_out("hold", [Target(code, date(2027, 1, 6)) for code in ("dun", "post")], OPERATOR, "Wait")
    own = Page.at(client := strict_browser_of(user), "/admin/my-entries/")
    slot = follow(own, "Skip, hold or mark as done…")
    assert offered(slot) == ["Skip…"]
    question = follow(slot, "Skip…")
    assert "This also skips 1 other entry." in question.text
    assert "Dunning" not in own.text + question.text + Page.at(client, "/admin/").text
    assert "does not have the right to hold" in Page.at(client, "/admin/release/?on=post/2027-01-06/").text
    assert Page.at(client, "/admin/skip/?on=dun/2027-01-04/").status == 403


def test_an_address_that_makes_no_sense_changes_nothing_and_leads_nowhere_else(me):
    assert me.get("/admin/skip/?on=post").status_code == 404
    assert "There is no entry 'gone'" in Page.at(me, "/admin/skip/?on=gone/2027-01-04/").text
    assert me.get("/admin/skip/?next=//elsewhere.example/")["Location"] == "/admin/"


def test_what_has_taken_effect_is_no_longer_listed_but_a_hold_is(me, desk):
    desk.apply(entry("stock", {"daily": {"at": "15:00"}}))
    interventions.carry_out("done", [Target("post", MONDAY), Target("stock", MONDAY)], OPERATOR, "By hand")
    interventions.carry_out("hold", [Target("dun", MONDAY)], OPERATOR, "Wait")
    assert len(standing()) == 3
    desk.go_to("2027-01-04 15:00")
    desk.night()
    desk.work(desk.engine())
    assert [each.name for each in standing()] == ["Dunning"]
    assert offered(Page.at(me, "/admin/")).count("Release…") == 1


@pytest.mark.parametrize("url", ["/admin/", "/admin/pending/"])
def test_the_number_of_queries_does_not_grow_with_what_is_skipped(me, desk, url):
    codes, counts = [f"e{number}" for number in range(12)], []
    desk.apply(*(entry(code, NIGHTLY) for code in codes))
    for some in (codes[:2], codes[2:]):
        interventions.carry_out("skip", [Target(code, MONDAY) for code in some], OPERATOR, "Audit")
        me.get(url)
        with CaptureQueriesContext(connection) as queries:
            me.get(url)
        counts.append(sum("execution_switches" not in query["sql"] for query in queries))
    assert counts[0] == counts[1]
