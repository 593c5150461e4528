import re
from html import unescape

import pytest
from django.contrib.auth.models import Group as Role
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.html import strip_tags

from calendars.models import Entry, Grant
from execution import clock
from execution.access import roles
from execution.models import Run, State, StepLog
from tests.desk import entry
from tests.reporting import OFFER, SALES, clerk, erp, perform_waiting  # noqa: F401

NIGHTLY = {"daily": {}}


def read(client, address="/admin/"):
    response = client.get(address)
    assert response.status_code == 200
    return " ".join(unescape(strip_tags(response.text.partition("<main")[2].partition(">")[2])).split())


def log_in(client, role=None):
    roles.make_ready_made()
    user = User.objects.create_user("user1")
    user.groups.add(*([Role.objects.get_or_create(name=role)[0]] if role else []))
    client.force_login(user)


@pytest.fixture
def bad_night(desk):
    desk.apply(
        entry("load", NIGHTLY, name="<b>Load</b>", sequence=1, category="A"),
        entry("sum", NIGHTLY, needs=["load"], category="A"),
        entry("other", NIGHTLY, category="A"),
        entry("elsewhere", NIGHTLY, category="B"),
        entry("late", NIGHTLY, category="C"),
        categories=[{"code": code} for code in "ABC"],
    )
    desk.outcomes = {"load": State.FAILED}
    desk.night("A")
    desk.night("B")


def test_every_figure_leads_to_exactly_its_runs(bad_night, admin_client):
    html = admin_client.get("/admin/").text
    assert "<b>Load" not in html
    figures = re.findall(r'href="([^"]+)"><strong>(\d+)</strong> ([a-z ]+)<', html)
    listed = {label: (int(count), admin_client.get(url).context) for url, count, label in figures}
    assert {label: (n, sorted(map(str, [*page["runs"], *page["slots"]]))) for label, (n, page) in listed.items()} == {
        "due": (5, ["<b>Load</b>", "elsewhere", "late", "other", "sum"]),
        "succeeded": (2, ["elsewhere", "other"]),
        "failed": (1, ["<b>Load</b>"]),
        "blocked": (1, ["sum"]),
        "still to run": (1, ["late"]),
    }


@pytest.mark.parametrize(
    ("role", "shown", "hidden"),
    [
        ("operator", "Repair the night", "no role"),
        ("viewer", "A repair reruns 2 runs", "Repair the night"),
        ("program", "This account is for a program", "Load"),
        ("report user", "No report is offered to your roles yet", "Load"),
        (None, "You have no role yet", "Load"),
    ],
)
def test_each_role_sees_what_it_needs(bad_night, client, role, shown, hidden):
    log_in(client, role)
    assert shown in read(client)
    assert hidden not in read(client)


def test_rights_for_single_entries_show_those_and_no_others(bad_night, client):
    log_in(client, "Stock")
    other, load = (Entry.objects.get(code=code) for code in ("other", "load"))
    Grant.objects.create(role=Role.objects.get(name="Stock"), entry=other, view_run=True, start_run=True)
    assert "1 due = 1 succeeded + 0 still to run" in read(client)
    assert "My entries other Log" in read(client)
    for text in (read(client), read(client, "/admin/morning/2027-01-04/due/")):
        assert not re.search("Load|elsewhere|late ", text)
    assert "Duration" in read(client, f"/admin/calendars/entry/{other.pk}/trends/")
    assert client.get(f"/admin/calendars/entry/{load.pk}/trends/").status_code == 403


def test_a_report_user_sees_fresh_lists_failures_and_next_orders(desk, client, erp):  # noqa: F811
    client.force_login(clerk())
    clerk("sales2")
    steps = [{"name": "Germany", "with": {"values": {"country": "Germany"}}}]
    desk.apply(OFFER | {"groups": [{"user": user, "steps": steps} for user in ("sales1", "sales2")]}, reports=[SALES])
    desk.outcomes = {"lists sales1": State.FAILED}
    desk.night()
    assert re.search("did not arrive Sales lists failed.*no lists yet.*It arrives next on the morning", read(client))
    desk.start("lists")
    perform_waiting()
    assert read(client).count("Germany Sales · 1 row") == 1
    assert "did not arrive" not in read(client)


def test_an_empty_site_says_what_to_do_first(db, admin_client):
    assert "Add the first entry" in read(admin_client)


@pytest.mark.parametrize("text", ["yesterday", "2027-02-30", "0001-01-01", "9999-12-31", "2030-01-01"])
def test_a_date_that_has_no_night_gives_last_night_and_says_so(bad_night, admin_client, text):
    assert re.search("so this is last night.*5 due", read(admin_client, f"/admin/?date={text}"))


def test_what_is_running_shows_its_progress_and_the_end_of_its_output(desk, admin_client):
    desk.apply(entry("long", NIGHTLY))
    desk.outcomes = {"long": State.RUNNING}
    desk.night()
    StepLog.objects.all().delete()
    step = {"attempt": 1, "is_failure_step": False, "position": 0, "name": "Copy", "started": clock.now()}
    StepLog.objects.create(run=desk.run("long"), progress=0.4, output="\n".join(map(str, range(5000))), **step)
    assert re.search(r"Running now long Copy · 40% · \S+s 4992 .* 4999", read(admin_client))
    assert "data-live" in admin_client.get("/admin/").text


def test_the_number_of_queries_does_not_grow_with_the_rows(desk, admin_client):
    counts = []
    for size in (2, 15):
        kinds = {"good": {}, "bad": {"sequence": 1}, "once": {"once_per": "day"}, "next": {"needs": ["bad0"]}}
        desk.apply(*(entry(f"{kind}{n}", NIGHTLY, **more) for kind, more in kinds.items() for n in range(size)))
        desk.outcomes = {f"bad{number}": State.FAILED for number in range(size)}
        desk.night()
        Run.objects.filter(state=State.FAILED).update(message="No disk.")
        desk.apply(*(entry(f"late{size}-{number}", NIGHTLY) for number in range(size)))
        read(admin_client)
        with CaptureQueriesContext(connection) as queries:
            assert read(admin_client).count("failed No disk.") == size
        # The switches are read again by the clock, not by the rows.
        counts.append(sum("execution_switches" not in query["sql"] for query in queries))
        desk.wait(days=1)
    assert counts[1] <= counts[0] < 90
