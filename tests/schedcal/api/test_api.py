import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.request import Request, urlopen

import pytest
from django.test import Client

from calendars.models import Entry, Grant
from calendars.rights import Actor
from execution import clock
from execution.access import tokens
from execution.models import Engine, Run
from execution.models.access import Token
from execution.runs import transitions
from tests.installation import command, nightly
from tests.programs import MODULES, Program, fields_of, token_for, user_with

ORDER = {"function": "post_order", "args": {"order": 1}}


@pytest.fixture
def shop(db):
    return Program(user_with("shop", "program"))


@pytest.fixture
def chief(db):
    return Program(user_with("chief", "administrator"))


def test_a_task_is_made_set_ready_and_cancelled(shop):
    assert shop("GET", "tasks/can-create") == {"can_create": True}
    task = shop("POST", "tasks", ORDER | {"ready": False, "failure_function": "tell_accounts"}, 201)
    assert (task["state"], task["ready"], task["failure_function"]) == ("waiting", False, "tell_accounts")
    assert shop("POST", f"tasks/{task['id']}/ready")["ready"]
    later = shop("POST", f"tasks/{task['id']}/ready", {"not_before": "2099-01-01T00:00:00Z"})
    assert later["due"] == "2099-01-01T01:00:00+01:00"
    assert shop("POST", f"tasks/{task['id']}/cancel")["state"] == "cancelled"
    assert "has ended" in shop("POST", f"tasks/{task['id']}/ready", status=409)["detail"]
    assert shop("GET", "tasks?state=cancelled")["count"] == 1


def test_a_task_that_has_begun_cannot_be_cancelled(shop):
    task = shop("POST", "tasks", ORDER, 201)
    transitions.claim(Run.objects.get(), Engine.objects.create(workers=1), 1, clock.now())
    assert "is running" in shop("POST", f"tasks/{task['id']}/cancel", status=409)["detail"]


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({}, "function"),
        ({"function": "os.system"}, "function"),
        (ORDER | {"args": {"order": "1"}}, "args.order"),
        (ORDER | {"args": {"order": 1, "note": ["\0"]}}, "args.note.0"),
        (ORDER | {"ready": "perhaps"}, "ready"),
        (ORDER | {"not_before": 60}, "not_before"),
        (ORDER | {"not_before": "9999-12-31T23:59:59-23:00"}, "not_before"),
        (ORDER | {"company": "XX"}, "company"),
        (ORDER | {"notbefore": None}, "notbefore"),
    ],
)
def test_a_bad_request_names_its_field(shop, body, field):
    assert fields_of(shop("POST", "tasks", body, 422)) == [field]


@pytest.mark.parametrize(("path", "method"), [("tasks", "POST"), ("entries/x", "PUT")])
def test_bodies_past_a_limit_or_not_json_are_refused_quickly(chief, path, method):
    began = time.process_time()
    assert "10 MiB" in chief(method, path, b" " * (10 * 2**20 + 1), 413)["detail"]
    for depth in (60, 1_000_000):
        assert "limit of 40" in chief(method, path, f'{{"args":{"[" * depth}{"]" * depth}}}', 422)["detail"]
    assert "not JSON" in chief(method, path, b"\xff{", 400)["detail"]
    assert "object" in chief(method, path, "[]", 422)["detail"]
    assert time.process_time() - began < 2


def test_an_idempotency_key_is_its_users_and_its_requests(shop, chief):
    key = {"Idempotency-Key": "order-1"}
    first = shop("POST", "tasks", ORDER, 201, **key)
    assert shop("POST", "tasks", dict(reversed(ORDER.items())), 201, **key)["id"] == first["id"]
    assert fields_of(shop("POST", "tasks", ORDER | {"ready": False}, 422, **key)) == ["Idempotency-Key"]
    assert chief("POST", "tasks", ORDER, 201, **key)["id"] != first["id"]


def test_an_idempotency_key_holds_under_a_race(site):
    server = site.serve("--no-engine", env=MODULES)
    token = site.manage("token", "admin").stdout.removesuffix("\n")

    def create(number):
        headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": str(number // 8)}
        with urlopen(Request(f"{server.url}/api/tasks", json.dumps(ORDER).encode(), headers)) as response:
            return number // 8, json.load(response)["id"]

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(create, range(48)))) == 6
    assert site.states("") == ["waiting"] * 6


