"""Settles the first run in an engine's queue: it is claimed, it ends without starting, or it is left to wait."""

import os
from datetime import timedelta
from typing import Any

from execution import clock
from execution.engine.queue import Queue, Scope, look
from execution.models import Engine, Run, revisions
from execution.policy import guards, lateness
from execution.policy.facts import Facts
from execution.policy.verdicts import End, Revise, Wait, lock_key
from execution.runs import transitions, waking

LEADING_HOLDS_FOR = timedelta(seconds=1)
MOST_EXPIRED_AT_ONCE = 2000


def next_turn(scope: Scope) -> tuple[Run | None, Queue]:
    """The run, if it was claimed. Call this inside a transaction, and repeat that if it raises IntegrityError."""
    queue = look(scope, 1, to_claim=True)
    if queue.runs and queue.runs[0].heavy and scope.engine.kind == Engine.Kind.ENGINE:
        # Workers take turns here, or two could each take the last but one free place.
        list(Engine.objects.select_for_update(no_key=True).filter(pk=scope.engine.pk).values_list("pk"))
        queue = look(scope, 1, to_claim=True)
    if not queue.runs:
        return None, queue
    run, facts = queue.runs[0], _facts_for(queue.runs[0], scope)
    verdict = _decide(run, facts)
    if run.is_on_hold:
        waking.wake_those_behind(run)
    if isinstance(verdict, End):
        transitions.end(run, verdict.state, verdict.cause)
    elif isinstance(verdict, Wait):
        waking.hold(run, verdict, facts.now)
    elif _claim(run, scope.engine, facts):
        return run, queue
    return None, queue


def _claim(run: Run, engine: Engine, facts: Facts) -> bool:
    # Holders that ended at the same moment may all have woken this one run.
    if run.held_for == lock_key(run.lock) and facts.places_of(run.lock) > 1:
        waking.wake_next(run, run.held_for)
    # Not the time of its facts: what it waited for may have ended since, while the guards looked.
    return transitions.claim(run, engine, os.getpid(), clock.now())


def take_back_unanswered(engine: Engine) -> None:
    """A claim whose commit got no answer may have been stored all the same. This worker never began that run."""
    for run in Run.objects.running().filter(engine=engine, worker=os.getpid()):
        transitions.release(run, None)


def end_expired() -> None:
    """Also the runs whose turn has not come, or that no engine serves."""
    facts = Facts()
    for run in Run.objects.unstarted().filter(expires__lt=facts.now)[:MOST_EXPIRED_AT_ONCE]:
        if isinstance(verdict := lateness.check_latest_start(run, facts), End):
            transitions.end(run, verdict.state, verdict.cause)
        elif verdict:
            transitions.change(run, **verdict.values)


def _facts_for(run: Any, scope: Scope) -> Facts:
    """What the queue has read already, or the last claims have, is not asked again."""
    if run.document_json:
        revisions.keep(run.revision_id, run.document_json)
    facts = Facts(clock.now())
    facts.revisions[run.entry_code] = run.current_revision
    if not any(abs(facts.now - since) < LEADING_HOLDS_FOR for since in scope.led):
        scope.led.clear()
        scope.led[facts.now] = set()
    (facts.led,) = scope.led.values()
    return facts


def _decide(run: Run, facts: Facts) -> End | Wait | None:
    while isinstance(verdict := guards.decide(run, facts), Revise):
        if not transitions.change(run, **verdict.values):
            return None  # It has been cancelled, so the claim fails too.
    return verdict
