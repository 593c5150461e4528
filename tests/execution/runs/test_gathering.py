"""However much is due, it becomes runs in short transactions, in order, and once."""

from itertools import count

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from execution.engine import night
from execution.engine.sniffer import Sniffer
from execution.models import Cursor, Run
from execution.models.messages import AlertState
from execution.runs import gathering, starting
from execution.status.dry_run import dry_run
from tests.desk import entry

NIGHTLY = {"daily": {}}
COMPANIES = [{"code": "DE01"}, {"code": "DK01"}]


@pytest.fixture
def in_pieces(monkeypatch):
    """Each call stores one slot of one entry."""
    monkeypatch.setattr(gathering, "MOST_RUNS", 2)
    monkeypatch.setattr(gathering, "let_others_write", lambda: None)
    monkeypatch.setattr(gathering, "SECONDS_OF_A_COMMIT", 0)
    monkeypatch.setattr(night, "SECONDS_OF_GATHERING", 0)
    monkeypatch.setattr(gathering, "MOST_OF_A_CALL_FOR_READING", float("inf"))


def three_nights(desk):
    made_up = {"companies": "all", "on_missed": "all"}
    desk.apply(
        entry("post", NIGHTLY, sequence=20, needs=["load"], **made_up),
        entry("load", NIGHTLY, sequence=20, **made_up),
        entry("tidy", NIGHTLY, sequence=10),
        entry("rates", NIGHTLY, leading=True),
        companies=COMPANIES,
    )
    desk.wait(days=2)


def work_off(desk, opened, engine):
    for _ in range(50):
        desk.wait(seconds=5)
        desk.work(engine)
        if night.tend(opened):
            return [each for each in desk.dated if "DK01" not in each]
    raise AssertionError("The night has not ended.")


IN_ORDER = [
    "rates 6",
    *(f"{code} DE01 {day}" for day in (4, 5) for code in ("load", "post")),
    "tidy 6",
    "load DE01 6",
    "post DE01 6",
]


@pytest.mark.usefixtures("in_pieces")
def test_a_night_begins_before_all_is_stored_and_keeps_its_order(desk):
    three_nights(desk)
    opened, engine = desk.open_night()
    while not desk.started:
        assert not night.tend(opened)
        desk.work(engine)
    assert Cursor.objects.filter(next_date__lte=opened.date).exists()
    assert work_off(desk, opened, engine) == IN_ORDER


@pytest.mark.usefixtures("in_pieces")
@pytest.mark.parametrize("calls", range(0, 8, 2))
def test_a_night_that_is_killed_while_it_gathers_is_carried_on_with_every_slot_once(desk, calls):
    three_nights(desk)
    opened, killed = desk.open_night()
    for _ in range(calls):
        night.tend(opened)
    desk.stop(killed)
    assert work_off(desk, *desk.open_night()) == IN_ORDER
    assert Run.objects.count() == 2 * 3 * 2 + 2 * 3


def test_an_entry_that_is_saved_between_two_transactions_is_taken_as_it_is_now(desk, in_pieces, monkeypatch):
    three_nights(desk)
    commits = count()
    monkeypatch.setattr(night, "SECONDS_OF_GATHERING", 60)
    edit = entry("tidy", NIGHTLY, enabled=False)
    monkeypatch.setattr(gathering, "let_others_write", lambda: next(commits) or desk.apply(edit))
    assert work_off(desk, *desk.open_night()) == [each for each in IN_ORDER if each != "tidy 6"]
    assert desk.log("tidy") == [("01-04", "cancelled"), ("01-05", "cancelled")]


def test_very_many_missed_slots_each_have_a_run_and_are_announced_once_for_each_lane(desk, monkeypatch):
    monkeypatch.setattr(starting, "MOST_ANNOUNCED_SINGLY", 5)
    desk.apply(entry("tidy", NIGHTLY, companies="all"), companies=COMPANIES)
    desk.wait(days=21)
    desk.open_night()
    assert list(Run.objects.filter(state="missed").values_list("slots", flat=True)) == [1] * 42
    assert list(AlertState.objects.values_list("count", flat=True)) == [21, 21]


@pytest.mark.usefixtures("in_pieces")
def test_timed_slots_are_made_up_in_pieces_and_do_not_hold_back_one_that_is_on_time(desk):
    desk.apply(entry("old", {"hourly": {}}, on_missed="all", sequence=1), entry("new", {"daily": {"at": "19:00"}}))
    desk.go_to("2027-01-04 19:00")
    engine = desk.engine()
    Sniffer(engine).look()
    assert list(Run.objects.order_by("id").values_list("entry_code", flat=True)) == ["new", "old"]
    desk.work(engine)
    assert desk.log("old") == [(f"01-04 {hour}:00", "succeeded") for hour in range(13, 20)]


def test_a_dry_run_writes_nothing_and_takes_no_lock(desk):
    three_nights(desk)
    with CaptureQueriesContext(connection) as made:
        taken = dry_run("", None).taken
    assert [f"{run.label} {run.date.day}" for run, ends in taken if ends.start and run.company != "DK01"][:2] == [
        "rates 6",
        "load DE01 4",
    ]
    assert all(
        query["sql"].lstrip().upper().startswith("SELECT") and "FOR UPDATE" not in query["sql"] for query in made
    )
