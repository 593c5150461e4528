from typing import Any, Literal

from django.http import FileResponse
from ninja import Query, Router, Schema
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from calendars.documents.faults import Fault, Refused
from calendars.models import Revision
from calendars.rights import READ_LOG, Actor
from execution.admin.dates import LAST, OUT_OF_RANGE
from execution.admin.flow.page import download
from execution.status.flow import Flow, of_entry, record
from schedcal.api import shapes
from schedcal.api.problems import PROBLEMS
from schedcal.api.reading import Day, Name, Paging, Request

router = Router()
A_FILE: dict[str, Any] = {"responses": {200: {"content": {kind: {} for kind in record.FORMATS.values()}}}}


class Subject(Schema):
    date: Day | None = Field(None, description="By default that of its open run, today's, or its next slot.")
    company: Name | None = None


class FlowFilter(Subject, Paging):
    pass


class Slot(BaseModel):
    entry: str
    company: str | None
    date: shapes.Day


class Node(Slot, extra="allow"):
    state: str = Field(description="Its run's, or `interrupted`. With no run: `pending`, `lacking` or `pruned`.")
    needs: list[Slot]
    calls: list[Slot]
    run: int | None
    forecast: shapes.Forecast | None
    critical: bool


@router.get("/entries/{code}/flow", response={200: shapes.Page[Node], **PROBLEMS})
def read_flow(request: Request, code: Name, wanted: Query[FlowFilter]) -> Any:
    """All that the entry's run for a date needs, across dates and companies. Each comes after what it needs."""
    flow = _flow(request.auth, code, wanted)
    return wanted.of(flow.needed, lambda node: node.as_json(flow.zone))


@router.get("/entries/{code}/record.{format}", response={200: None, **PROBLEMS}, openapi_extra=A_FILE)
def read_record(request: Request, code: Name, format: Literal["pdf", "xlsx"], wanted: Query[Subject]) -> FileResponse:
    """That flow's record for an auditor, with every run, revision, repair and sign-off."""
    return download(_flow(request.auth, code, wanted), request.auth, format)


def _flow(actor: Actor, code: str, wanted: Subject) -> Flow:
    actor.require(READ_LOG, f"read the log of {code}", code)
    if not Revision.objects.filter(entry_code=code).exists():
        raise HttpError(404, f"There is no entry {code}.")
    if wanted.date and wanted.date > LAST:
        raise Refused([Fault(("date",), OUT_OF_RANGE)])
    return of_entry(actor, code, wanted.date, wanted.company or "")
