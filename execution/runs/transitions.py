"""Every change of a run's state.

Each is an UPDATE filtered on the state and the claim that the caller saw, and the row count says who won. So a
worker that was declared dead cannot change the verdict, and a race between cancelling and starting has one winner.
"""

from datetime import datetime
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import Q

from calendars.documents.faults import Refused
from calendars.rights import STOP, Actor
from execution import clock
from execution.db import prepared
from execution.models import Arrival, Engine, Run, State, StepLog
from execution.models.causes import Cause, Code
from execution.policy.sentences import as_columns
from execution.policy.step_flow import after_death
from execution.runs import aftermath, logfiles, waking
from execution.runs.signals import run_ended

ENGINE_DIED = "Its engine died, or gave no sign of life."
# A file whose runs are cancelled for one of these is taken afresh when its entry can run again.
NOT_ITS_FILES_FAULT = (Code.EDITED, Code.DISABLED, Code.DELETED, Code.NOT_VALID)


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
        attempts=run.resume_point.get("attempt", 1),
        engine_id=engine.pk,
        worker=worker,
        user_name=run.user_name or engine.user_name,
        started=run.started or now,
        expires=None,
        wake=None,
        held_for="",
        waits_on=None,
        aside=False,
        **as_columns(None),
    )


def release(run: Run, cause: Cause | None, **values: Any) -> bool:
    """Running → waiting, to go on later from its resume point. It keeps its lane and its lock, but no worker."""
    return change(run, state=State.WAITING, worker=None, **as_columns(cause) | values)


def end(run: Run, state: State, cause: Cause | None = None, **values: Any) -> bool:
    """Waiting or running → any end. Its message is the cause's sentence, unless one is given."""
    with transaction.atomic(savepoint=False):
        had_begun, was_resting = run.started is not None, run.waits_by_itself
        is_given_back = bool(run.arrival_id and cause and cause.code in NOT_ITS_FILES_FAULT)
        if is_given_back and _has_had_a_turn(run):
            # It cannot be taken afresh without doing something twice, so it stays as a problem.
            state, is_given_back = State.BLOCKED, False
        closed = {"ended": clock.now(), "worker": None, "wake": None, "expires": None, "waits_on": None}
        if not change(run, state=state, **closed | as_columns(cause) | values):
            return False
        if is_given_back and not Run.objects.open().filter(arrival=run.arrival_id).exists():
            Arrival.objects.filter(pk=run.arrival_id or 0).delete()
        if had_begun and state in (State.LOST, State.CANCELLED, State.STOPPED):
            close_open_step(run, state, run.message)
        if was_resting:
            waking.wake_those_behind(run)
        if run.parent_id:
            _wake_caller(run.parent_id)
        announce_end(run)
    return True


@transaction.atomic
def lose(run: Run, what: str) -> None:
    """Running → lost, or back to waiting where its step is safe to repeat. `what` says which process died."""
    following = after_death(run, what)
    if following.state:
        end(run, following.state, following.cause)
    elif release(run, following.cause, resume_point=following.resume_point.stored()):
        close_open_step(run, State.LOST, what)


@transaction.atomic
def cancel(run: Run, actor: Actor) -> bool:
    """Waiting → cancelled, with whatever it has called. False if it is not waiting."""
    cause = Cause(Code.CANCELLED, by=actor.signature)
    if run.state != State.WAITING:
        return False
    _lock_called(run.pk)
    if not end(run, State.CANCELLED, cause, stopped_by=actor.signature):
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
    actor.require_company(run.company)
    actor.require(STOP, f"stop {run.label}", run.entry_code)
    if not halt(run, actor):
        raise Refused(f"This run has ended already, as {run.state}.")
    # No worker is there to end it, and nobody knows how far its step had come.
    for dead in Run.objects.running().filter(pk=run.pk).exclude(engine__in=Engine.objects.alive()):
        lose(dead, ENGINE_DIED)
        run.refresh_from_db()


def close_open_step(run: Run, state: State, message: str) -> None:
    StepLog.objects.filter(run=run, ended=None).update(state=state, message=message, ended=clock.now())


def announce_end(run: Run) -> None:
    is_awaited, has_open_alert, has_held_peer = aftermath.of(run)
    if run.entry_code and not run.is_good:
        waking.wake_those_with_further_needs(run)
    if run.entry_code and is_awaited:
        waking.wake_those_held_for(run)
    if has_held_peer and run.state == State.SUCCEEDED:
        waking.wake_those_with_its_work(run)
    if run.catch_up_id:
        waking.wake_next_turn(run.catch_up_id)
    if run.state != State.SUCCEEDED:
        transaction.on_commit(partial(logfiles.record_end, run))
    run_ended.send(Run, run=run, has_open_alert=has_open_alert)


def _has_had_a_turn(run: Run) -> bool:
    """Whether its file has, in an earlier try or for another company."""
    others = Run.objects.filter(arrival=run.arrival_id).exclude(
        Q(cause_code__in=NOT_ITS_FILES_FAULT, state=State.CANCELLED)
    )
    return others.exclude(started=None, ended=None).exists()


def _lock_called(pk: int) -> None:
    """From the bottom up, as a run that ends locks itself and then its caller. The other way round is a deadlock."""
    for called in Run.objects.open().filter(parent=pk).order_by("pk").values_list("pk", flat=True):
        _lock_called(called)
        list(Run.objects.filter(pk=called).select_for_update(no_key=True).values_list("pk"))


def _wake_caller(pk: int) -> None:
    caller = Run.objects.open().filter(pk=pk)
    # Locked first, or the last two called runs could each see the other still open.
    if caller.select_for_update(no_key=True).values_list("pk") and not Run.objects.open().filter(parent=pk).exists():
        caller.update(ready=True)
