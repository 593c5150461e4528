import io
import json
import socket
import threading

import pytest
from django.core.management import call_command
from django.db import connection, connections
from django.test.utils import CaptureQueriesContext

from calendars.actions import ACTIONS
from calendars.models import Entry, Profile
from calendars.rights import Actor
from calendars.saving import calendar_file
from execution.access import masking, switches
from execution.status.connections import listing, trying
from tests.forms import Page, strict_browser_of
from tests.installation import command, nightly, script
from tests.programs import Program, user_with
from tests.reporting import make_sqlite

URL = "/admin/connections/"


def sql(source):
    return {"action": "sql", "with": {"source": source, "sql": "select 1"}}


def printing(printer):
    return {"action": "print", "with": {"file": "a.pdf", "printer": printer}}


def listed():
    return {each.key: each for each in listing.connections(Actor.local())}


def tried(key):
    return trying.try_all([listed()[key]], Actor.local())[0]


def printed(*arguments, status=0):
    out, ended = io.StringIO(), 0
    try:
        call_command("connections", *arguments, stdout=out)
    except SystemExit as ending:
        ended = ending.code
    assert ended == status, out.getvalue()
    return out.getvalue()


@pytest.fixture(autouse=True)
def env(db, monkeypatch):
    def set_all(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"SCHEDCAL_{name}", value)
        masking.confidential_texts.cache_clear()

    monkeypatch.setattr(listing, "SECONDS_FOR_CUPS", 30)
    yield set_all
    for alias in [name for name in connections.settings if name.startswith(masking.SOURCE)]:
        connections[alias].close()
        del connections[alias], connections.settings[alias]
    masking.confidential_texts.cache_clear()


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_each_connection_names_what_uses_it_and_what_is_used_but_not_set_is_listed(env, monkeypatch):
    env(SOURCE_ERP="sqlite:////srv/erp", SOURCE_ERP__AT01="sqlite:////srv/at", SOURCE_PAY__AT01="sqlite:////srv/pay")
    env(REMOTE_BANK="ssh://acme:secret@bank.example", REMOTE_idle="ssh://acme:secret@idle.example")
    monkeypatch.setattr(ACTIONS["command"], "remotes", lambda settings: ["Bank"] * (settings["run"] == "there"))
    Profile.objects.update_or_create(user=user_with("clerk", "report user"), defaults={"printer": "depot"})
    order = {"user": "clerk", "steps": [{"with": {"print": True, "email": True}}]}
    calendar = {
        "companies": [{"code": "AT01"}, {"code": "DE01"}],
        "reports": [{"code": "sales", "source": "erp", "sql": "select 1"}],
        "entries": [
            nightly("all", sql("erp"), companies="all"),
            nightly("wien", sql("ERP"), sql("pay"), companies=["AT01"]),
            nightly("typo", script("job.source('old-crm')"), failure_steps=[printing("office/duplex")]),
            nightly("far", command("there"), notify=[{"when": "failure", "to": ["ops@example.org"]}]),
            nightly("psql", {"action": "command", "with": {"run": "true", "secrets": ["SCHEDCAL_SOURCE_ERP", "X"]}}),
            {"code": "lists", "report": "sales", "roles": ["report user"], "groups": [order]},
        ],
    }
    calendar_file.apply(calendar, Actor.local())
    revision = Entry.objects.get(code="far").revision
    revision.document["schedules"] = [{"arrival": {"file": "shop:in/*.csv"}}, {"arrival": {"file": "in/a:b"}}]
    revision.save()
    found = listed()
    assert {key: (each.is_set, *each.entries, *each.reports) for key, each in found.items()} == {
        "source:erp": (True, "all", "lists", "psql", "sales"),
        "source:erp__at01": (True, "all", "wien", "sales"),
        "source:old_crm": (False, "typo"),
        "source:pay__at01": (True, "wien"),
        "remote:bank": (True, "far"),
        "remote:idle": (False,),
        "remote:shop": (False, "far"),
        "mail:": (False, "far", "lists"),
        "printer:depot": (True, "lists"),
        "printer:office": (True, "typo"),
    }
    assert found["source:erp__at01"].company == "AT01"
    assert found["remote:idle"].fault == "Rename SCHEDCAL_REMOTE_idle to SCHEDCAL_REMOTE_IDLE."
    assert "Set SCHEDCAL_SOURCE_OLD_CRM" in tried("source:old_crm").mend


