"""Tasks: runs with no entry, which programs ask for. The same rights hold on the page, over HTTP and in Python."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Q

from calendars.documents.faults import Fault, NotAllowed, Refused
from calendars.documents.fields import pick
from calendars.documents.values import Definition, Document
from calendars.models import Category, Company
from calendars.rights import ARRANGE, CREATE_TASK, READ_LOG, START, STOP, Actor
from execution import clock
from execution.access import switches
from execution.functions import arguments, registry
from execution.models import Run, State, Trigger
from execution.models.access import IdempotencyKey
from execution.models.causes import Cause, Code
from execution.models.run_queries import RunQuerySet
from execution.policy.new_runs import new_run
from execution.policy.sentences import as_columns
from execution.policy.timing import Timing
from execution.runs import transitions


@dataclass(frozen=True)
class Request:
    function: str
    args: Mapping[str, object] = field(default_factory=dict)
    failure_function: str | None = None
    ready: bool = True
    company: str | None = None
    not_before: datetime | None = None
    category: str | None = None
    integration: bool = False


def create(request: Request, actor: Actor) -> Run:
    actor.require(CREATE_TASK, "create tasks")
    if request.category and not actor.may(ARRANGE):
        raise NotAllowed([Fault(("category",), "Only operators may set this.")])
    document, company = _document(request), _company(request.company)
    actor.require_company(company)
    if switches.hold():
        switches.note_copy()
    run = new_run(
        Definition.of(document),
        None,
        "",
        company,
        task_document=document,
        user_name=actor.name if actor.user else "",
        trigger=Trigger.PROGRAM,
        started_by=actor.signature,
        ready=request.ready,
        **as_columns(None if request.ready else Cause(Code.NOT_READY)),
        **_times(request.not_before),
    )
    run.save()
    return run


def create_once(request: Request, actor: Actor, key: str) -> Run:
    """A request that comes again with its key gets the task that it made the first time."""
    actor.require(CREATE_TASK, "create tasks")
    digest = hashlib.sha256(json.dumps(asdict(request), sort_keys=True, default=str).encode()).hexdigest()
    used = IdempotencyKey.objects.filter(user_name=actor.name, key=key)
    if not used.exists():
        try:
            with transaction.atomic():
                run = create(request, actor)
                IdempotencyKey.objects.create(user_name=actor.name, key=key, request_digest=digest, run=run)
            return run
        except IntegrityError:
            pass  # The same request has won the race.
    first = used.select_related("run").get()
    if first.request_digest != digest:
        raise Refused([Fault(("Idempotency-Key",), f"This key was used for another request, task {first.run_id}.")])
    return first.run


def may_see(actor: Actor) -> bool:
    return actor.may(READ_LOG) or actor.may(CREATE_TASK)


def visible_to(actor: Actor) -> RunQuerySet:
    tasks = Run.objects.filter(actor.companies.rows(), entry_code="")
    if actor.may(READ_LOG):
        return tasks
    return tasks.filter(user_name=actor.name) if actor.may(CREATE_TASK) else tasks.none()


def may_set_ready(task: Run, actor: Actor) -> bool:
    """The right to start entries alone, which every program has, does not reach another program's task."""
    return _is_own(task, actor) or (actor.may(START) and actor.may(STOP))


def may_cancel(task: Run, actor: Actor) -> bool:
    return _is_own(task, actor) or actor.may(STOP)


def set_ready(task: Run, actor: Actor, not_before: datetime | None = None) -> bool:
    """False if it has begun or ended. Without `not_before` it keeps the time that it was given."""
    if not may_set_ready(task, actor):
        raise NotAllowed(f"{actor.name} does not have the right to set this task ready.")
    unstarted = Run.objects.unstarted().filter(pk=task.pk)
    moved = unstarted.filter(Q() if not_before else Q(ready=False))
    # A night run that had taken it must not wait for its new time.
    won = (
        moved.update(ready=True, night=None, **as_columns(None), **_times(not_before or task.due)) or unstarted.exists()
    )
    task.refresh_from_db()
    return bool(won)


def cancel(task: Run, actor: Actor) -> bool:
    """False unless it was waiting."""
    if not may_cancel(task, actor):
        raise NotAllowed(f"{actor.name} does not have the right to cancel this task.")
    won = transitions.cancel(task, actor)
    task.refresh_from_db()
    return won


def too_late(task: Run, done: str) -> str:
    how_far = (
        f"has ended, as {task.state}" if task.ended else "is running" if task.state == State.RUNNING else "has begun"
    )
    return f"Task {task.pk} cannot be {done}, because it {how_far}."


def _is_own(task: Run, actor: Actor) -> bool:
    return task.user_name == actor.name and actor.may(CREATE_TASK)


def _times(not_before: datetime | None) -> dict[str, object]:
    timing, now = Timing(), clock.now()
    if not_before and not_before.year > 2999:
        raise Refused([Fault(("not_before",), "Give a time before the year 3000.")])
    due = max(now, not_before if not_before.tzinfo else not_before.replace(tzinfo=timing.zone)) if not_before else now
    return {"date": timing.today(due), "due": due, "wake": due if due > now else None}


def _document(request: Request) -> Document:
    name = _registered(request.function, "function")
    document: Document = {"code": "task", "name": name, "steps": [_step(name, request.args)]}
    if request.failure_function:
        handler = _registered(request.failure_function, "failure_function")
        document["failure_steps"] = [_step(handler, arguments.taken_by(handler, request.args))]
    if request.category:
        document["category"] = _one_of(request.category, Category.objects.values_list("code", flat=True), "category")
    return document | ({"integration": True} if request.integration else {})


def _step(function: str, args: Mapping[str, object]) -> Document:
    return {
        "name": function,
        "action": "python",
        "with": {"function": function, "args": arguments.checked(function, args)},
    }


def _registered(name: str, key: str) -> str:
    # No engine can import what a script has defined for itself.
    known = sorted(each for each, function in registry.registered().items() if function.__module__ != "__main__")
    if name not in known:
        message = (
            f"There is no function {name[:64]!r}. It must be marked @task, in a module that SCHEDCAL_TASK_MODULES "
            f"names. Known: {', '.join(known[:30]) or 'none'}."
        )
        raise Refused([Fault((key,), message)])
    return name


def _company(code: str | None) -> str:
    return _one_of(code, Company.objects.values_list("code", flat=True), "company") if code else ""


def _one_of(text: str, codes: Iterable[str], key: str) -> str:
    try:
        return pick(text.strip(), [(code, code) for code in codes])
    except ValidationError as error:
        raise Refused([Fault((key,), error.messages[0])]) from None