def test_an_entry_is_saved_read_started_stopped_and_deleted(chief):
    entry = nightly("rates", command("true"))
    assert chief("PUT", "entries/rates", entry, 201) == chief("PUT", "entries/rates", entry) == entry
    assert chief("GET", "entries/rates") == entry
    chief("POST", "entries", entry | {"sequence": 5}, 409)
    assert Entry.objects.get().revision.number == 1
    assert fields_of(chief("PUT", "entries/other", entry, 422)) == ["code"]
    assert fields_of(chief("PUT", "entries/rates", entry | {"steps": [command("")]}, 422)) == ["steps.0.with.run"]
    assert fields_of(chief("POST", "entries", {}, 422)) == ["code"]
    assert [item["entry"] for item in chief("GET", "pending")["items"]] == ["rates"]
    assert chief("POST", "entries/rates/start", {"date": 0}, 422)["detail"] == "date: Give text such as 2027-01-31."
    (run,) = chief("POST", "entries/rates/start", status=202)["items"]
    assert "had not ended" in chief("POST", "entries/rates/start", {}, 409)["detail"]
    assert chief("POST", f"runs/{run['id']}/stop", status=202)["state"] == "cancelled"
    chief("POST", f"runs/{run['id']}/stop", status=409)
    chief("DELETE", "entries/rates", status=204)
    chief("GET", "entries/rates", status=404)
    assert chief("GET", f"runs/{run['id']}")["started_by"] == "chief (via the API)"


@pytest.mark.parametrize("code", [0, True])
def test_a_code_that_json_gives_as_no_text_is_found_again(chief, code):
    for status in (201, 409):
        chief("POST", "entries", {"code": code, "steps": [command("true")]}, status)


def test_an_operator_may_change_an_entry_but_neither_write_nor_double_its_code(chief):
    operator, entry = Program(user_with("night", "operator")), nightly("pay", command("./pay"))
    chief("PUT", "entries/pay", entry, 201)
    operator("PUT", "entries/pay", entry | {"sequence": 5})
    assert fields_of(operator("PUT", "entries/pay", nightly("pay", command("./other")), 403)) == ["steps.0"]
    operator("PUT", "entries/pay", entry | {"steps": entry["steps"] * 2}, 403)


def test_a_right_for_one_entry_reaches_no_other(chief):
    depot = Program(user := user_with("depot1", "depot"))
    for code in ("stock", "wages"):
        chief("PUT", f"entries/{code}", nightly(code), 201)
    Grant.objects.create(role=user.groups.get(), entry=Entry.objects.get(code="stock"), start_run=True, view_run=True)
    (wages,) = chief("POST", "entries/wages/start", status=202)["items"]
    depot("POST", "entries/wages/start", status=403)
    depot("POST", "entries/stock/start", status=202)
    assert [run["entry"] for run in depot("GET", "runs")["items"]] == ["stock"]
    depot("GET", f"runs/{wages['id']}", status=404)


def test_lists_are_paged(shop):
    ids = [shop("POST", "tasks", ORDER, 201)["id"] for _ in range(5)]
    page = shop("GET", "runs?limit=2&offset=2")
    assert (page["count"], [run["id"] for run in page["items"]]) == (5, ids[2:4])
    assert fields_of(shop("GET", "runs?limit=501", status=422)) == ["limit"]


def test_a_token_is_stored_hashed_and_ends_with_its_time_its_revocation_or_its_user(db):
    user = user_with("shop", "program")
    expiring, revoked, lasting = token_for(user, lasts=timedelta(hours=1)), token_for(user), token_for(user)

    def statuses():
        headers = [{"Authorization": f"Bearer {token}"} for token in (expiring, revoked, lasting, "é")]
        return [Client().get("/api/runs", headers=each).status_code for each in headers]

    assert statuses() == [200, 200, 200, 401]
    assert lasting[9:-4] not in str(list(Token.objects.values()))
    Token.objects.exclude(expires=None).update(expires=clock.now())
    tokens.revoke(Token.objects.order_by("id")[1], Actor.local())
    assert statuses() == [401, 401, 200, 401]
    user.is_active = False
    user.save()
    assert statuses() == [401] * 4


@pytest.mark.parametrize(
    ("path", "field"),
    [
        ("runs?entri=a", "entri"),
        ("runs?entry=a&entry=b", "entry"),
        ("tasks?limit=5&status=failed", "status"),
        ("pending?day=2027-01-31", "day"),
        ("entries?code=a", "code"),
    ],
)
def test_a_list_refuses_a_filter_that_it_would_not_apply(chief, path, field):
    assert fields_of(chief("GET", path, status=422)) == [field]
