"""Walks every URL and admin action as each role and as a stranger."""

import json
import re
from contextlib import contextmanager
from datetime import date

import pytest
from django.contrib import admin
from django.contrib.auth.models import Group as Role
from django.db import connection, transaction
from django.test import Client
from django.urls import get_resolver, reverse

from calendars.models import Entry, Grant, Note
from calendars.rights import Actor
from calendars.saving import calendar_file
from calendars.saving.orders import orders_of
from execution.models import Engine
from execution.models.feed import FeedLink
from execution.models.interventions import CatchUp
from execution.models.lists import SavedList
from execution.models.logins import ProviderGroup
from execution.models.messages import Message
from execution.policy.intervening import Target
from execution.runs import interventions, nights, pauses, starting
from schedcal.tasks import create_task
from tests.desk import manual
from tests.installation import command, nightly
from tests.programs import browser_of, token_for, user_with
from tests.schedcal.who_may import ACTIONS, CALLS, PAGES
from tests.to_dos import asked_after_a_list

ROLES = {"a": "administrator", "o": "operator", "v": "viewer", "r": "report user", "p": "program", "g": "depot"}
ROLES["d"] = "report author"
CALENDAR = {
    "categories": [{"code": "A"}],
    "companies": [{"code": "DE01"}],
    "calendars": [{"code": "plant"}],
    "locks": [{"code": "erp", "at_once": 2}],
    "reports": [{"code": "sales", "source": "erp", "sql": "select 1"}],
    "entries": [
        nightly("stock"),
        {"code": "vat", "steps": [command("true"), manual("report user")]},
        {"code": "lists", "report": "sales", "roles": ["report user"], "groups": [{"user": "r", "steps": [{}]}]},
    ],
}
# What may be written whoever asks.
BOOKKEEPING = re.compile(r'SELECT|SAVEPOINT|RELEASE|ROLLBACK|UPDATE "execution_token" SET "last_used"', re.IGNORECASE)


def routes(patterns=None, prefix=""):
    for pattern in patterns or get_resolver().url_patterns:
        if hasattr(pattern, "url_patterns"):
            yield from routes(pattern.url_patterns, f"{prefix}{pattern.pattern}")
        else:
            yield f"{prefix}{pattern.pattern}", pattern.name


def page_routes():
    return {route: name or route for route, name in routes() if route not in CALLS}


def model_admins():
    return {f"{model._meta.app_label}_{model._meta.model_name}": each for model, each in admin.site._registry.items()}


class World:
    """One of everything that a URL can name."""

    def __init__(self):
        self.users = {letter: user_with(letter, role) for letter, role in ROLES.items()}
        self.tokens = {letter: token_for(user) for letter, user in self.users.items()} | {"s": "none"}
        calendar_file.apply(CALENDAR, Actor.local())
        stock, lists = Entry.objects.get(code="stock"), Entry.objects.get(code="lists")
        Grant.objects.create(
            role=Role.objects.get(name="depot"),
            entry=stock,
            start_run=True,
            stop_run=True,
            hold_run=True,
            view_run=True,
        )
        (run,), (ordered,) = starting.start("stock", Actor.local()), starting.start("lists", Actor.local())
        saved = SavedList.objects.create(
            run=ordered, position=0, user=self.users["r"], date=run.date, rows=0, folder="x"
        )
        Engine.objects.create(workers=1), Message.objects.create(to="ops@example.org", subject="Failed")
        ProviderGroup.objects.create(name="/finance")
        task_id = create_task("post_order", {"order": 1}, ready=False, user="p")
        feed = FeedLink.issue(self.users["r"], "Phone")
        sign_off, shown = asked_after_a_list("vat")
        catch_up = CatchUp.objects.create(entry_code="stock", first=run.date, last=run.date)
        pause = pauses.pause("A", Actor.local(), since="2099-01-01 10:00")
        self.rows = {name: each.model.objects.order_by("pk").first().pk for name, each in model_admins().items()}
        self.rows |= {"calendars_entry": stock.pk, "execution_run": run.pk}
        self.values = {
            "entry_id": stock.pk,
            "run_id": run.pk,
            "task_id": task_id,
            "catch_up_id": catch_up.pk,
            "user_id": self.users["r"].pk,
            "note_id": Note.objects.create(entry_code="stock", text="Ask the depot.").pk,
            "sign_off_id": sign_off.pk,
            "list_id": saved.pk,
            "token": feed,
            "token_id": self.rows["execution_token"],
            "link_id": FeedLink.objects.get().pk,
            "uidb64": "MQ",
            "code": "stock",
            "number": 1,
            "key": "steps",
            "user": "r",
            "verb": "pause",
            "format": "csv",
            "rest": "x",
            "name": "bank",
            "day": str(run.date),
            "figure": "due",
        }
        self.by_route = {
            "/groups/": {"entry_id": lists.pk},
            "admin/offers/": {"code": "lists"},
            "admin/orders/": {"code": "lists", "key": next(iter(orders_of("lists", "r"))).key},
            "admin/to-dos/": {"list_id": shown.pk},
            "api/to-dos/": {"id": sign_off.pk},
            "/record.": {"format": "xlsx"},
            "api/tasks/": {"id": task_id},
            "api/runs/": {"id": run.pk},
            "api/catch-ups/": {"id": catch_up.pk},
            "api/pauses/": {"id": pause.pk},
            "api/nights/": {"id": self.rows["execution_night"]},
            **{f"admin/{name.replace('_', '/')}/": {"object_id": pk} for name, pk in self.rows.items()},
        }

    def url(self, route):
        values = self.values | {
            name: value for part, its in self.by_route.items() if part in route for name, value in its.items()
        }
        return "/" + re.sub(
            r"<(?:\w+:)?(\w+)>", lambda name: str(values[name[1]]), route.replace("(?P<url>.*)$", "nowhere")
        )


