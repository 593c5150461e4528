import re

import pytest
from bs4 import BeautifulSoup
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from calendars.models import Entry
from execution.access import switches
from execution.models import Run
from execution.models.lists import SavedList
from execution.models.messages import Message
from execution.runs import pauses
from tests.desk import OPERATOR
from tests.ordering import ORDER, boxes, fixed, form, groups, link, sales1  # noqa: F401
from tests.questions import agree, consequences
from tests.reporting import OFFER, SALES, clerk, erp, offer, perform_waiting, step  # noqa: F401

pytestmark = pytest.mark.usefixtures("sales1")


def stored(index=0):
    return Entry.objects.get().definition_with_groups().groups[index]


def preview(client, **more):
    return " ".join(re.sub("<.*?>", " ", client.post(ORDER, form(_preview="", **more)).text).split())


def test_each_order_has_a_group_and_a_heading_of_its_own(client):
    for each in (form(), form("France"), form("Peru", when="weekdays", weekdays=["tue"])):
        assert client.post(ORDER, each).status_code == 302
    assert groups() == {"sales1/1": ["Germany"], "sales1/2": ["France"], "sales1/3": ["Peru"]}
    assert list(boxes(client)) == ["Sales: Germany", "Sales: France", "Sales: Peru"]
    assert "exactly this already" in client.post(ORDER, form()).text


def ticked_formats(page):
    return [box["value"] for box in BeautifulSoup(page.text, "html.parser").select("input[name$=formats][checked]")]


def test_a_new_order_proposes_xlsx_and_a_stored_one_that_names_no_format_keeps_csv(desk, client):
    desk.apply(offer(step()))
    assert (ticked_formats(client.get(ORDER)), ticked_formats(client.get(link(0)))) == (["xlsx"], ["csv"])
    client.post(ORDER, form("France", formats="xlsx"))
    client.post(link(0), form("Peru"))
    assert [ticked_formats(client.get(link(index))) for index in (0, 1)] == [["csv"], ["xlsx"]]
    assert [each.settings.get("formats") for each in (stored(0).steps[0], stored(1).steps[0])] == [None, ["xlsx"]]


def test_an_operator_who_orders_for_a_clerk_is_proposed_xlsx_too(desk, client):
    desk.apply(offer(step()))
    client.force_login(User.objects.create_superuser("admin"))
    entry = Entry.objects.get().pk
    window = reverse("admin:entry_group", args=[entry, "sales1", 1])
    assert ticked_formats(client.get(reverse("admin:entry_group_add", args=[entry]))) == ["xlsx"]
    assert ticked_formats(client.post(window, {"_row": "steps:new1"})) == ["xlsx"]
    assert ticked_formats(client.get(window)) == ["csv"]


def test_the_preview_names_the_morning_and_the_period(client):
    assert preview(client).startswith(
        "It will arrive on the morning of Tue 5 Jan 2027. From: Tue 1 Dec 2026 To: Thu 31 Dec 2026"
    )
    assert "Tue 2 Feb 2027. From: Fri 1 Jan 2027 To: Sun 31 Jan 2027" in preview(client, when="monthly", day="1")
    assert "From: Tue 3 Nov 2026" in preview(
        client, **{"values.first": "a fixed date", "values.first.day": "2026-11-03"}
    )
    assert preview(client, when="weekdays") == "Choose at least one day."
    assert "is that of Mon 4 Jan 2027" in preview(client, when="once", night="2027-01-03")
    assert groups() == {}


@pytest.mark.parametrize("when", ["nightly", "once"])
def test_an_order_after_the_night_run_began_arrives_when_the_preview_said(desk, client, when):
    desk.go_to("2027-01-04 23:00")
    desk.night()
    said = preview(client, when=when)
    client.post(ORDER, form(when=when))
    desk.go_to("2027-01-05 22:00")
    desk.night()
    day = Run.objects.get(state="succeeded").date
    assert "the morning of Wed 6 Jan 2027" in said
    assert f"The run's date is {day:%a} {day.day} Jan" in said


def test_where_engines_start_the_night_only_an_order_that_has_run_waits_for_the_next(desk, client):
    desk.apply(site={"night_window": "22:00-05:00", "engine_starts_night": True})
    client.post(ORDER, form())
    desk.go_to("2027-01-04 23:00")
    desk.night()
    assert "the morning of Wed 6 Jan" in client.post(link(0), form("Peru", _preview="")).text
    assert "the morning of Tue 5 Jan" in preview(client)
    assert "the morning of Tue 5 Jan" in preview(client, when="once")


