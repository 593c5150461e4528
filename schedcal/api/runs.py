from typing import Any

from django.db.models import Count
from ninja import Query, Router, Status
from ninja.errors import HttpError
from pydantic import Field

from calendars.documents.faults import Fault, NotAllowed, Refused
from calendars.models import Site
from calendars.rights import STOP
from execution import clock
from execution.admin.dates import FURTHEST
from execution.models import Night, Run, State
from execution.policy.facts import Facts
from execution.policy.nights import runs_of, went_badly
from execution.runs import log, transitions
from execution.status.pending import Pending
from execution.status.serving import NightState, Serving
from schedcal.api import run_problems, shapes
from schedcal.api.problems import PROBLEMS, as_conflict
from schedcal.api.reading import Day, Name, Paging, Request
from schedcal.api.visibility import readable_run, reader_of_log, run_among

router = Router()
router.add_router("", run_problems.router, tags=["Problems"])


class RunFilter(Paging):
    entry: Name | None = None
    state: State | None = None
    date: Day | None = None
    company: Name | None = None
    night: int | None = Field(None, ge=1, lt=2**63)
    catch_up: int | None = Field(None, ge=1, lt=2**63)


class PendingFilter(Paging):
    date: Day | None = Field(None, description="Today by default.")
    user: Name | None = None


@router.get("/runs", response={200: shapes.Page[shapes.Run], **PROBLEMS})
def list_runs(request: Request, wanted: Query[RunFilter]) -> Any:
    """The log, oldest first."""
    asked = wanted.model_dump(exclude={"limit", "offset", "entry"}) | {"entry_code": wanted.entry}
    runs = log.readable_by(reader_of_log(request)).filter(**{key: value for key, value in asked.items() if value})
    zone = Site.current().zone
    return wanted.of(
        runs.order_by("id").prefetch_related(*log.PARTS), lambda run: log.run_json(run, zone, request.auth)
    )


@router.get("/runs/{int:id}", response={200: shapes.Run, **PROBLEMS})
def read_run(request: Request, id: int) -> Any:
    return log.run_json(readable_run(request, id), Site.current().zone, request.auth)


@router.post("/runs/{int:id}/stop", response={202: shapes.Stopping, **PROBLEMS})
def stop_run(request: Request, id: int) -> Any:
    """Cancels a run that waits, and has one that runs ended. 409 if it has ended."""
    if not request.auth.may_for_some(STOP):
        raise NotAllowed(f"{request.auth.name} does not have the right to stop runs.")
    run = run_among(Run.objects.filter(request.auth.companies.rows()), id)
    with as_conflict():
        transitions.stop(run, request.auth)
    return Status(202, {"id": run.pk, "state": run.state})


@router.get("/pending", response={200: shapes.Page[shapes.Pending], **PROBLEMS})
def list_pending(request: Request, wanted: Query[PendingFilter]) -> Any:
    """What is still to run by the end of a day, in the order of execution."""
    request.auth.require("calendars.view_entry", "see what is pending")
    if wanted.date and wanted.date > clock.now().date() + FURTHEST:
        raise Refused([Fault(("date",), "Choose a date within the next ten years.")])
    zone = Site.current().zone
    pending = Pending(wanted.date, user=wanted.user or "", companies=request.auth.companies)
    shown = pending.foreseen(pending.items[wanted.offset : wanted.offset + wanted.limit])
    return {"count": len(pending.items), "items": [item.as_json(zone) for item in shown]}


@router.get("/nights/{int:id}", response={200: shapes.Night, **PROBLEMS}, url_name="night")
def read_night(request: Request, id: int) -> Any:
    """Where to follow a night run that the web service started."""
    if not request.auth.may_repair_nights:
        request.auth.require("execution.view_night", "see night runs")
    if not (night := Night.objects.filter(pk=id).first()):
        raise HttpError(404, f"There is no night run {id}.")
    state, companies = Serving(Facts()).state_of(night), request.auth.companies
    return {
        "id": night.pk,
        "date": night.date.isoformat(),
        "category": night.category or None,
        "ended": bool(night.ended),
        "state": state,
        "went_badly": state == NightState.INTERRUPTED or went_badly(night, companies),
        "runs": dict(runs_of(night).filter(companies.rows()).values_list("state").annotate(Count("pk"))),
    }
