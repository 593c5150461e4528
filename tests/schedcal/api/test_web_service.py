import logging
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.apps import apps
from django.core.management import call_command
from django.db.models import F
from django.test import Client
from django.views.debug import ExceptionReporter

from calendars.models import Category, Site
from execution import clock
from execution.models import Engine, Night
from execution.runs import nights
from tests.programs import Program, fields_of, user_with

URL, RIGHT, WRONG = "/EXECUTE_APPLICATION_SCHEDULE", "right-horse-staple", "wrong-horse-staple"


@pytest.fixture
def cx(db):
    Category.objects.create(code="A")
    return user_with("cx", "program", password=RIGHT)


def call(password=RIGHT, user="cx", address="127.0.0.1", batch="A"):
    client = Client(enforce_csrf_checks=True, raise_request_exception=False)
    return client.post(f"{URL}?USERID={user}&PASSWORD={password}&BATCHID={batch}", REMOTE_ADDR=address)


def test_it_answers_202_with_where_to_follow_the_night_and_whether_an_engine_serves_it(cx):
    response = call()
    assert (response.status_code, response.json()["engine"]) == (202, False)
    assert "no engine serves that category" in response.json()["message"]
    Engine.objects.create(kind="engine", category="A", workers=1)
    assert call().json()["message"].endswith("for category A was started.")
    assert Night.objects.values_list("category", "for_engines", "started_by").get() == (
        "A",
        True,
        "cx (via the web service)",
    )
    assert Program(cx)("GET", response["Location"].partition("/api/")[2])["ended"] is False


def test_it_takes_the_fields_in_the_body_or_a_token(cx, client):
    fields = {"USERID": "cx", "PASSWORD": RIGHT, "BATCHID": "a"}
    assert client.post(URL, fields).json()["category"] == "A"
    assert client.post(URL, fields, "application/json").json()["category"] == "A"
    assert client.post(URL, headers={"Authorization": f"Bearer {Program(cx).token}"}).json()["category"] is None


def test_what_is_refused_opens_no_night(cx, client):
    user_with("auditor", "viewer", password=RIGHT)
    assert client.get(f"{URL}?USERID=cx&PASSWORD={RIGHT}").status_code == 405
    client.force_login(cx)
    assert client.post(URL).status_code == 401
    assert [call(WRONG).status_code, call(user="auditor").status_code, call(user="%00").status_code] == [401, 403, 422]
    assert fields_of(call(batch="Z").json()) == ["BATCHID"]
    login = f"{URL}?USERID=cx&PASSWORD={RIGHT}"
    assert client.post(f"{login}&BATCH_ID=A").status_code == 422
    for kind in ("application/x-www-form-urlencoded", "text/plain"):
        assert client.post(login, '{"BATCHID": "A"}', kind).status_code == 422
    opens = clock.now().astimezone(Site.current().zone) + timedelta(hours=3)
    Site.objects.update(night_window=f"{opens:%H:%M}-{opens + timedelta(hours=1):%H:%M}")
    assert call().status_code == 409
    assert fields_of(call(batch="A&DATE=soon").json()) == ["DATE"]
    assert not Night.objects.exists()
    assert call(batch="A&DATE=2020-01-31").json()["date"] == "2020-01-31"


def test_failures_here_and_on_the_login_page_lock_that_user_out_at_that_address_for_a_while(cx, client):
    user_with("other", "program", password=RIGHT)
    assert [call(password).status_code for password in [WRONG] * 4 + [RIGHT] + [WRONG] * 4] == [401] * 4 + [202] + [
        401
    ] * 4
    locked = client.post("/admin/login/", {"username": "cx", "password": WRONG})
    assert (locked.status_code, "Try again in 15 minutes" in locked.text) == (429, True)
    assert [call().status_code, call(user="other").status_code, call(address="127.0.0.2").status_code] == [
        429,
        202,
        202,
    ]
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert call().status_code == 202


def test_the_password_reaches_no_table_log_or_error_report(cx, client, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG, "axes")
    call(), call(WRONG), client.post(URL, {"userid": "cx", "Password": WRONG})
    assert AccessAttempt.objects.exists()
    assert "horse" not in str([list(model.objects.values()) for model in apps.get_models()])
    monkeypatch.setattr(nights, "request_night", lambda *_: 1 / 0)
    crashed = call()
    report = ExceptionReporter(crashed.wsgi_request, *crashed.exc_info, is_email=True)
    assert "ZeroDivisionError" in caplog.text
    assert "horse" not in caplog.text + crashed.text + report.get_traceback_text() + report.get_traceback_html()


def test_a_password_that_the_command_sets_lifts_the_lockout(cx, monkeypatch):
    assert [call(WRONG).status_code for _ in range(5)][-1] == 429
    monkeypatch.setattr("getpass.getpass", lambda prompt: "a quite new phrase")
    call_command("changepassword", "cx")
    assert call("a quite new phrase").status_code == 202
