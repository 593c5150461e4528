"""Walks every URL as a user who is limited to DE01. Each run holds a marker, and only DE01's may show."""

import io
import re
import zipfile
from collections import defaultdict
from datetime import date, timedelta
from itertools import product
from operator import itemgetter

import pytest
from django.db import transaction
from django.test import Client
from django.urls import reverse

from calendars.models import Entry, Revision
from calendars.rights import Actor
from execution import clock
from execution.models import CatchUp, FileWait, Night, Run, SignOff, State, StepLog
from execution.models.feed import FeedLink
from execution.models.lists import SavedList
from execution.models.messages import Message
from execution.models.run import ARRIVED
from execution.policy.catching_up import Range
from execution.policy.intervening import Target
from execution.policy.values.value import Value, stored_values
from execution.runs import catch_ups, interventions, tasks
from execution.status import problems
from tests.companies import COMPANIES, limited
from tests.desk import OPERATOR, entry, manual, wait
from tests.installation import command
from tests.programs import Program, browser_of, token_for, user_with
from tests.reporting import OFFER, SALES, clerk, step
from tests.schedcal.test_who_may import routes
from tests.to_dos import let_steps_ask

OWN, OTHER, NO_COMPANY = "DE01", "AT01", ""
MARKERS = {OWN: "zzown", OTHER: "zzforeign", NO_COMPANY: "zzforeign"}
NIGHT, EARLIER = date(2027, 1, 4), date(2027, 1, 2)
CALLED = {"action": "entry", "with": {"code": "part"}}
# Beside the bare address. A search must not find, count or repeat what is hidden, so it asks for a part of the marker.
QUERIES = {
    "index": ["deadlines=all", f"date={NIGHT - timedelta(days=1)}"],
    "execution_run_changelist": ["q=zz", "page=print", f"company={OTHER}", "state=problems"],
    "export_log": [f"first={EARLIER}&last=2027-01-31"],
    "saved_lists": ["q=zz"],
    "pending": ["page=print"],
    "entry_why": [f"date={NIGHT}"],
    "entry_trends": [f"for={OTHER}"],
    "plan": [f"view=day&date={NIGHT}&every=1", f"view=week&company={OTHER}"],
    "flow": [f"date={NIGHT}&view=table", f"entry=post&date={NIGHT}", "entry=ledger", f"entry=stock&company={OTHER}"],
    "flow_record": [f"date={NIGHT}", f"entry=post&date={NIGHT}", "entry=ledger"],
    "skip": [f"on=stock/{NIGHT}/", f"on=stock/{NIGHT}/{OTHER}"],
    "release": ["on=stock/2027-01-06/"],
    "read_flow": [f"date={NIGHT}"],
}
# By what is marked, some of the places where the user's own must show.
SHOWN = {
    "output": {"execution_run_change", "run_output", "list_runs", "read_run"},
    "value": {"execution_run_change", "list_runs"},
    "message": {"index", "execution_run_changelist", "export_log", "entry_why", "problem", "repair_night"}
    | {"flow_record", "execution_night_change"},
    "list": {"saved_lists", "execution_run_change"},
    "reason": {"index", "pending", "catch_up", "list_interventions", "list_catch_ups"},
    "note": {"index", "problem", "list_problems", "read_problem"},
    "argument": {"tasks", "task"},
    "question": {"to_do", "list_to_dos"},
    "file": {"index"},
}


def plant(run):
    mark, now = MARKERS[run.company], clock.now()
    changes = {"values": stored_values({"iban": Value.of(f"{mark}-value")}), "counters": {f"{mark}-counter": 1}}
    if run.state == State.FAILED:
        changes |= {"message": f"{mark}-message", "cause_code": "step-failed"}
        changes["cause_details"] = {"step": "Shell", "error": f"{mark}-message"}
    if run.company == OTHER and run.ended:
        changes["name"] = f"{mark}-name"
    Run.objects.filter(pk=run.pk).update(**changes)
    step = {"attempt": 9, "is_failure_step": False, "position": 0, "state": State.FAILED, "started": now, "ended": now}
    StepLog.objects.create(run=run, name="Shell", output=f"{mark}-output", message=f"{mark}-step", **step)
    place = {"run": run, "company": run.company, "date": run.date}
    SavedList.objects.create(**place, position=0, rows=1, folder="x", name=f"{mark}-list")
    Message.objects.create(run=run, to="ops@example.org", subject=f"{mark}-mail", error="Refused")
    SignOff.objects.filter(run=run).update(text=f"{mark}-question")
    FileWait.objects.filter(run=run).update(file=f"{mark}-file")


