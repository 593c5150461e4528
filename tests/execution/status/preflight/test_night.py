import sqlite3
from datetime import date, timedelta

import pytest
from django.contrib.auth.models import User

from execution.access import switches
from execution.engine import night
from execution.functions import registry
from execution.models import Night, Pause, Run
from execution.status.preflight.night import check
from tests.desk import OPERATOR, entry
from tests.installation import command, script

NIGHTLY = {"daily": {}}


@pytest.fixture(autouse=True)
def home(settings, tmp_path):
    settings.SCHEDCAL_HOME = tmp_path
    yield
    switches.forget()


def step(action, **settings):
    return {"name": action, "action": action, "with": settings}


def found(day=None, which="findings"):
    return {each.failure.cause: list(map(str, each.places)) for each in getattr(check(day), which)}


def test_a_fresh_site_passes_and_a_mistyped_source_is_named_and_not_created(site, shared):
    site.manage("apply", shared / "data" / "night.yaml")
    site.env["SCHEDCAL_SOURCE_ERP"] = f"sqlite:///{site.home}/erp.sqlite"
    (finding,) = site.json("preflight", status=1)
    assert "cannot be opened" in finding["cause"]
    assert "SCHEDCAL_SOURCE_ERP" in finding["mend"]
    assert [place["entry"] for place in finding["places"]] == ["period", "rates", "post-calculation", "statistics"]
    assert not (site.home / "erp.sqlite").exists()
    sqlite3.connect(site.home / "erp.sqlite").close()
    assert "No step was run" in site.manage("preflight").stdout
    assert site.runs() == []


def test_each_action_names_what_it_lacks_and_one_cause_is_one_finding(desk, monkeypatch, settings, tmp_path):
    monkeypatch.setattr("execution.systems.printing.printers", lambda: ["office"])
    settings.SENDS_MAIL = False
    desk.apply(
        entry(
            "a", NIGHTLY, steps=[step("command", run="true", secrets=["bank"], cwd="absent"), step("entry", code="b")]
        ),
        entry(
            "b", steps=[script("job.secret('bank')  # job.source('no')"), step("print", printer="hall", file="x.pdf")]
        ),
        entry("c", NIGHTLY, failure_steps=[step("email", to=["ops@example.org"])]),
        entry("d", NIGHTLY, steps=[step("http", url="https://example.org/{{ company }}?{{ secret.bank }}")]),
        entry("e", NIGHTLY, steps=[command("true"), step("sql", source="no", sql="select 1") | {"enabled": False}]),
        entry("f", {"weekly": {"weekdays": ["fri"]}}, steps=[step("import", source="no", table="t", file="f.csv")]),
    )
    assert found() == {
        "The secret bank is not set.": ["a, step command", "b, step Script", "d, step http"],
        f"The folder {tmp_path}/absent is not there, or cannot be entered.": ["a, step command"],
        "There is no printer hall.": ["b, step print"],
        "No mail server is set up.": ["c, step email"],
        "It uses {{ company }}, but is run for no company.": ["d, step http"],
    }
    assert f"The file {tmp_path}/x.pdf is not there yet, or cannot be read." in found(which="doubts")
    assert found(date(2027, 1, 8))["The source no is not set."] == ["f, step import"]
    assert not Run.objects.exists()
    assert not Night.objects.exists()


def export(file):
    return step("export", source="erp", sql="select 1", file=file)


def transfer(source, to):
    return step("transfer", **{"from": source, "to": to}) | {"name": f"to {to}"}


def load(file):
    return step("import", source="erp", table="t", file=file)


