import math
import subprocess
import sys
from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest
from django.db import transaction

from calendars.models import Company, Entry
from calendars.rights import Actor
from execution import clock
from execution.models import Engine, Run
from execution.runs import tasks, transitions
from schedcal.tasks import (
    NotAllowed,
    Refused,
    can_create_task,
    cancel_task,
    create_task,
    register_entry,
    set_task_ready,
    task_exists,
    unregister_entry,
)
from tests.installation import command, wait_for
from tests.programs import MODULES, post_order, user_with


def stored_args(task_id):
    return Run.objects.get(pk=task_id).main_steps[0].settings["args"]


def nested(depth):
    return [nested(depth - 1)] if depth else []


def test_a_task_exists_until_it_is_cancelled_which_works_once(db):
    task_id = create_task(post_order, {"order": 1}, ready=False)
    assert task_exists(task_id)
    assert not Run.objects.queued().exists()
    assert set_task_ready(task_id)
    assert Run.objects.queued().get().pk == task_id
    assert [cancel_task(task_id), cancel_task(task_id), set_task_ready(task_id)] == [True, False, False]
    assert not task_exists(task_id)
    assert not any(task_exists(other) or cancel_task(other) for other in (0, -1, 10**30, "x", None))


def test_values_of_python_are_kept_where_the_function_asks_for_their_type(db):
    args = {"order": 1, "day": date(2027, 1, 31), "price": Decimal("1.10"), "note": {"lines": (1, None)}}
    stored = {"order": 1, "day": "2027-01-31", "price": "1.10", "note": {"lines": [1, None]}}
    assert stored_args(create_task("post_order", args)) == stored
    assert stored_args(create_task("post_order", stored)) == stored
    assert stored_args(create_task("post_order", {"order": 1, "day": None})) == {"order": 1, "day": None}


@pytest.mark.parametrize(
    ("given", "place"),
    [
        ({"function": "os.system"}, "function"),
        ({"function": print}, "function"),
        ({"args": {}}, "args.order"),
        ({"args": [1]}, "args"),
        *(({"args": {"order": wrong}}, "args.order") for wrong in ("1", True, 1.5, None, object())),
        ({"args": {"order": 1, "urgent": 1}}, "args.urgent"),
        ({"args": {"order": 1, "day": "31 January"}}, "args.day"),
        ({"args": {"order": 1, "job": 1}}, "args.job"),
        *(
            ({"args": {"order": 1, "note": wrong}}, "args.note")
            for wrong in (date(2027, 1, 1), math.nan, "a\0", "\ud800", b"x", {1: 2}, {1}, object(), nested(300))
        ),
        ({"args": {"order": 1, "note": "x" * 2**20}}, "args"),
        ({"failure_function": "nobody"}, "failure_function"),
        ({"function": "hand_over", "args": {}, "failure_function": "tell_accounts"}, "args.order"),
        ({"company": "XX"}, "company"),
        ({"category": "XX"}, "category"),
        *(({flag: wrong}, flag) for flag in ("ready", "integration") for wrong in ("no", None)),
        *(({"not_before": wrong}, "not_before") for wrong in ("soon", 60, datetime.max, timedelta.max)),
    ],
)
def test_a_task_that_could_not_run_is_refused_at_its_field(db, given, place):
    with pytest.raises(Refused) as refusal:
        create_task(**{"function": "post_order", "args": {"order": 1}} | given)
    assert str(refusal.value).startswith(place)
    assert not Run.objects.exists()


def test_a_time_without_a_zone_is_the_sites_and_setting_ready_keeps_it(db):
    task_id = create_task(post_order, {"order": 1}, ready=False, not_before="2099-07-01T00:30")
    assert set_task_ready(task_id)
    task = Run.objects.get()
    assert (task.wake.isoformat(), task.date) == ("2099-06-30T22:30:00+00:00", date(2099, 7, 1))
    assert set_task_ready(task_id, datetime.min)
    assert Run.objects.queued().get().due <= clock.now()


def test_a_transaction_that_rolls_back_leaves_no_task(db):
    with transaction.atomic():
        create_task(post_order, {"order": 1})
        transaction.set_rollback(True)
    assert not Run.objects.exists()


@pytest.mark.parametrize("cancel_comes_first", [True, False])
def test_cancel_and_start_that_both_saw_it_waiting_have_one_winner(db, cancel_comes_first):
    create_task(post_order, {"order": 1})
    engine, mine, theirs = Engine.objects.create(workers=1), Run.objects.get(), Run.objects.get()
    moves = [lambda: tasks.cancel(mine, Actor.local()), lambda: transitions.claim(theirs, engine, 1, clock.now())]
    assert [move() for move in (moves if cancel_comes_first else moves[::-1])] == [True, False]
    assert Run.objects.get().state == ("cancelled" if cancel_comes_first else "running")