@pytest.fixture
def firm(desk, monkeypatch, tmp_path):
    """The morning after a night in which all went wrong, for both companies and for none."""
    # The menu holds nothing of a run, and would take a good part of the time.
    monkeypatch.setattr("schedcal.navigation.menu", lambda request: [])
    let_steps_ask(desk)
    nightly, each = {"daily": {}}, {"companies": [OTHER, OWN]}
    desk.go_to("2027-01-01 12:00")
    desk.apply(
        entry("stock", nightly, **each, deadline="06:00"),
        entry("ledger", nightly),
        entry("post", nightly, **each, needs=["stock", "ledger"], deadline="06:00"),
        entry("chain", nightly, steps=[CALLED]),
        entry("part", **each),
        entry("vat", **each, steps=[command("true"), manual()]),
        entry("payroll", steps=[command("true"), manual()]),
        entry("fetch", **each, steps=[wait(tmp_path / "*.csv", until="20h")]),
        entry("bank", **each, lock="erp", deadline="1h"),
        companies=COMPANIES,
    )
    desk.outcomes = dict.fromkeys(["stock AT01", "stock DE01", "ledger", "part AT01", "part DE01"], State.FAILED)
    desk.outcomes["bank AT01"] = State.RUNNING
    desk.go_to(f"{NIGHT} 22:00")
    desk.night()
    desk.go_to("2027-01-05 04:00")
    engine = desk.engine()
    (holder,) = desk.start("bank", company=OTHER)
    desk.work(engine)
    Run.objects.filter(pk=holder.pk).update(variant={ARRIVED: {"file_name": f"{MARKERS[OTHER]}-arrival"}})
    desk.start("bank", company=OWN), desk.start("vat"), desk.start("payroll"), desk.start("fetch")
    desk.keep_working(engine, hours=3)
    for company, mark in MARKERS.items():
        asked = tasks.Request("post_order", {"order": 1, "note": f"{mark}-argument"}, ready=False, company=company)
        tasks.create(asked, OPERATOR)
    for company in (OTHER, OWN):
        reason = f"{MARKERS[company]}-reason"
        interventions.carry_out("hold", [Target("stock", date(2027, 1, 6), (company,))], OPERATOR, reason)
        catch_ups.start(Range("stock", EARLIER, EARLIER, company), OPERATOR, reason)
    for run in Run.objects.all():
        plant(run)
    for run in Run.objects.filter(entry_code="stock", state=State.FAILED):
        problems.handle(run, Actor.local(), problems.Action.TAKE, f"{MARKERS[run.company]}-note")


def things_of(company):
    """By a part of the route, the ids that it can name."""
    runs = Run.objects.filter(company=company)
    codes = ["stock", "post", "bank"] if company == OWN else ["stock", "ledger"]
    telling = runs.filter(entry_code__in=codes).exclude(date=EARLIER)
    rows = {
        "run": telling,
        "tasks": runs.filter(entry_code=""),
        "to-dos": SignOff.objects.filter(run__in=runs),
        "lists": SavedList.objects.filter(run__in=telling)[:1],
        "catch-ups": CatchUp.objects.filter(runs__in=runs).distinct(),
    }
    return {name: [row.pk for row in its] for name, its in rows.items()}