@pytest.fixture
def world(db, monkeypatch):
    # The frame around each page decides nothing, and would take most of the time of 1,800 requests.
    monkeypatch.setattr("execution.status.notices.notices", lambda actor: [])
    monkeypatch.setattr("schedcal.navigation.menu", lambda request: [])
    nights.request_night("", None, Actor.local())
    return World()


@contextmanager
def undone():
    """Gives the statements that changed something."""
    writes = []

    def note(execute, sql, *rest):
        if not BOOKKEEPING.match(sql.lstrip()):
            writes.append(sql)
        return execute(sql, *rest)

    with transaction.atomic(), connection.execute_wrapper(note):
        yield writes
        transaction.set_rollback(True)


def gets_in(client, method, url, body="", **options):
    cookies = dict(client.cookies)
    with undone() as writes:
        response = client.generic(method, url, body, **options)
    client.cookies.load({name: cookie.value for name, cookie in cookies.items()})
    target = response.get("Location", "")
    is_sent_to_log_in = target.startswith("/admin/login/") or (url, target) == ("/admin/logout/", "/admin/")
    is_refused = response.status_code in (401, 403, 404, 405) or is_sent_to_log_in
    assert not (is_refused and writes), (method, url, writes)
    return not is_refused


def differences(found, wanted):
    return {key: f"{found[key]!r}, not {wanted[key]!r}" for key in wanted if set(found[key]) != set(wanted[key])}


def test_the_table_has_every_url_and_admin_action_and_no_other():
    assert set(page_routes().values()) == set(PAGES)
    assert set(CALLS) <= {route for route, _ in routes()}
    offered = {(name, action[1]) for name, each in model_admins().items() for action in each._get_base_actions()}
    assert offered == set(ACTIONS)


def test_each_page_opens_for_those_who_may_and_changes_nothing_for_others(world):
    clients = {letter: browser_of(user) for letter, user in world.users.items()} | {"s": Client()}
    found, wanted = {}, {}
    for route, name in page_routes().items():
        for method, may in zip(("GET", "POST"), PAGES[name], strict=True):
            wanted[method, name] = may
            found[method, name] = "".join(
                key for key, each in clients.items() if gets_in(each, method, world.url(route))
            )
    assert differences(found, wanted) == {}


def test_each_call_is_answered_for_those_who_may_and_a_login_is_no_token(world):
    client, found, wanted = browser_of(world.users["a"]), {}, {}
    day = world.values["day"]
    for route, methods in CALLS.items():
        body = {
            "api/calendar": {"file": "entries: []"},
            "api/interventions": {"action": "hold", "targets": [{"entry": "stock", "date": day}], "reason": "Wait"},
            "api/catch-ups": {"entry": "stock", "from": day, "to": day},
            "api/connections/try": {"kind": "mail"},
            "api/connections/remotes/<name>/host-key": {"fingerprint": "SHA256:x"},
            "api/tasks": {"function": "hand_over"},
            "api/to-dos/<int:id>/answer": {"approved": True},
            "api/runs/<int:id>/problem": {"action": "take"},
            "api/entries/<code>": nightly("stock", name="Stock"),
        }.get(route, {})
        for method in ("GET", "POST", "PUT", "DELETE"):
            wanted[method, route] = methods.get(method, "")
            found[method, route] = "".join(
                letter
                for letter, token in world.tokens.items()
                if gets_in(
                    client,
                    method,
                    world.url(route),
                    json.dumps(body),
                    content_type="application/json",
                    headers={"Authorization": f"Bearer {token}"},
                )
            )
    assert differences(found, wanted) == {}


def test_each_admin_action_takes_effect_only_for_those_who_may(world):
    clients = {letter: browser_of(user) for letter, user in world.users.items()} | {"s": Client()}
    found, day = dict.fromkeys(ACTIONS, ""), world.values["day"]
    for (name, action), (letter, client) in ((each, caller) for each in ACTIONS for caller in clients.items()):
        with transaction.atomic():
            calendar_file.apply(
                {"entries": [nightly("stock", enabled=action != "enable", on_overlap="queue")]}, Actor.local()
            )
            if action == "release":
                interventions.carry_out("hold", [Target("stock", date.fromisoformat(day))], Actor.local(), "Wait")
            with undone() as writes:
                chosen = {"action": action, "index": 0, "_selected_action": world.rows[name]}
                chosen |= {"date": day, "reason": "Asked for"}
                asked = client.post(url := reverse(f"admin:{name}_changelist"), chosen)
                if asked.status_code == 200 and "question" in asked.context:
                    client.post(url, chosen | {"_answered": asked.context["question"].digest})
            transaction.set_rollback(True)
        found[name, action] += letter if writes else ""
    assert differences(found, ACTIONS) == {}


def test_a_menu_offers_only_pages_that_open(db):
    for letter, role in ROLES.items():
        client = browser_of(user_with(letter, role))
        offered = [link["url"] for _, links in client.get("/admin/").context["menu"] for link in links]
        assert {client.get(url, follow=True).status_code for url in offered} == {200}