def test_files_and_folders_that_an_earlier_step_leaves_are_not_looked_for(desk, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").touch()
    mail = step("email", to=["ops@example.org"], attach=["./{{date}}.csv"])
    fine = [
        [export("{{ date }}.csv"), mail, transfer("{{ date }}.csv", "out/"), load("out/{{ date }}.csv")],
        [transfer("in/*.csv", "work/"), load("work/*.csv"), transfer("work/*", "old/")],
        [transfer("in/a.csv", "new/b.csv"), load("new/*.csv"), step("wait", file="new/*.ok")],
        [step("wait", file="in/b*.csv"), load("in/b1.csv"), transfer("{{ values.file }}", "got/"), load("got/*.csv")],
    ]
    doubtful = {
        "moved": {
            "steps": [export("a.csv"), step("transfer", to="out/", remove=True, **{"from": "a.csv"}), load("a.csv")]
        },
        "too-late": {"steps": [load("a.csv"), export("a.csv")]},
        "other-name": {"steps": [export("a.csv"), load("b*.csv")]},
        "other-folder": {"steps": [export("in/c.csv"), load("c.csv")]},
        "disabled": {"steps": [export("a.csv") | {"enabled": False}, load("a.csv")]},
        "after-failure": {"steps": [export("a.csv")], "failure_steps": [load("a.csv")]},
    }
    desk.apply(
        *(entry(f"fine{number}", NIGHTLY, steps=steps) for number, steps in enumerate(fine)),
        *(entry(code, NIGHTLY, **steps) for code, steps in doubtful.items()),
    )
    result = check()
    of_files = [each for each in (*result.findings, *result.doubts) if str(tmp_path) in each.failure.cause]
    assert {place.entry for each in of_files for place in each.places} == set(doubtful)


def test_a_commands_remote_is_tried_and_its_folder_is_not_looked_for_here(desk, bank):
    steps = {name: [step("command", run="true", remote=name, cwd="absent")] for name in ("bank", "erp")}
    desk.apply(*(entry(name, NIGHTLY, steps=its) for name, its in steps.items()))
    ((cause, places),) = found().items()
    assert cause.startswith("The remote erp is not set.")
    assert places == ["erp, step command"]
    assert bank.line.connections == 1
    assert not [cause for cause in found(which="doubts") if "absent" in cause]


def test_a_function_that_is_gone_or_takes_other_arguments_is_found(desk, monkeypatch):
    def close_books(job, year: int): ...

    monkeypatch.setitem(registry.registered(), "close_books", close_books)
    desk.apply(entry("a", NIGHTLY, steps=[step("python", function="close_books", args={"year": 2026})]))
    assert found() == {}
    monkeypatch.setitem(registry.registered(), "close_books", lambda job, month: None)
    assert "no longer fit the function close_books" in next(iter(found()))
    monkeypatch.delitem(registry.registered(), "close_books")
    assert found() == {"There is no function close_books.": ["a, step python"]}


def test_a_user_who_left_and_values_that_no_longer_fit_are_found(desk):
    groups = [
        {"user": User.objects.create_user(name).username, "steps": [step("report", values={"n": "many"})]}
        for name in ("sales1", "sales2")
    ]
    report = {
        "code": "r",
        "name": "R",
        "source": "no",
        "sql": "select %(n)s",
        "parameters": [{"name": "n", "type": "text"}],
    }
    desk.apply({"code": "lists", "report": "r", "schedules": [NIGHTLY], "groups": groups}, reports=[report])
    User.objects.filter(username="sales1").update(is_active=False)
    desk.apply(reports=[report | {"parameters": [{"name": "n", "type": "integer"}]}])
    left, values, source = found().items()
    assert left == ("The user sales1 is no longer active.", ["lists sales1"])
    assert source[1] == values[1] == ["lists sales2, step report"]
    assert "number" in values[0]


def test_a_need_that_is_not_due_or_comes_later_is_found(desk):
    desk.apply(
        entry("friday", {"weekly": {"weekdays": ["fri"]}}, sequence=1),
        entry("late", NIGHTLY, sequence=200),
        entry("timed", {"daily": {"at": "23:00"}}),
        entry("equal", NIGHTLY),
        entry("off", NIGHTLY, enabled=False),
        *(entry(f"after-{code}", NIGHTLY, needs=[code]) for code in ("friday", "late", "timed", "equal", "off")),
    )
    assert found() == {
        "It needs friday, which has no run for Mon 4 Jan 2027, and none is due.": ["after-friday"],
        "It needs late, which cannot come before it: that stands later in the sequence, at 200.": ["after-late"],
        "It needs off, which is disabled.": ["after-off"],
    }
    desk.apply(entry("lead", NIGHTLY, leading=True, needs=["equal"]))
    ((cause, places),) = found().items()
    assert cause == "It needs equal, which cannot come before it: that waits for every leading entry."
    assert places[:2] == ["lead", "equal, held back by lead"]
    assert len(places) == 8


def test_a_category_counts_as_unserved_once_others_are_served_or_its_slots_lie_untaken(desk):
    categories = [{"code": "A", "name": "A"}, {"code": "B", "name": "B"}]
    desk.apply(entry("a", NIGHTLY, category="A"), entry("b", NIGHTLY, category="B"), categories=categories)
    assert found() == {}
    assert len(found(which="doubts")) == 2
    desk.wait(days=1)
    assert len(found()) == 2
    desk.night("A")
    desk.apply(entry("poll", {"every": "5min"}, category="A"))
    assert check().day == date(2027, 1, 6)
    assert found() == {
        "No night run has been serving category B.": ["b"],
        "No engine is running for category A.": ["poll"],
    }


def test_integrations_that_are_off_and_a_pause_are_found(desk):
    desk.apply(
        entry("a", NIGHTLY, integration=True), entry("b", NIGHTLY, steps=[step("http", url="https://example.org")])
    )
    switches.set_integrations(False, OPERATOR)
    Pause.objects.create(by="operator1")
    assert found() == {
        "All work is paused, by operator1.": ["a", "b"],
        "This is an integration, and integrations are switched off.": ["a", "b, step http"],
    }


def test_the_usual_durations_must_fit_the_window(desk):
    desk.apply(*(entry(f"e{n}", NIGHTLY, sequence=n) for n in range(3)), site={"night_window": "22:00-22:02"})
    assert found() == {}
    assert any("rests on a guess" in cause for cause in found(which="doubts"))
    desk.go_to("2027-01-04 22:00")
    desk.night()
    Run.objects.update(ended=Run.objects.first().started + timedelta(seconds=90))
    desk.go_to("2027-01-05 12:00")
    ((cause, late),) = found().items()
    assert "about 2m30s of work is left when the window closes at 22:02" in cause
    assert late == ["e1", "e2"]


def test_tonight_is_still_the_coming_night_for_an_entry_that_was_saved_after_it_ran(desk):
    desk.night()
    assert check().day == date(2027, 1, 5)
    desk.apply(entry("late", {"daily": {}}))
    assert check().day == date(2027, 1, 4)


@pytest.mark.parametrize(
    "variable", ["SCHEDCAL_STOP_GRACE", "SCHEDCAL_INTEGRATIONS", "CX_APP_SCHEDULE_SNIFFER_INTERVAL", "CX_BATCH_ID"]
)
def test_a_setting_with_which_no_night_run_starts_is_found(desk, monkeypatch, variable):
    desk.apply(entry("a", NIGHTLY))
    monkeypatch.setenv(variable, "abc")
    (cause,) = found()
    assert cause.startswith(variable)


def test_alerts_that_could_not_be_sent_are_worth_a_look(desk, monkeypatch, settings):
    notify = [{"to": ["SCHEDCAL_SECRET_CHAT", "jsons://hooks.example.org/night"]}]
    desk.apply(entry("a", NIGHTLY, notify=notify), site={"alert_to": ["ops@example.org"]})

    def doubts():
        return {cause: places for cause, places in found(which="doubts").items() if "Alerts" in cause}

    settings.SENDS_MAIL = False
    assert doubts() == {
        "Alerts would not be sent, as EMAIL_URL is not set.": [],
        "Alerts would not be sent, as SCHEDCAL_SECRET_CHAT is not set.": ["a"],
    }
    settings.SENDS_MAIL = True
    monkeypatch.setenv("SCHEDCAL_SECRET_CHAT", "json://localhost")
    assert doubts() == {}


CALL = {"name": "Call", "action": "entry", "with": {"code": "b"}}
AFTER = entry("c", NIGHTLY, needs=["a"], sequence=200)


@pytest.mark.parametrize(
    ("entries", "code", "places"),
    [
        (
            [entry("a", {"daily": {"at": "00:30"}}, needs=["b"]), entry("b", {"daily": {"at": "23:30"}})],
            "wait-limit",
            ["a"],
        ),
        (
            [entry("a", NIGHTLY, needs=["b"], wait_limit="30min"), entry("b", {"daily": {"at": "23:30"}}), AFTER],
            "wait-limit",
            ["a", "c, held back by a"],
        ),
        (
            [
                entry("a", NIGHTLY, sequence=10, needs=["b"]),
                entry("b", NIGHTLY, sequence=20),
                entry("c", NIGHTLY, sequence=30, steps=[CALL]),
            ],
            "need-comes-later",
            ["a"],
        ),
        (
            [entry("lead", NIGHTLY, leading=True, steps=[CALL]), entry("b", needs=["a"]), entry("a", NIGHTLY)],
            "need-not-leading",
            ["a, held back by b", "b", "lead, held back by b"],
        ),
    ],
)
def test_what_would_be_blocked_is_found_with_all_further_down(desk, entries, code, places):
    desk.apply(*entries)
    (finding,) = check().findings
    assert (finding.failure.found.code, sorted(map(str, finding.places))) == (code, places)


def test_categories_that_start_on_both_sides_of_midnight_have_different_dates(desk):
    needing = entry("b", NIGHTLY, category="B", needs=["a"])
    desk.apply(entry("a", NIGHTLY, category="A"), needing, categories=[{"code": "A"}, {"code": "B"}])
    for when, category in (("04 23:50", "A"), ("05 00:10", "B")):
        desk.go_to(f"2027-01-{when}")
        opened, engine = desk.night(category)
    desk.go_to("2027-01-05 04:11")
    desk.work(engine)
    night.tend(opened)
    assert desk.run("b").cause_code == "wait-limit"
    desk.go_to("2027-01-05 12:00")
    (finding,) = check().findings
    assert (finding.failure.found.code, list(map(str, finding.places))) == ("wait-limit", ["b"])
