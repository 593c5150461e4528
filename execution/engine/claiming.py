"""Which waiting run an engine starts next."""

import os
from dataclasses import dataclass
from datetime import datetime

from django.db import IntegrityError, transaction
from django.db.models import Q

from calendars.models import Entry
from execution import clock, guards, prerequisites, transitions
from execution.guards import End, Wait
from execution.models import Engine, Night, Run, State
from execution.models.engine import in_category
from execution.revisions import definition_of
from execution.switches import NOTHING, hold, unpaused


@dataclass(frozen=True)
class Scope:
    """What one engine may take. `runs` are the only ones, with what they call, for a single start."""

    engine: Engine
    runs: tuple[int, ...] = ()


@dataclass(frozen=True)
class Queue:
    """The runs whose turn it is, best first, and how many workers are free for them."""

    runs: list[Run]
    free: int


def look(scope: Scope, most: int) -> Queue:
    engine = scope.engine
    running = list(Run.objects.running().filter(engine=engine).values_list("heavy", flat=True))
    if (free := engine.workers - len(running)) <= 0:
        return Queue([], 0)
    # A run that has begun is not new work, and finishes during a pause.
    allowed = unpaused()
    if allowed is NOTHING and hold():
        return Queue([], 0)
    queued = Run.objects.queued().filter(
        allowed | Q(started__isnull=False) | Q(parent__isnull=False) if allowed else Q()
    )
    if engine.kind == Engine.Kind.ENGINE and sum(running) >= max(engine.workers - 1, 1):
        queued = queued.filter(heavy=False)
    queued = queued.order_by("rank", "due", "id")
    if engine.kind == Engine.Kind.START:
        return Queue(list(queued.filter(Q(pk__in=scope.runs) | Q(root__in=scope.runs))[:most]), free)
    runs = (
        list(queued.filter(in_category(engine.category), night=None)[:most])
        if engine.kind == Engine.Kind.ENGINE
        else []
    )
    for night in Night.objects.filter(holder=engine):
        lowest = Run.objects.open().filter(night=night).order_by("rank").values("rank")[:1]
        for run in queued.filter(night=night, rank=lowest)[:most]:
            run.night = night
            runs.append(run)
    return Queue(sorted(runs, key=lambda run: (run.rank, run.due or run.created, run.pk))[:most], free)


def next_turn(scope: Scope) -> tuple[Run | None, Queue]:
    """Settle the first run in the queue: claim it, end it, or leave it to wait. Call it inside a transaction."""
    # Workers of one engine take turns, and one whose engine was declared dead takes nothing.
    if not Engine.objects.select_for_update(no_key=True).filter(pk=scope.engine.pk, ended=None).values_list("pk"):
        return None, Queue([], 0)
    queue = look(scope, 2)
    if not queue.runs:
        return None, queue
    run, now = queue.runs[0], clock.now()
    verdict = None if run.started else _verdict(run, now)
    if isinstance(verdict, End):
        transitions.end(run, verdict.state, verdict.cause)
    elif isinstance(verdict, Wait):
        transitions.hold(run, verdict, now)
    elif _claim(run, scope.engine, now):
        return run, queue
    return None, queue


def take_back_unanswered(engine: Engine) -> None:
    """A claim whose commit got no answer may have been stored all the same. This worker never began that run."""
    for run in Run.objects.running().filter(engine=engine, worker=os.getpid()):
        transitions.release(run, "")


def expiry(run: Run) -> End:
    if run.night and run.night.closes and run.expires and run.expires >= run.night.closes:
        return End(State.MISSED, "It had not started when the night window closed.")
    return End(State.MISSED, "It had not started within the time that its entry allows.")


def _claim(run: Run, engine: Engine, now: datetime) -> bool:
    try:
        with transaction.atomic():
            return transitions.claim(run, engine, os.getpid(), now)
    except IntegrityError:
        return False  # Another engine has just taken its lane or its lock.


def _verdict(run: Run, now: datetime) -> End | Wait | None:
    if run.expires and run.expires < now:
        return expiry(run)
    if not run.entry_code:
        return guards.switched_off(run)
    return (
        _catch_up_with_edits(run)
        or guards.lane_turn(run)
        or guards.refusal(run)
        or (prerequisites.leading_turn(run, run.night) if run.night else None)
        or prerequisites.needs_turn(run)
        or guards.switched_off(run)
        or guards.lock_turn(run)
    )


def _catch_up_with_edits(run: Run) -> End | None:
    """A run takes the definition as it is when it begins, and keeps that to its end. Its place in line stays."""
    current = Entry.objects.filter(code=run.entry_code).values_list("revision", flat=True).first()
    if current is None:
        return End(State.CANCELLED, "The entry was deleted before this run began.")
    if current != run.revision_id:
        definition = definition_of(current)
        if run.group not in definition.lanes():
            return End(State.CANCELLED, "Its user group or its steps were removed before this run began.")
        lock = run.lock if run.parent_id else definition.lock
        transitions.change(run, revision_id=current, name=definition.name, lock=lock, wait_limit=definition.wait_limit)
    return None