def test_a_page_links_to_a_few_users_and_to_all_and_only_for_those_who_may_see_entries():
    def queries():
        with CaptureQueriesContext(connection) as made:
            listed()
        return len([each for each in made if "calendars_" in each["sql"]])

    few = queries()
    calendar_file.apply({"entries": [nightly(f"post{n}", sql("erp")) for n in range(20)]}, Actor.local())
    assert queries() == few
    viewer = strict_browser_of(user_with("viewer", "viewer"))
    page = Page.at(viewer, URL)
    assert "Try it" not in page.text
    assert Page.at(viewer, page.html.find("a", string="post0")["href"]).status == 200
    assert len(Page.at(viewer, URL + page.html.find("a", string="14 more")["href"]).html.select("main li a")) == 20
    narrow = strict_browser_of(user_with("narrow", permissions=["execution.view_switches"]))
    assert not any("post0" in narrow.get(url).text for url in (URL, f"{URL}?of=source:erp"))


def test_no_secret_shows_in_the_list_or_in_a_failure(env, closed_port):
    host = f"127.0.0.1:{closed_port}"
    env(
        SOURCE_A=f"postgres://erp:hunter2@{host}/erp",
        SOURCE_B=f"postgres://{host}/erp?user=a@b&password=hunter2",
        SOURCE_C=f"postgres://{host}/hunter2@{host}/erp",
        SOURCE_D=f"postgres://erp:hunter2#x@{host}/erp",
        SOURCE_E=f"mysql://erp:hunter%32@{host}/erp",
        SOURCE_F="hunter2",
        REMOTE_A=f"ssh://acme:hunter2@{host}",
        REMOTE_B=f"ssh://acme:hunter2/x@{host}",
        REMOTE_C=f"ssh://acme@{host}?key=-----BEGIN OPENSSH PRIVATE KEY-----\nhunter3",
        REMOTE_D=f"ssh://acme:hunter2@{host}?key=absent",
    )
    assert {key for key, each in listed().items() if each.leads_to} == {
        *("source:a", "source:b", "source:e", "remote:a", "remote:d")
    }
    page = Page.at(strict_browser_of(user_with("chief", "administrator")), URL).response.text
    failures = printed("--try", status=1)
    assert failures.count("Fails: ") == 10
    assert "hunter" not in page + failures + printed("--json")


def test_trying_logs_in_but_sends_and_prints_nothing_and_says_what_to_mend(env, bank, smtp, cups, tmp_path):
    env(SOURCE_ERP=make_sqlite(tmp_path / "erp.sqlite"))
    found = json.loads(printed("--try", "--json"))
    assert [(each["name"], each["trial"]["works"]) for each in found] == [
        (name, True) for name in ("erp", "bank", "", "office", "warehouse")
    ]
    assert (smtp.messages, cups.jobs()) == ([], [])

    switches.set_integrations(False, Actor.local())
    operator = user_with("operator", "operator")
    answer = Program(operator)("POST", "connections/try", {"kind": "remote", "name": "BANK"})
    assert (answer["works"], "Integrations are off" in answer["message"]) == (True, True)

    calendar_file.apply({"entries": [nightly("a", printing("cellar"), printing(""))]}, Actor.local())
    cups.call("cupsreject", "office")
    smtp.stop()
    bank.change_key()
    (tmp_path / "erp.sqlite").write_text("no database" * 100)
    client = strict_browser_of(operator)
    for key, advice in {
        "source:erp": "Correct SCHEDCAL_SOURCE_ERP",
        "remote:bank": "schedcal trust bank",
        "mail:": "correct EMAIL_URL",
        "printer:": "lpadmin -d",
        "printer:cellar": "choose one of: office, warehouse",
        "printer:office": "cupsaccept office",
    }.items():
        assert advice in Page.at(client, URL).press("Try it", {"try": key}).html.select_one(".note.error").text


def test_what_hangs_holds_up_neither_the_list_nor_a_try_and_is_asked_only_once(env, monkeypatch):
    asked, over = [], threading.Event()
    env(SOURCE_HUNG="sqlite:////mnt/dead/erp")
    monkeypatch.setattr(trying, "SECONDS", 0.1)
    monkeypatch.setattr(listing, "SECONDS_FOR_CUPS", 0.1)
    monkeypatch.setattr("execution.systems.printing.printers", lambda: over.wait() and [])
    monkeypatch.setattr("execution.steps.probe._try_source", lambda *_: asked.append(1) or over.wait())
    before = set(threading.enumerate())
    try:
        assert all("has not answered within" in tried("source:hung").message for _ in range(3))
    finally:
        over.set()
        for thread in set(threading.enumerate()) - before:
            thread.join()
    assert asked == [1]
