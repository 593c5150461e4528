import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from calendars.documents import yamltext
from calendars.models import Entry, HandEdit
from calendars.rights import Actor
from calendars.saving import calendar_file
from calendars.saving.entries import save_entry
from execution.models.access import AuditRecord
from schedcal.submissions import SENT_TWICE
from tests.forms import Page, strict_browser_of
from tests.installation import command, nightly
from tests.programs import Program, fields_of, user_with

SHOW, WHY = "Show what it changes", {"reason": "Release 4"}
PAGES = Actor("chief", "admin")


@pytest.fixture
def operator(desk):
    calendar = {"entries": [nightly("a"), nightly("b", needs=["a"]), nightly("c")], "categories": [{"code": "A"}]}
    calendar_file.apply(calendar, Actor.local("file"))
    return user_with("olga", "operator")


def upload(user, *entries, text=None, **choices):
    client = strict_browser_of(user)
    link = Page.at(client, "/admin/calendars/entry/").html.find("a", string="Calendar file")
    file = SimpleUploadedFile("test.yaml", text or json.dumps({"entries": entries}).encode())
    return Page.at(client, link["href"]).press(SHOW, {"file": file, **choices})


def names():
    return dict(Entry.objects.values_list("code", "name"))


def test_it_shows_the_changes_and_then_applies_them_once_with_a_reason(operator):
    shown = upload(operator, nightly("a", name="<b>Größe", enabled=False), nightly("b", needs=["a"]), prune="on")
    assert ["Name", "not set", "<b>Größe"] in shown.table("#changes")
    assert "Now: test.yaml." in shown.text
    assert "Deleted: entry c" in shown.text
    assert "b will be blocked" in shown.text
    assert "This field is required" in shown.press("Apply").text
    assert names() == {"a": "a", "b": "b", "c": "c"}
    assert shown.press("Apply", WHY).messages == ["test.yaml was applied: 0 added, 1 changed, 1 unchanged, 1 deleted."]
    assert SENT_TWICE in shown.press("Apply", WHY).messages
    assert (names(), HandEdit.objects.count()) == ({"a": "<b>Größe", "b": "b"}, 0)
    record = AuditRecord.objects.get(kind="Calendar file")
    assert (record.by, record.changes[0]) == ("olga (via the web pages)", ["Reason", "", "Release 4"])


def test_it_applies_nothing_that_was_not_shown(operator):
    shown = upload(operator, nightly("a", name="Stock"), nightly("b", needs=["a"]))
    assert "have changed meanwhile" in shown.press("Apply", WHY | {"prune": "on"}).text
    calendar_file.apply({"entries": [nightly("a", name="Depot")]}, Actor.local("file"))
    again = shown.press("Apply", WHY)
    assert "have changed meanwhile" in again.text
    assert names() == {"a": "Depot", "b": "b", "c": "c"}
    again.press("Apply")
    assert names()["a"] == "Stock"


def test_undoing_a_change_on_the_pages_takes_a_tick(operator):
    save_entry(nightly("c", name="Mine"), PAGES)
    asked = upload(operator, nightly("c")).press("Apply", WHY)
    assert "chief (via the web pages) set Name to “Mine”" in asked.text
    assert "Tick this" in asked.text
    asked.press("Apply", {"force": "on"})
    assert names()["c"] == "c"


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (json.dumps({"entries": [nightly("c") | {"steps": [command("ls")]}]}), "entries[c].steps[1]: This step holds"),
        ("site: {alert_to: [x@example.org]}", "does not have the right to change site settings"),
        ("entries: [\n", "Line 2: this is not valid YAML"),
    ],
)
def test_a_file_that_is_faulty_or_beyond_the_users_rights_is_refused(operator, text, fault):
    page = upload(operator, text=text.encode())
    assert fault in page.text
    assert list(page.forms[0].buttons) == [SHOW]


def test_the_download_holds_what_its_user_may_see(operator):
    text = strict_browser_of(operator).get("/admin/calendars/entry/file/calendar.yaml").content
    assert list(yamltext.load(text)) == ["categories", "entries"]
    assert "already as this file has it" in upload(operator, text=text).text
    assert list(Program(user_with("erp", "program"))("GET", "calendar")) == ["entries"]


def test_the_api_does_the_same(operator):
    call, body = Program(operator), {"file": json.dumps({"entries": [nightly("c", name="Stock")]}), "prune": True}
    shown = call("POST", "calendar", body | {"dry_run": True})
    assert shown["changes"][0]["fields"] == [{"part": "", "field": "Name", "before": None, "after": "Stock"}]
    assert shown["consequences"][0].startswith("a, b: 8 slots are removed")
    call("POST", "calendar", body | {"prune": False, "expect": shown["digest"]}, 409)
    assert call("POST", "calendar", body | WHY | {"expect": shown["digest"]})["counts"]["deleted"] == 2
    assert (names(), AuditRecord.objects.get(kind="Calendar file").by) == ({"c": "Stock"}, "olga (via the API)")
    code = {"file": json.dumps({"entries": [nightly("d")]})}
    assert fields_of(call("POST", "calendar", code, 403)) == ["entries[d].steps.0"]
