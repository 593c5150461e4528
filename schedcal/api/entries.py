from typing import Any, cast

from django.db import transaction
from ninja import Query, Router, Status
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from calendars.documents.faults import Fault, Refused
from calendars.documents.values import Document
from calendars.models import Entry, Site
from calendars.rights import START, Actor
from calendars.saving.entries import code_of, delete_entries, stored_entries, whole_documents
from execution.policy.values import parameters
from execution.runs import log, starting
from execution.status.start import runs_again
from schedcal.api import shapes
from schedcal.api.problems import PROBLEMS, as_conflict
from schedcal.api.reading import Body, Day, Name, Paging, Request
from schedcal.registering import register

router = Router()
EXAMPLE = {
    "code": "hello",
    "steps": [{"action": "command", "with": {"run": "echo Hello"}}],
}


class GivenEntry(BaseModel, extra="allow", json_schema_extra={"examples": [EXAMPLE]}):
    """An entry as the calendar file holds it. A key that is left out returns to its default."""


class Start(Body):
    company: Name | None = None
    date: Day | None = Field(None, description="Today by default.")
    override: str = Field("", max_length=500, description="The reason for running it although its work has been done.")
    values: dict[str, Any] = Field(
        {}, description="For the entry's parameters, by name. The others get their defaults."
    )

    model_config = {"json_schema_extra": {"examples": [{}]}}


class Started(shapes.Page[shapes.Run]):
    warnings: list[str] = Field(description="Such as that a night slot will do the same work again.")


@router.get("", response={200: shapes.Page[shapes.Entry], **PROBLEMS}, url_name="entries")
def list_entries(request: Request, paging: Query[Paging]) -> Any:
    request.auth.require("calendars.view_entry", "see entries")
    page = paging.of(Entry.objects.select_related("revision").order_by("code"), lambda entry: entry)
    return page | {"items": whole_documents(cast(list[Entry], page["items"]), request.auth)}


@router.post("", response={201: shapes.Entry, **PROBLEMS}, url_name="entries")
def add_entry(request: Request, body: GivenEntry) -> Any:
    """409 if its code is taken."""
    with transaction.atomic():
        applied = register(dict(body), request.auth)
        if applied.verb != "added":
            raise HttpError(409, f"There is an entry with the code {applied.code} already. PUT replaces it.")
        return Status(201, _document(applied.code, request.auth))


@router.get("/{code}", response={200: shapes.Entry, **PROBLEMS}, url_name="entry")
def read_entry(request: Request, code: str) -> Any:
    request.auth.require("calendars.view_entry", "see entries")
    return _document(code, request.auth)


@router.put("/{code}", response={200: shapes.Entry, 201: shapes.Entry, **PROBLEMS}, url_name="entry")
def save_entry(request: Request, code: str, body: GivenEntry) -> Any:
    """Adds or replaces it, as `apply` would."""
    entry = {"code": code} | dict(body)
    if str(entry["code"]) != code:
        raise Refused([Fault(("code",), "This differs from the code in the path. A code cannot be changed.")])
    with transaction.atomic():
        applied = register(entry, request.auth)
        return Status(201 if applied.verb == "added" else 200, _document(applied.code, request.auth))


@router.delete("/{code}", response={204: None, **PROBLEMS}, url_name="entry")
def delete_entry(request: Request, code: str) -> Any:
    """409 if another entry needs or calls it. Its log and history stay."""
    request.auth.require("calendars.delete_entry", "delete entries")
    with as_conflict():
        delete_entries([_found(code).code], request.auth)
    return Status(204, None)


@router.post("/{code}/start", response={202: Started, **PROBLEMS})
def start_entry(request: Request, code: str, body: Start | None = None) -> Any:
    """Answers with its runs, one for each user group and company. 409 if it is disabled, say, or still running."""
    request.auth.require(START, "start this entry", code)
    body = body or Start.model_validate({})
    entry = _found(code)
    parameters.checked(entry.definition, body.values)
    with as_conflict():
        runs = starting.start(
            entry.code, request.auth, company=body.company, day=body.date, override=body.override, values=body.values
        )
    zone = Site.current().zone
    items = [log.run_json(run, zone) for run in runs]
    return Status(202, {"count": len(runs), "items": items, "warnings": runs_again(runs)})


def _document(code: str, reader: Actor) -> Document:
    return whole_documents([_found(code)], reader)[0]


def _found(code: str) -> Entry:
    if entry := stored_entries([code_of({"code": code})]).get(code):
        return entry
    raise HttpError(404, f"There is no entry {code[:64]!r}.")
