from typing import Any

from ninja import Query, Router, Status
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from execution.models.interventions import CatchUp
from execution.policy.catching_up import Range
from execution.runs import catch_ups
from execution.status.catch_ups import CatchUpStatus, is_shown, left_out, outlook, preview, progress_of, under_way
from execution.status.sight import Sight
from schedcal.api import shapes
from schedcal.api.problems import PROBLEMS, as_conflict, as_conflict_unless_of_a_field
from schedcal.api.reading import Body, Day, Name, Paging, Reason, Request
from schedcal.api.visibility import sight_of

router = Router()
EXAMPLE: dict[str, Any] = {"entry": "hello", "from": "2027-01-01", "to": "2027-01-07", "dry_run": True}


class GivenRange(Body):
    entry: Name
    first: Day = Field(alias="from")
    last: Day = Field(alias="to")
    company: Name | None = None
    with_dependents: bool = Field(False, description="Also all that needs the entry.")
    values: dict[str, Any] = Field({}, description="For the entry's parameters, by name.")
    reason: Reason = ""
    dry_run: bool = False

    model_config = {"json_schema_extra": {"examples": [EXAMPLE]}}


class CatchUpStart(BaseModel):
    id: int | None = Field(description="Null for a dry run, and if nothing is left to run.")
    runs: int
    consequences: list[str]


class CatchUpProgress(BaseModel):
    id: int
    entry: str
    first: shapes.Day = Field(alias="from")
    last: shapes.Day = Field(alias="to")
    with_dependents: bool
    reason: str
    by: str
    stopped_by: str | None
    ended: bool
    at: shapes.Day | None = Field(description="The earliest date that is still open.")
    runs: dict[str, int] = Field(description="How many runs it has in each state. /runs?catch_up=ID lists them.")


class CatchUpWithOutlook(CatchUpProgress):
    outlook: str = Field(description="When it will end, or what keeps it from going on.")


@router.get("", response={200: shapes.Page[CatchUpProgress], **PROBLEMS}, by_alias=True)
def list_catch_ups(request: Request, wanted: Query[Paging]) -> Any:
    """Those under way."""
    return wanted.of(under_way(sight_of(request.auth)), _present)


@router.post("", response={200: CatchUpStart, 202: CatchUpStart, **PROBLEMS})
def start_catch_up(request: Request, body: GivenRange) -> Any:
    """202 if it has made runs. 409 if the entry is disabled, say, or has no slot in the range."""
    asked = Range(body.entry, body.first, body.last, body.company or "", body.with_dependents, body.values)
    with as_conflict_unless_of_a_field():
        if body.dry_run:
            plan = catch_ups.plan(asked, request.auth)
            return {"id": None, "runs": len(plan.runs), "consequences": preview(plan, Sight(request.auth))}
        made, plan = catch_ups.start(asked, request.auth, body.reason)
    answer = {"id": made and made.pk, "runs": len(plan.runs), "consequences": left_out(plan, Sight(request.auth))}
    return Status(202 if made else 200, answer)


@router.get("/{int:id}", response={200: CatchUpWithOutlook, **PROBLEMS}, by_alias=True)
def read_catch_up(request: Request, id: int) -> Any:
    catch_up = _found(request, id)
    return _present(progress_of(catch_up, Sight(request.auth))) | {"outlook": outlook(catch_up)}


@router.post("/{int:id}/stop", response={200: CatchUpProgress, **PROBLEMS}, by_alias=True)
def stop_catch_up(request: Request, id: int) -> Any:
    """Cancels its runs that have not begun. 409 if there are none."""
    with as_conflict():
        catch_ups.stop(_found(request, id), request.auth)
    return _present(progress_of(_found(request, id), Sight(request.auth)))


def _found(request: Request, id: int) -> CatchUp:
    sight, catch_up = sight_of(request.auth), CatchUp.objects.filter(pk=id).first()
    if catch_up and is_shown(catch_up, sight):
        return catch_up
    raise HttpError(404, f"There is no catch-up {id}.")


def _present(progress: CatchUpStatus) -> dict[str, object]:
    catch_up = progress.catch_up
    return {
        "id": catch_up.pk,
        "entry": catch_up.entry_code,
        "from": catch_up.first.isoformat(),
        "to": catch_up.last.isoformat(),
        "with_dependents": catch_up.with_dependents,
        "reason": catch_up.reason,
        "by": catch_up.by,
        "stopped_by": catch_up.stopped_by or None,
        "ended": not progress.is_open,
        "at": progress.at and progress.at.isoformat(),
        "runs": progress.states,
    }