def test_a_one_off_that_has_run_takes_no_further_order(desk, client):
    for day, country in ((4, "Germany"), (5, "France")):
        client.post(ORDER, form(country, when="once"))
        desk.go_to(f"2027-01-0{day} 22:00")
        desk.night()
        desk.wait(hours=12)
    assert list(Run.objects.order_by("id").values_list("group", "state")) == [
        (f"sales1/{n}", "succeeded") for n in (1, 2)
    ]
    assert client.get(reverse("admin:orders")).text.count("It has had its run.") == 2


def test_an_order_is_changed_paused_and_removed_among_the_others_of_its_group(desk, client):
    desk.apply(offer(step(), step("France")))
    assert 'value="Germany"' in client.get(link(0)).text
    client.post(link(0), form("Peru", email="on", print="office"))
    assert groups() == {"sales1/1": ["Peru", "France"]}
    client.post(link(0, "pause"))
    assert [each.enabled for each in stored().steps] == [False, True]
    client.post(link(1, "pause"))
    assert not stored().enabled
    client.post(link(1, "resume"))
    assert [each.enabled for each in stored().steps] == [False, True]
    client.post(link(1), form("France", when="monthly", day="31"))
    assert groups() == {"sales1/1": ["Peru"], "sales1/2": ["France"]}
    removal = link(0, "remove")
    agree(client, removal)
    assert "changed or removed meanwhile" in client.post(removal, follow=True).text
    client.post(ORDER, form("Chile"))
    assert groups() == {"sales1/2": ["France"], "sales1/3": ["Chile"]}


@pytest.mark.usefixtures("erp")
def test_a_try_runs_that_order_alone_and_makes_no_other_good(desk, client):
    desk.apply(offer(step(email=True), step("France", email=True), step("Peru") | {"enabled": False}))
    desk.outcomes["lists sales1"] = "failed"
    desk.go_to("2027-01-04 22:00")
    desk.night()
    assert consequences(client.post(link(1, "try"))) == [
        "Only this order runs, with the date Mon 4 Jan 2027.",
        "Its list is saved, and mailed to you.",
        "Its schedule stays as it is.",
    ]
    assert Run.objects.count() == 1
    for index in (1, 2):
        assert "No engine is running" in agree(client, link(index, "try"), follow=True).text
    perform_waiting()
    assert sorted(SavedList.objects.values_list("name", flat=True)) == ["France", "Peru"]
    assert [message.subject for message in Message.objects.exclude(attachments=[])] == ["France, Mon 4 Jan 2027"]
    assert Run.objects.ended_badly().not_made_good().count() == 1
    client.force_login(User.objects.create_superuser("admin"))
    page = client.get(reverse("admin:execution_run_change", args=[Run.objects.get(group="sales1/1.2").pk])).text
    assert ("France" in page, "Germany" in page) == (True, False)


def test_a_try_that_waits_is_cancelled_when_its_order_is_removed(desk, client):
    desk.apply(offer(step(), step("France")))
    agree(client, link(0, "try"))
    agree(client, link(0, "remove"))
    desk.work(desk.engine())
    assert list(Run.objects.values_list("state", "cause_code")) == [("cancelled", "group-removed")]


def test_an_order_can_be_removed_without_the_role_unless_an_operator_set_it_up(desk, client):
    client.post(ORDER, form())
    User.objects.get().groups.clear()
    assert "no longer offered to any of your roles" in boxes(client)["Sales: Germany"]
    agree(client, link(0, "remove"))
    assert groups() == {}
    desk.apply(OFFER | {"roles": [], "groups": [{"user": "sales1", "number": 2, "steps": [step()]}]})
    assert "Only an operator" in client.post(link(0, "remove"), follow=True).text
    assert groups() == {"sales1/2": ["Germany"]}


@pytest.mark.usefixtures("erp")
def test_orders_that_differ_only_in_their_dates_differ_in_title_subject_and_file_name(desk, client):
    name = "The invoices of all our customers, summed up by city"
    for last in ("2026-12-15", "2026-12-31"):
        client.post(ORDER, form(name=name, email="on", **fixed(first="2026-12-01", last=last)))
    titles = [f"{name} (To Tue 15 Dec 2026)", f"{name} (To Thu 31 Dec 2026)"]
    assert list(boxes(client)) == titles
    desk.start("lists")
    perform_waiting()
    assert sorted(message.subject for message in Message.objects.all()) == sorted(
        f"{each}, Mon 4 Jan 2027" for each in titles
    )
    assert len({saved.file_name("csv") for saved in SavedList.objects.all()}) == 2


def test_a_period_that_ends_before_it_begins_is_refused(desk, client):
    backwards = fixed(first="2026-12-31", last="2026-12-01")
    assert preview(client, **backwards).startswith("“From” lies after “To”")
    assert "“From” lies after “To”" in client.post(ORDER, form(**backwards)).text
    assert groups() == {}
    desk.go_to("2027-02-01 12:00")
    month_so_far = {"values.first": "first day of this month", "values.last": "the day before"}
    assert client.post(ORDER, form(**month_so_far)).status_code == 302


