"""Whoever refuses a program's request, the answer is {detail, errors}."""

import http.client
import json
from urllib.parse import urlsplit

import pytest
from django.test import Client

from execution.access import tokens

SERVICE = "/EXECUTE_APPLICATION_SCHEDULE"
FORM = "application/x-www-form-urlencoded"


def detail_of(content_type, content):
    problem = json.loads(content)
    assert (content_type, list(problem), problem["errors"]) == ("application/json", ["detail", "errors"], [])
    return problem["detail"]


@pytest.mark.parametrize(
    ("method", "path", "more", "status", "words"),
    [
        ("DELETE", "/api/runs", {}, 405, "only GET"),
        ("GET", SERVICE, {}, 405, "only POST"),
        ("GET", "/api/", {}, 404, "no such path"),
        ("POST", "/api/nothing", {}, 404, "no such path"),
        ("POST", f"{SERVICE}/", {}, 404, "no such path"),
        ("GET", "/api/runs", {"headers": {"Host": "elsewhere.invalid"}}, 400, "ALLOWED_HOSTS"),
        ("POST", SERVICE, {"data": "a=1&" * 20_001, "content_type": FORM}, 400, "cannot be read"),
        ("POST", SERVICE, {"data": "a", "content_type": "multipart/form-data"}, 400, "cannot be read"),
    ],
)
def test_djangos_refusals_are_problems(db, method, path, more, status, words):
    response = Client(enforce_csrf_checks=True).generic(method, path, **more)
    assert response.status_code == status
    assert words in detail_of(response["Content-Type"], response.content)
    assert response.has_header("Allow") == (status == 405)


@pytest.mark.parametrize("path", ["/api/tasks", SERVICE])
def test_a_crash_is_a_problem_that_gives_nothing_away(db, monkeypatch, path):
    monkeypatch.setattr(tokens, "owner", lambda token: {}["hidden"])
    response = Client(raise_request_exception=False).post(path, headers={"Authorization": "Bearer 1"})
    assert response.status_code == 500
    assert "hidden" not in detail_of(response["Content-Type"], response.content)


def test_a_page_that_is_missing_stays_a_page(db, client):
    assert client.get("/apiary")["Content-Type"].startswith("text/html")


def test_the_web_servers_refusals_are_problems(site):
    address = urlsplit(site.serve("--no-engine").url).netloc
    for path, headers, status, words in [
        ("/api/entries/a", {"Content-Length": str(11 * 2**20)}, 413, "10 MiB"),
        (f"{SERVICE}?BATCHID=A", {"Content-Length": str(11 * 2**20)}, 413, "10 MiB"),
        ("/api/tasks", {"Content-Length": "many"}, 400, "cannot be read"),
        ("/api/tasks", {"Transfer-Encoding": "gzip"}, 501, "Not Implemented"),
        ("/api/runs", {}, 405, "only GET"),
    ]:
        connection = http.client.HTTPConnection(address, timeout=5)
        connection.request("POST", path, headers=headers)
        answer = connection.getresponse()
        assert answer.status == status
        assert words in detail_of(answer.headers["Content-Type"], answer.read())
        connection.close()
