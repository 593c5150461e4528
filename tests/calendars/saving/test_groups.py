"""User groups are records of their own."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.db.models import Model, ProtectedError
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from calendars.documents.faults import NeedsConfirming
from calendars.models import Entry, GroupRevision, Revision
from calendars.saving import calendar_file
from calendars.saving.entries import delete_entries, restore_entry, save_entry
from execution.models import Run
from execution.models.access import AuditRecord
from execution.models.messages import Message
from execution.status.why.answer import answer
from tests.desk import OPERATOR
from tests.ordering import ORDER, form, groups, link, sales1  # noqa: F401
from tests.questions import agree
from tests.reporting import OFFER, SALES, make_sqlite, offer, step
from tests.upgrade.visitor import Visitor

with_clerk = pytest.mark.usefixtures("sales1")


@with_clerk
def test_one_more_order_costs_the_same_among_2000_as_among_20(desk, client, monkeypatch):
    costs, read, from_db = [], [], Model.from_db.__func__
    monkeypatch.setattr(Model, "from_db", classmethod(lambda *row: read.append(1) or from_db(*row)))
    for count in (20, 2000):
        users = User.objects.bulk_create(User(username=f"{count}-{n}") for n in range(count // 10))
        desk.apply(OFFER | {"groups": [{"user": user.username, "steps": [step()]} for user in users] * 10})
        client.post(ORDER, form("Chile"))
        agree(client, link(0, "remove"))
        read.clear()
        with CaptureQueriesContext(connection) as queries:
            assert client.post(ORDER, form()).status_code == 302
        costs.append((len(queries), len(read), len(repr(GroupRevision.objects.latest("id").document))))
        agree(client, link(0, "remove"))
    assert costs[0] == costs[1]
    assert Revision.objects.count() == 1


def test_fifty_clerks_who_order_at_once_all_succeed(site):
    keys = site.python(
        "from django.contrib.auth.models import Group, User\n"
        "from django.test import Client\n"
        "role = Group.objects.create(name='Sales')\n"
        "for n in range(50):\n"
        "    (client := Client()).force_login(role.user_set.create(username=f'clerk{n}', is_staff=True))\n"
        "    print(*(f'{each.key}={each.value}' for each in client.cookies.values()))"
    )
    site.apply(OFFER, reports=[SALES])
    server = site.serve("--no-engine")

    def order(cookie):
        clerk = Visitor().at(server)
        clerk._session.cookies.set(*cookie.split("="))
        return "is ordered" in clerk.submit(ORDER, form()).text

    with ThreadPoolExecutor(50) as pool:
        assert list(pool.map(order, keys.split())) == [True] * 50
    assert site.sql("select count(*) from execution_cursor where next_date is not null") == [(50,)]


def test_an_engine_makes_no_list_of_a_stopped_order_and_goes_on_with_the_next(site):
    site.env["SCHEDCAL_SOURCE_ERP"] = make_sqlite(site.home / "erp.sqlite")
    site.python("from tests.reporting import clerk; clerk()")
    site.apply(offer(step() | {"stopped": "From has changed."}, step("France")), reports=[SALES])
    run = site.night(status=1)["lists"]
    assert (run["cause"], ["france" in path for path in run["files"]]) == ("order-stopped", [True])


@with_clerk
def test_orders_and_the_entrys_revisions_leave_each_other_alone(client):
    client.post(ORDER, form())
    save_entry(OFFER | {"sequence": 5}, OPERATOR, based_on=1)
    client.post(ORDER, form("France"))
    Revision.objects.filter(number=1).update(document=Revision.objects.get(number=1).document | offer(step("Peru")))
    restore_entry(Revision.objects.get(number=1), OPERATOR)
    assert (groups(), Entry.objects.get().sequence) == ({"sales1/1": ["Germany"], "sales1/2": ["France"]}, 100)


@with_clerk
def test_a_run_takes_its_order_as_it_is_when_it_begins_and_keeps_that(desk, client):
    client.post(ORDER, form())
    desk.go_to("2027-01-04 22:00")
    _, engine = desk.open_night()
    client.post(link(0), form("France"))
    desk.work(engine)
    client.post(link(0), form("Peru"))
    run = Run.objects.get()
    assert (run.state, run.main_steps[0].name) == ("succeeded", "Sales: France")
    assert run.document["groups"][0]["steps"][0]["name"] == "Sales: France"


@with_clerk
def test_a_change_is_in_the_audit_trail_and_the_history_which_brings_a_group_back(client):
    client.post(ORDER, form())
    client.post(link(0), form("France"))
    client.force_login(User.objects.create_superuser("admin"))
    entry = Entry.objects.get().pk
    agree(client, reverse("admin:entry_group", args=[entry, "sales1", 1]), {"_remove": ""})
    assert (groups(), Message.objects.get().subject) == ({}, "Your order of Sales lists has stopped")
    records = AuditRecord.objects.filter(kind="Order").order_by("id")
    assert [(each.by.split()[0], each.verb) for each in records] == [
        ("sales1", "added"),
        ("sales1", "changed"),
        ("admin", "deleted"),
    ]
    ((_, was, now),) = records[1].changes
    assert ("country: Germany" in was, "country: France" in now) == (True, True)
    history = reverse("admin:entry_group_history", args=[entry])
    assert "Removed by admin" in client.get(history).text
    agree(client, history, {"revision": GroupRevision.objects.latest("id").pk})
    assert groups() == {"sales1/1": ["France"]}


@with_clerk
def test_a_file_brings_back_no_order_that_its_clerk_removed_until_an_export_has_been_applied(desk, client):
    desk.apply(offer(step(), step("France")))
    agree(client, link(1, "remove"))
    with pytest.raises(NeedsConfirming, match=r"entries\[lists\]: sales1 .* removed group 1 of sales1, step “France”"):
        desk.apply(offer(step(), step("France")))
    calendar_file.apply(calendar_file.export(), OPERATOR)
    assert desk.apply(offer(step(), step("France")))[0].verb == "changed"


@with_clerk
def test_why_tells_who_paused_a_group_and_when_it_did_not_exist(desk, client):
    yesterday = desk.today()
    desk.wait(days=1)
    client.post(ORDER, form())
    client.post(link(0, "pause"))
    paused = desk.today()
    desk.wait(days=2)
    desk.apply(OFFER | {"sequence": 5})
    client.post(link(0, "resume"))
    reasons = [next(iter(answer("lists", day).reasons)).text for day in (yesterday, paused)]
    assert reasons == [
        "This user group did not exist at that time.",
        "Its user group was paused on 5 Jan 2027, 12:00:00, by sales1.",
    ]


@with_clerk
def test_orders_keep_their_user_from_being_deleted_only_while_their_entry_exists(desk):
    desk.apply(offer())
    with pytest.raises(ProtectedError):
        User.objects.get().delete()
    delete_entries(["lists"], OPERATOR)
    User.objects.get().delete()
    restore_entry(Revision.objects.get(number=1), OPERATOR)
    assert groups() == {}
