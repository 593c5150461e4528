"""A night's page, and what the entry list says of the last run."""

import importlib
from datetime import date

from django.apps import apps

from execution.engine import calls
from execution.engine import night as holding
from execution.models import Night, State
from execution.policy.step_flow import ResumePoint
from execution.status import repair
from tests.desk import OPERATOR, at, entry
from tests.execution.runs.test_repair import log_steps, work_off
from tests.execution.status.morning.test_home import NIGHTLY, read

MONDAY = date(2027, 1, 4)


def repair_twice(desk):
    desk.apply(entry("a", NIGHTLY, sequence=1), *(entry(code, NIGHTLY, needs=["a"]) for code in "bcde"))
    desk.outcomes = {"a": State.FAILED}
    night, _ = desk.night()
    for outcome in (State.FAILED, State.SUCCEEDED):
        desk.wait(hours=1)
        desk.outcomes = {"a": outcome}
        work_off(desk, repair.carry_out(MONDAY, OPERATOR))
    return night


def test_a_night_that_was_repaired_twice_has_a_row_for_each_piece_of_work(desk, admin_client):
    address = f"/admin/execution/night/{repair_twice(desk).pk}/change/"
    rows = admin_client.get(address).context["rows"]
    assert [(run.label, run.state, [each.state for each in attempts]) for run, attempts, _ in rows] == [
        ("a", "succeeded", ["failed", "failed"]),
        *((code, "succeeded", ["blocked", "blocked"]) for code in "bcde"),
    ]
    text = read(admin_client, address)
    assert "5 succeeded, after 2 repairs" in text
    assert "Ended4 Jan 2027, 12:00:00 Last repair ended4 Jan 2027, 14:00:00" in text
    assert "14:00" not in admin_client.get("/admin/execution/night/").text.partition("<table")[2]


def test_the_first_end_of_a_night_from_before_the_upgrade_is_recovered(desk):
    repair_twice(desk)
    Night.objects.update(first_ended=None)
    importlib.import_module("execution.migrations.0008_first_end_of_a_night").recover_first_ends(apps, None)
    assert Night.objects.get().first_ended == at("2027-01-04 12:00")


def test_the_entry_list_shows_the_worst_run_of_the_latest_date(desk, admin_client):
    desk.apply(entry("post", NIGHTLY, companies="all"), companies=[{"code": code} for code in "XYZ"])
    for failing in ("post Y", "post X"):
        desk.outcomes = {failing: State.FAILED}
        desk.night()
        assert "1 of 3 failed" in read(admin_client, "/admin/calendars/entry/")
        desk.wait(days=1)
    desk.outcomes = {}
    work_off(desk, repair.carry_out(MONDAY, OPERATOR))
    assert "1 of 3 failed" in read(admin_client, "/admin/calendars/entry/")
    work_off(desk, repair.carry_out(date(2027, 1, 5), OPERATOR))
    assert "failed" not in read(admin_client, "/admin/calendars/entry/")


def test_called_runs_stand_below_their_caller_and_keep_their_rows_through_a_repair(desk, admin_client):
    def work_with_a_call(engine, ending):
        caller, desk.outcomes["close"] = desk.run("close"), ending
        log_steps(caller, ending)
        calls.call(caller, "post", ResumePoint())
        desk.work(engine)

    desk.apply(
        entry("close", NIGHTLY, sequence=1, steps=[{"action": "entry", "with": {"code": "post"}}]),
        entry("post", companies="all"),
        entry("stock", NIGHTLY, sequence=1, companies="all"),
        companies=[{"code": "X"}, {"code": "Y"}],
    )
    desk.outcomes = {"close": State.RUNNING, "post Y": State.FAILED, "stock X": State.FAILED}
    night, engine = desk.open_night()
    desk.work(engine)
    work_with_a_call(engine, State.FAILED)
    assert holding.tend(night)
    desk.outcomes = {"close": State.RUNNING}
    desk.start("stock", company="X", day=MONDAY)
    desk.work(engine := desk.engine())
    assert holding.take(repair.carry_out(MONDAY, OPERATOR).nights[0], engine)
    desk.work(engine)
    work_with_a_call(engine, State.SUCCEEDED)

    address = f"/admin/execution/night/{night.pk}/change/"
    rows = admin_client.get(address).context["rows"]
    assert [(depth, run.label, [each.state for each in (*attempts, run)]) for run, attempts, depth in rows] == [
        (0, "close", ["failed", "succeeded"]),
        (1, "post X", ["succeeded"]),
        (1, "post Y", ["failed", "succeeded"]),
        (0, "stock X", ["failed"]),
        (0, "stock Y", ["succeeded"]),
    ]
    text = read(admin_client, address)
    assert "post · Ycalled by close" in text
    assert "stock · X failedAnother run has done its work." in text
    assert "4 succeeded, 1 made good, after 1 repair" in text
    assert "4 succeeded 1 made good" in read(admin_client, "/admin/execution/night/")