def test_a_one_off_that_has_run_is_not_said_to_run_again(desk, client):
    client.post(ORDER, form(when="once"))
    desk.go_to("2027-01-04 22:00")
    desk.night()
    assert "Pause" not in boxes(client)["Sales: Germany"]
    client.post(link(0, "pause"))
    assert "no longer paused. It has had its run." in client.post(link(0, "resume"), follow=True).text


@pytest.mark.usefixtures("erp")
def test_an_empty_list_is_left_out_where_that_was_ordered(desk, client):
    for country in ("Germany", "Peru"):
        client.post(ORDER, form(country, email="on", skip_empty="on"))
    client.post(ORDER, form("Chile", email="on"))
    desk.apply({"code": "system", "steps": [step("Chad", report="sales", print="office", when_empty="skip")]})
    for code in ("lists", "system"):
        desk.start(code)
    perform_waiting()
    ends = {
        saved.name: (bool(saved.rows), bool(saved.mailed_to or saved.warnings)) for saved in SavedList.objects.all()
    }
    assert ends == {
        "Sales: Germany": (True, True),
        "Sales: Peru": (False, False),
        "Sales: Chile": (False, True),
        "Chad": (False, False),
    }


@pytest.mark.usefixtures("erp")
def test_a_clerk_reads_names_of_companies_and_finds_saved_lists_in_either_case(desk, client):
    desk.apply(OFFER | {"companies": "all"}, companies=[{"code": "DE01", "name": "Nord Handel"}])
    client.force_login(clerk("sales2", companies=["DE01"]))
    assert "It is for Nord Handel" in preview(client)
    for each in (form(name="Übersicht (Köln)", email="on"), form("France")):
        client.post(ORDER, each)
    desk.start("lists")
    perform_waiting()
    for name in ("orders", "saved_lists", "index", "profile"):
        text = BeautifulSoup(client.get(reverse(f"admin:{name}")).text, "html.parser").get_text()
        assert ("Nord Handel" in text, "DE01" in text, "Time plan" in text) == (True, False, False), name
    assert Message.objects.get().subject == "Übersicht (Köln), Nord Handel, Mon 4 Jan 2027"

    def found(search):
        page = BeautifulSoup(client.get(reverse("admin:saved_lists"), {"q": search}).text, "html.parser")
        return sorted(each.text for each in page.select("#lists strong"))

    assert found("übersicht (KÖLN") == found("germany nord") == ["Übersicht (Köln)"]
    assert (len(found("2027-01-04")), found(".*"), found("Peru\0")) == (2, [], [])
    client.force_login(User.objects.get(username="sales1"))
    assert found("übersicht") == []


def test_my_orders_makes_no_more_queries_for_more_orders(desk, client):
    counts = []
    for many in (2, 2, 30):
        desk.apply(OFFER | {"groups": [{"user": "sales1", "steps": [step()]}] * many}, site={"night_window": None})
        switches.forget()
        with CaptureQueriesContext(connection) as queries:
            client.get(reverse("admin:orders"))
        counts.append(len(queries))
    assert counts[1] == counts[2]


def test_a_schedule_of_the_operators_is_offered_first(desk, client):
    desk.apply(OFFER | {"schedules": [{"daily": {"at": "00:05"}}]})
    assert '<option value="usual" selected>Every day at 00:05' in client.get(ORDER).text
    assert "on Tue 5 Jan 2027, soon after 00:05" in preview(client, when="usual")


def test_a_clerk_reaches_neither_anothers_orders_nor_a_report_that_is_not_offered(desk, client):
    desk.apply(offer(step()))
    theirs = [link(0), link(0, "remove"), link(0, "pause"), link(0, "try")]
    for user in (clerk("sales2"), clerk("buyer1", role="Purchasing")):
        client.force_login(user)
        for url in theirs:
            assert "Germany" not in client.post(url, form("Peru"), follow=True).text
    assert client.post(ORDER, form()).status_code == 404
    assert "Sales lists" not in client.get(reverse("admin:offers")).text
    assert (groups(), Run.objects.count()) == ({"sales1/1": ["Germany"]}, 0)


def test_a_try_in_a_pause_does_not_say_that_it_has_started(desk, client):
    desk.apply(offer(step(), step("France")))
    desk.engine()
    assert "has started" in agree(client, link(0, "try"), follow=True).text
    pauses.pause("", OPERATOR)
    assert "Work is paused, so it waits" in agree(client, link(1, "try"), follow=True).text
