"""The log as commands print it and programs read it."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import Q, QuerySet

from calendars.phrases import length
from calendars.rights import READ_LOG, Actor
from execution.models import Run, SignOff, State, StepLog
from execution.models.run_queries import RunQuerySet
from execution.policy.values.value import read_values

# What `run_json` reads besides the run.
PARTS = ("steps", "lists", "sign_offs")


def readable_by(actor: Actor) -> RunQuerySet:
    return runs_for(actor, READ_LOG)


def runs_for(actor: Actor, permission: str) -> RunQuerySet:
    """Those for which the actor has this right."""
    runs = Run.objects.filter(actor.companies.rows())
    return runs if actor.may(permission) else runs.filter(entry_code__in=actor.granted(permission))


def with_file(text: str) -> Q:
    """The runs that arrived, waited for or moved a file with this in its path, or with this checksum."""
    # As it stands in the stored JSON.
    stored = json.dumps(text, ensure_ascii=False)[1:-1]
    return Q(values__icontains=stored) | Q(variant__icontains=stored)


def as_json(runs: QuerySet[Run], zone: ZoneInfo) -> Iterator[dict[str, Any]]:
    return (run_json(run, zone) for run in runs.prefetch_related(*PARTS).iterator(200))


def run_json(run: Run, zone: ZoneInfo, reader: Actor | None = None) -> dict[str, Any]:
    is_stored = not run._state.adding
    sign_offs = run.sign_offs.all() if run.started and is_stored else ()
    return {
        "id": run.pk if is_stored else None,
        "entry": run.entry_code or None,
        "name": run.name,
        "user": run.user_name or None,
        "company": run.company or None,
        "state": run.state,
        "date": run.date.isoformat(),
        "due": _iso(run.due, zone),
        "started": _iso(run.started, zone),
        "ended": _iso(run.ended, zone),
        "attempts": run.attempts,
        "message": run.message,
        "cause": run.cause_code or None,
        "warning": run.warning,
        "slots": run.slots,
        "trigger": run.trigger,
        "started_by": run.started_by or None,
        "counters": run.counters,
        "values": {name: value.shown for name, value in read_values(run.values).items() if value.is_usable},
        "steps": [_step_json(step, zone) for step in run.steps.all()] if is_stored else [],
        "files": [path for saved in run.lists.all() for path in saved.paths()] if run.started and is_stored else [],
        "sign_offs": [sign_off_json(each, zone) | {"seen": seen_at(each, reader)} for each in sign_offs],
    }


def seen_at(sign_off: SignOff, reader: Actor | None) -> list[dict[str, Any]]:
    """The steps that were shown at the answer, less those of called runs whose log the reader may not read."""
    steps: list[dict[str, Any]] = sign_off.seen
    others = {step["run"] for step in steps} - {sign_off.run_id}
    if not (others and reader) or (reader.may(READ_LOG) and not reader.companies.is_limited):
        return steps
    hidden = others - set(readable_by(reader).filter(pk__in=others).values_list("pk", flat=True))
    return [step for step in steps if step["run"] not in hidden]


def sign_off_json(sign_off: SignOff, zone: ZoneInfo) -> dict[str, Any]:
    return {
        "id": sign_off.pk,
        "step": sign_off.name,
        "role": sign_off.role,
        "text": sign_off.text,
        "asked": _iso(sign_off.asked, zone),
        "answered": _iso(sign_off.answered, zone),
        "approved": sign_off.approved,
        "user": sign_off.user_name or None,
        "comment": sign_off.comment,
    }


def state_of(step: StepLog) -> str:
    """The log of these steps is open while they wait, but nothing runs."""
    return State.WAITING if step.state == State.RUNNING and step.action in ("manual", "wait") else step.state


def line(run: Run) -> str:
    """One line, whatever a step put in its message."""
    facts = [length(run.duration) if run.duration is not None else "", counters(run.counters), run.message]
    return printable(f"{run.state:9}  {run.label}  {'  '.join(filter(None, facts))}".rstrip())


def summary(states: Iterable[str]) -> str:
    counts = Counter(states)
    return ", ".join(f"{counts[state]:,} {state}" for state in State.values if counts[state])


def counters(values: dict[str, float]) -> str:
    return ", ".join(f"{name}: {n:,}" for name, n in values.items())


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _step_json(step: StepLog, zone: ZoneInfo) -> dict[str, Any]:
    return {
        "name": step.name,
        "state": state_of(step),
        "message": step.message,
        "output": step.output,
        "attempt": step.attempt,
        "failure_step": step.is_failure_step,
        "counters": step.counters,
        "started": _iso(step.started, zone),
        "ended": _iso(step.ended, zone),
    }


def _iso(instant: datetime | None, zone: ZoneInfo) -> str | None:
    return instant.astimezone(zone).isoformat() if instant else None
