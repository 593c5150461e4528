"""Every change of a run's state.

Each is an UPDATE filtered on the state and the claim that the caller saw, and the row count says who won. So a
worker that was declared dead cannot change the verdict, and a race between cancelling and starting has one winner.
"""

from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import CharField, F, Q

from calendars.definitions.faults import Refused
from calendars.rights import STOP, Actor
from execution import clock, logfiles, prepared
from execution.guards import Wait
from execution.models import Engine, Run, State, StepLog
from execution.prepared import Hole, Prepared
from execution.signals import run_ended

LOOK_AGAIN = timedelta(seconds=1)


def _first_held(what_for: str, *names: str) -> Prepared[Run]:
    holes = {name: Hole(name, CharField()) for name in names}
    held = Run.objects.open().filter(held_for=what_for, wake__isnull=False, **holes)
    return Prepared(lambda: held.order_by("rank", "due", "id").values_list("pk")[:1])


NEXT_IN_LANE = _first_held("lane", "entry_code", "group", "company")
NEXT_AT_LOCK = _first_held("lock", "lock")


def change(run: Run, **values: Any) -> bool:
    won = prepared.update(Run, {"id": run.pk, "state": run.state, "claims": run.claims}, values)
    if won:
        for name, value in values.items():
            setattr(run, name, value)
    return bool(won)


def claim(run: Run, engine: Engine, worker: int, now: datetime) -> bool:
    """Waiting → running."""
    return change(
        run,
        state=State.RUNNING,
        claims=run.claims + 1,
        attempts=run.bookmark.get("attempt", 1),
        engine_id=engine.pk,
        worker=worker,
        user_name=run.user_name or engine.user_name,
        started=run.started or now,
        expires=None,
        wake=None,
        held_for="",
        message="",
    )


def release(run: Run, reason: str, **values: Any) -> bool:
    """Running → waiting, to go on later from its bookmark. It keeps its lane and its lock, but no worker."""
    return change(run, state=State.WAITING, worker=None, message=reason, **values)


def hold(run: Run, wait: Wait, now: datetime) -> None:
    """Leave a waiting run, and those that wait for the same, until it is worth looking again."""
    others = wait.with_it & Q(parent=None) if wait.with_it else Q(pk=run.pk)
    runs = Run.objects.queued().filter(Q(pk=run.pk) | others, started=None)
    runs.exclude(held_for=wait.what_for).update(held_for=wait.what_for, held_since=now)
    if wait.limited:
        overdue = runs.filter(held_since__lte=now - F("wait_limit"))
        for each in overdue if run.parent_id is None else overdue.filter(pk=run.pk):
            end(each, State.BLOCKED, f"Its wait limit ran out. {wait.reason.replace('It waits', 'It waited')}")
    runs.update(wake=now + LOOK_AGAIN, message=wait.reason)


def end(run: Run, state: State, message: str, **values: Any) -> bool:
    """Waiting or running → any end."""
    with transaction.atomic(savepoint=False):
        had_begun = run.started is not None
        closed = {"ended": clock.now(), "worker": None, "wake": None, "expires": None}
        if not change(run, state=state, message=message, **closed | values):
            return False
        if had_begun and state in (State.LOST, State.CANCELLED, State.STOPPED):
            close_open_step(run, state, message)
        if run.parent_id:
            Run.objects.open().filter(pk=run.parent_id).update(ready=True)
        _wake_next_in_line(run)
        announce_end(run)
    return True


@transaction.atomic
def lose(run: Run, cause: str) -> None:
    """Running → lost, or back to waiting where its entry is safe to repeat."""
    definition, retries = run.definition, run.bookmark.get("retries", 0)
    if run.stopped_by:
        end(run, State.STOPPED, f"Stopped by {run.stopped_by}.")
    elif not definition.safe_to_repeat or retries >= max(definition.retries, 1):
        end(run, State.LOST, f"{cause} Nobody knows how far its step had come.")
    else:
        bookmark = run.bookmark | {"attempt": run.attempts + 1, "retries": retries + 1}
        if release(run, f"{cause} It is safe to repeat, and will be.", bookmark=bookmark):
            close_open_step(run, State.LOST, cause)


@transaction.atomic
def cancel(run: Run, actor: Actor) -> bool:
    """Waiting → cancelled, with whatever it has called. False if it is not waiting."""
    cause = f"Cancelled by {actor.signature}."
    if run.state != State.WAITING or not end(run, State.CANCELLED, cause, stopped_by=actor.signature):
        return False
    for called in Run.objects.open().filter(parent=run):
        halt(called, actor)
    return True


def halt(run: Run, actor: Actor) -> bool:
    """Cancel a run that waits, or ask the worker of one that runs to end it. False if it has ended."""
    while not run.ended:
        if cancel(run, actor) or Run.objects.running().filter(pk=run.pk).update(stopped_by=actor.signature):
            return True
        run.refresh_from_db()
    return False


def stop(run: Run, actor: Actor) -> None:
    actor.require(STOP, f"stop {run.label}", run.entry_code)
    if not halt(run, actor):
        raise Refused(f"This run has ended already, as {run.state}.")


def close_open_step(run: Run, state: State, message: str) -> None:
    StepLog.objects.filter(run=run, ended=None).update(state=state, message=message, ended=clock.now())


def announce_end(run: Run) -> None:
    if run.state != State.SUCCEEDED:
        transaction.on_commit(partial(logfiles.record_end, run))
    run_ended.send(Run, run=run)


def _wake_next_in_line(run: Run) -> None:
    """Spare the next run of this lane or lock the rest of its second. All others are looked at in their own time."""
    in_lane = NEXT_IN_LANE.rows(**vars(run)) if run.entry_code else []
    for (pk,) in in_lane + (NEXT_AT_LOCK.rows(lock=run.lock) if run.lock else []):
        Run.objects.filter(pk=pk).update(wake=None)
