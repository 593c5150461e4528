"""The work for one run does not grow with the number of others."""

import pytest
from django.db import connection, transaction

from execution import clock, transitions
from execution.engine import claiming
from execution.engine.queue import Scope
from execution.models import Run
from tests.desk import entry

NIGHTLY = {"daily": {}}


def steps_for_a_turn(desk, companies):
    """In SQLite's own instructions, which no other load on the machine changes. Half of the night has ended."""
    work = [entry(code, NIGHTLY, companies="all", sequence=number) for number, code in enumerate("abcd")]
    work[2]["needs"] = ["a"]
    desk.apply(entry("lead", NIGHTLY, leading=True), *work, companies=[{"code": f"C{n}"} for n in range(companies)])
    _, engine = desk.open_night()
    Run.objects.filter(entry_code__in=["lead", "a", "b"]).update(state="succeeded", ended=clock.now())
    steps = []
    connection.connection.set_progress_handler(lambda: steps.append(1), 10)
    for _ in range(5):
        run, _ = claiming.next_turn(Scope(engine))
        assert run.entry_code == "c"
        transitions.end(run, "succeeded", "")
    connection.connection.set_progress_handler(None, 0)
    return len(steps)


def test_a_turn_costs_the_same_however_many_runs_the_night_has(desk):
    if connection.vendor != "sqlite":
        pytest.skip("It counts SQLite's instructions.")
    costs = []
    for companies in (10, 500):
        with transaction.atomic():
            costs.append(steps_for_a_turn(desk, companies))
            transaction.set_rollback(True)
    assert costs[1] < 1.5 * costs[0]