def addresses(user):
    """Each route's name and address, with whether that names something of another company or of none."""
    entries = Entry.objects.filter(code__in=["stock", "ledger", "bank"])
    things = {company: things_of(company) for company in MARKERS}
    named = {
        "entry_id": [each.pk for each in entries],
        "code": [each.code for each in entries],
        "day": [NIGHT],
        "figure": ["due", "failed"],
        "format": ["xlsx"],
        "token": [FeedLink.issue(user, "Phone")],
        "list_id": things[OWN]["lists"],
    }
    rows = {"/entry/": named["entry_id"][:1], "night": [Night.objects.get().pk]}
    # Only Django's own redirects have no name.
    for route, name in filter(itemgetter(1), routes()):
        holes = re.findall(r"<(?:\w+:)?(\w+)>", route)
        kind = next((each for each in things[OWN] if re.search(rf"/({each}s?|problems)/<", route)), None)
        ids = [(pk, company != OWN) for company in things for pk in things[company][kind]] if kind else [(None, False)]
        by_route = next((its for part, its in rows.items() if part in route), [1])
        for pk, is_foreign in ids:
            values = ([pk] if pk and hole == holes[0] else named.get(hole, by_route) for hole in holes)
            for chosen in product(*values):
                url = "/" + re.sub(r"<[^>]+>", "{}", route).format(*chosen)
                yield from ((name, f"{url}?{query}", is_foreign) for query in ["", *QUERIES.get(name, ())])


def text_of(response):
    content = b"".join(response.streaming_content) if response.streaming else response.content
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as workbook:
            content = b"".join(map(workbook.read, workbook.namelist()))
    return content.decode(errors="replace") + str(response.headers)


def test_no_page_or_call_shows_what_is_not_of_the_users_companies(firm):
    user = limited("dora", OWN, roles=["administrator", "accounts"])
    browser, program = browser_of(user), Client(headers={"Authorization": f"Bearer {token_for(user)}"})
    hidden = set(Run.objects.exclude(company=OWN).values_list("pk", flat=True))
    leaks, shown = [], defaultdict(set)
    for name, url, is_foreign in addresses(user):
        client = browser if url.startswith("/admin/") else program
        with transaction.atomic():
            response = client.get(url)
            if response.status_code == 405 and name != "logout":
                response = client.post(url, "{}", "application/json")
            text = text_of(response)
            transaction.set_rollback(True)
        links = hidden & set(map(int, re.findall(r"/execution/run/(\d+)/change", text)))
        if found := [*re.findall(rf"{MARKERS[OTHER]}-\w+", text), *links]:
            leaks.append((url, *set(found)))
        if is_foreign and response.status_code not in (403, 404, 422):
            leaks.append((url, response.status_code))
        for what in re.findall(rf"{MARKERS[OWN]}-(\w+)", text):
            shown[what].add(name)
    assert not leaks, "\n".join(map(str, leaks))
    assert {what: pages - shown[what] for what, pages in SHOWN.items() if pages - shown[what]} == {}


def test_of_the_orders_in_the_calendar_they_see_only_their_own(desk):
    desk.apply(companies=COMPANIES)
    clerk("zzforeign", [OTHER])
    user = limited("dora", OWN, roles=["operator", "Sales"])
    groups = [
        {"user": name, "steps": [step(f"{mark}-order")]} for name, mark in (("zzforeign",) * 2, ("dora", "zzown"))
    ]
    desk.apply(OFFER | {"companies": "all", "groups": groups}, reports=[SALES])
    stored = Entry.objects.get()
    # Release 0.1.0 kept the groups in the entry's own revisions.
    for number, held in ((8, []), (9, groups)):
        Revision.objects.create(entry_code="lists", number=number, document=stored.revision.document | {"groups": held})
    pages = [
        reverse("admin:entry_print", args=[stored.pk]),
        reverse("admin:entry_group_history", args=[stored.pk]),
        reverse("admin:export_file"),
        history := reverse("admin:entry_history", args=["lists"]),
        f"{history}9/",
    ]

    def texts_for(reader):
        browser, program = browser_of(reader), Program(reader)
        calls = [str(program("GET", call)) for call in ("entries", "entries/lists", "calendar")]
        return [*calls, *(text_of(browser.get(url)) for url in (*pages, reverse("admin:plan")))]

    assert all("zzforeign" in text for text in texts_for(user_with("otto", "operator")))
    shown = texts_for(user)
    assert not any("zzforeign" in text for text in shown)
    assert all("dora" in text for text in shown)
    assert all("zzown-order" in text for text in shown[:6])
