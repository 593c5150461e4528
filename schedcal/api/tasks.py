from typing import Any
from zoneinfo import ZoneInfo

from django.http import HttpResponse
from django.urls import reverse
from ninja import Header, Query, Router, Status
from ninja.errors import HttpError
from pydantic import Field, StrictBool

from calendars.documents.faults import NotAllowed
from calendars.models import Site
from calendars.rights import CREATE_TASK, Actor
from execution.models import Run, State
from execution.models.run_queries import RunQuerySet
from execution.runs import log, tasks
from schedcal.api import shapes
from schedcal.api.problems import PROBLEMS
from schedcal.api.reading import Body, Name, Paging, Request, Time

router = Router()


class NewTask(Body):
    function: Name = Field(description="The bare name of a function that is marked @task.")
    args: dict[str, Any] | None = None
    failure_function: Name | None = Field(None, description="Runs if the task fails for good, and sees `job.error`.")
    ready: StrictBool = True
    company: Name | None = None
    not_before: Time | None = Field(None, description="Without an offset it is in the site's zone.")
    category: Name | None = None
    integration: StrictBool = False

    model_config = {"json_schema_extra": {"examples": [{"function": "recalculate", "args": {"order": 4711}}]}}


class Ready(Body):
    not_before: Time | None = None

    model_config = {"json_schema_extra": {"examples": [{}]}}


class TaskFilter(Paging):
    state: State | None = None


@router.post("", response={201: shapes.Task, **PROBLEMS}, url_name="tasks")
def create_task(
    request: Request,
    response: HttpResponse,
    body: NewTask,
    key: str | None = Header(None, alias="Idempotency-Key", min_length=1, max_length=255, pattern=r"^[ -~]*$"),  # type: ignore[type-arg]
) -> Any:
    """A repeat with the same Idempotency-Key answers with the same task, and makes no other."""
    body.args = body.args or {}
    wanted = tasks.Request(**dict(body))
    task = tasks.create_once(wanted, request.auth, key) if key else tasks.create(wanted, request.auth)
    response["Location"] = reverse("api:task", args=[task.pk])
    return Status(201, _presented(task))


@router.get("", response={200: shapes.Page[shapes.Task], **PROBLEMS}, url_name="tasks")
def list_tasks(request: Request, wanted: Query[TaskFilter]) -> Any:
    """Oldest first."""
    found = _visible(request.auth).filter(**{"state": wanted.state} if wanted.state else {})
    zone = Site.current().zone
    return wanted.of(found.order_by("id").prefetch_related(*log.PARTS), lambda task: _presented(task, zone))


@router.get("/can-create", response={200: shapes.CanCreate, **PROBLEMS})
def can_create_task(request: Request) -> Any:
    return {"can_create": request.auth.may(CREATE_TASK)}


@router.get("/{int:id}", response={200: shapes.Task, **PROBLEMS}, url_name="task")
def read_task(request: Request, id: int) -> Any:
    return _presented(_found(request.auth, id))


@router.post("/{int:id}/ready", response={200: shapes.Task, **PROBLEMS})
def set_task_ready(request: Request, id: int, body: Ready | None = None) -> Any:
    """409 if it has begun."""
    task = _found(request.auth, id)
    if not tasks.set_ready(task, request.auth, body.not_before if body else None):
        raise HttpError(409, tasks.too_late(task, "set ready"))
    return _presented(task)


@router.post("/{int:id}/cancel", response={200: shapes.Task, **PROBLEMS})
def cancel_task(request: Request, id: int) -> Any:
    """409 unless it is waiting."""
    task = _found(request.auth, id)
    if not tasks.cancel(task, request.auth):
        raise HttpError(409, tasks.too_late(task, "cancelled"))
    return _presented(task)


def _visible(actor: Actor) -> RunQuerySet:
    if not tasks.may_see(actor):
        raise NotAllowed(f"{actor.name} does not have the right to see tasks.")
    return tasks.visible_to(actor)


def _found(actor: Actor, id: int) -> Run:
    if task := _visible(actor).filter(pk=id).first():
        return task
    raise HttpError(404, f"There is no task {id}.")


def _presented(task: Run, zone: ZoneInfo | None = None) -> dict[str, Any]:
    definition = task.definition
    handler = next((step.settings["function"] for step in definition.failure_steps), None)
    asked = {"args": {}, **definition.steps[0].settings, "failure_function": handler, "ready": task.ready}
    return log.run_json(task, zone or Site.current().zone) | asked