def test_a_named_user_has_their_own_rights_and_tasks(db):
    user_with("shop", "program"), user_with("depot", "program"), user_with("auditor", "viewer")
    Company.objects.create(code="DE01")
    assert [can_create_task(user=name) for name in (None, "shop", "auditor", "nobody")] == [True, True, False, False]
    task_id = create_task(post_order, {"order": 1}, company="de01", ready=False, user="shop")
    assert Run.objects.values_list("user_name", "company").get() == ("shop", "DE01")
    for forbidden in (
        lambda: create_task(post_order, {"order": 1}, user="auditor"),
        lambda: create_task(post_order, {"order": 1}, category="A", user="shop"),
        lambda: cancel_task(task_id, user="depot"),
        lambda: cancel_task(task_id, user="\0\ud800"),
        lambda: set_task_ready(task_id, user="depot"),
        lambda: register_entry(code="x", steps=[command("true")], user="shop"),
        lambda: unregister_entry("x", user="shop"),
    ):
        with pytest.raises(NotAllowed):
            forbidden()
    assert cancel_task(task_id, user="shop")


def test_an_entry_is_registered_as_a_mapping_or_as_keywords(db):
    entry = {"code": "stats", "steps": [command("true")], "notes": ["For the board."]}
    assert register_entry(entry) == register_entry(**entry) == "stats"
    assert Entry.objects.get().revision.number == 1
    with pytest.raises(Refused, match=r"^sequence: "):
        register_entry(entry, sequence="first")
    assert [unregister_entry("stats"), unregister_entry("stats")] == [True, False]


def script(site, source, **env):
    done = subprocess.run([sys.executable, "-c", source], env=site.env | MODULES | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_script_never_creates_a_database(site, tmp_path):
    (empty := tmp_path / "mistyped").mkdir()
    source = """
from schedcal.tasks import *
print(can_create_task())
try:
    create_task("hand_over")
except Exception as error:
    print(error)
"""
    printed = script(site, source, SCHEDCAL_HOME=str(empty), DATABASE_URL="")
    assert printed.startswith("False\nThere is no database at")
    assert not list(empty.iterdir())


def test_with_no_engine_the_night_run_takes_the_tasks_that_are_due(site):
    site.env |= MODULES
    site.python("""
from datetime import date, timedelta
from schedcal.tasks import create_task
create_task("post_order", {"order": 1, "day": date(2027, 1, 31), "note": None})
create_task("post_in_vain", {"order": 7}, "tell_accounts")
create_task("post_order", {"order": 1}, ready=False)
create_task("post_order", {"order": 1}, not_before=timedelta(days=2))
""")
    site.manage("nightrun", status=1)
    done, handled, *left = site.runs()
    assert "(1, datetime.date(2027, 1, 31), None, False, None)" in done["steps"][0]["output"]
    assert [run["state"] for run in (done, handled, *left)] == ["succeeded", "handled", "waiting", "waiting"]
    assert handled["steps"][1]["output"].startswith("Order 7: ")
    assert "The period is closed." in handled["steps"][1]["output"]


def test_an_engine_retries_tasks_and_follows_what_a_script_registers(site):
    site.engine(env=MODULES)
    source = """
from schedcal.tasks import *
from tests.programs import post_at_third_attempt
print(create_task(post_at_third_attempt))
create_task("hand_over")
register_entry(code="tick", schedules=[{"every": "1s"}], steps=[{"action": "command", "with": {"run": "true"}}])
"""
    task_id = script(site, source)
    for attempt in (1, 2):
        # The delay of 30 s and of 60 s is cut short once it has begun.
        waits = f"id = {task_id} and attempts = {attempt} and wake is not null"
        wait_for(lambda waits=waits: site.sql(f"update execution_run set wake = created where {waits} returning id"))
    wait_for(lambda: site.states("") == ["succeeded"] * 3 and "succeeded" in site.states("tick"))
    assert script(site, "from schedcal.tasks import *; print(unregister_entry('tick'))") == "True"
    assert not site.sql("select 1 from execution_cursor where next_at is not null")
    assert [step["state"] for step in site.runs()[0]["steps"]] == ["failed", "failed", "succeeded"]


def test_a_night_run_does_not_wait_for_a_task_that_was_put_off(desk):
    task_id = create_task(post_order, {"order": 1})
    opened, _ = desk.open_night()
    assert opened.runs.get().pk == task_id
    assert set_task_ready(task_id, timedelta(days=3))
    assert not opened.runs.exists()


def test_a_number_too_long_for_python_to_write_is_refused(db):
    huge = 10**5000
    for call in (
        lambda: create_task(post_order, {huge: 1}),
        lambda: create_task(post_order, {"order": 1}, user=huge),
        lambda: register_entry(code="a", sequence=huge, steps=[command("true")]),
        lambda: unregister_entry(huge),
    ):
        with pytest.raises(Refused, match="at most 4,300 digits"):
            call()
    assert not any(task_exists(other) or cancel_task(other) for other in (huge, "9" * 5000))
