"""Skip, hold, done and release."""

from typing import Any, Literal

from ninja import Query, Router
from pydantic import BaseModel, Field

from calendars.documents.faults import Fault, Refused
from calendars.models import Site
from execution.policy.intervening import Change, Target
from execution.policy.interventions import Kind
from execution.runs import interventions
from execution.status.interventions import consequences, what_it_does
from execution.status.sight import Sight
from execution.status.standing_interventions import WithdrawableIntervention, standing
from schedcal.api import shapes
from schedcal.api.problems import PROBLEMS, as_conflict_unless_of_a_field
from schedcal.api.reading import Body, Day, Name, Paging, Reason, Request, When
from schedcal.api.visibility import sight_of

router = Router()
EXAMPLE: dict[str, Any] = {
    "action": "skip",
    "targets": [{"entry": "hello", "date": "2027-01-31"}],
    "reason": "Why",
    "dry_run": True,
}


class GivenTarget(Body):
    entry: Name
    date: Day
    companies: list[Name] = Field([], description="All by default.")
    runs: list[int] = Field([], description="For a skip or a done: only the work with these runs' values or files.")


class Intervening(Body):
    action: Literal["skip", "hold", "done", "release"]
    targets: list[GivenTarget] = Field(min_length=1, max_length=interventions.MOST_AT_ONCE)
    reason: Reason = Field("", description="Only a release and a dry run need none.")
    until: When | None = None
    dry_run: bool = False

    model_config = {"json_schema_extra": {"examples": [EXAMPLE]}}


class Changed(BaseModel):
    entry: str
    date: shapes.Day
    companies: list[str]
    left_out: dict[str, str] = Field(description="By company, why nothing changes for it.")
    too_late: bool = Field(description="For some of the companies, whose runs have begun.")
    unblocked: list[int] = Field(description="The blocked runs that a repair can go on with.")


class Intervened(BaseModel):
    consequences: list[str]
    changes: list[Changed]


class StandingIntervention(BaseModel):
    action: Kind
    entry: str
    date: shapes.Day
    company: str | None
    until: shapes.Instant | None
    reason: str
    by: str


@router.get("", response={200: shapes.Page[StandingIntervention], **PROBLEMS})
def list_interventions(request: Request, wanted: Query[Paging]) -> Any:
    """What is skipped, held or done beforehand, and can still be released."""
    zone = Site.current().zone

    def present(each: WithdrawableIntervention) -> dict[str, object]:
        asked = each.asked
        return {
            "action": asked.kind,
            "entry": asked.entry_code,
            "date": asked.date.isoformat(),
            "company": asked.company or None,
            "until": asked.until and asked.until.astimezone(zone).isoformat(),
            "reason": asked.reason,
            "by": asked.by,
        }

    return wanted.of(standing(sight_of(request.auth)), present)


@router.post("", response={200: Intervened, **PROBLEMS})
def intervene(request: Request, body: Intervening) -> Any:
    """For all targets or for none. 409 if it came too late. A dry run also says what follows for other entries."""
    actor, sight = request.auth, Sight(request.auth)
    if body.until and body.action != "hold":
        raise Refused([Fault(("until",), "Only a hold takes this.")])
    targets = [Target(each.entry, each.date, tuple(each.companies), tuple(each.runs)) for each in body.targets]
    with as_conflict_unless_of_a_field():
        if body.dry_run:
            changes = interventions.plan(body.action, targets, actor, body.reason, body.until)
            said = consequences(changes, sight)
        else:
            changes = interventions.carry_out(body.action, targets, actor, body.reason, body.until)
            said = [sentence for each in changes for sentence in what_it_does(each, sight, is_done=True)]
    return {"consequences": said, "changes": [_changed(each, sight) for each in changes]}


def _changed(change: Change, sight: Sight) -> dict[str, object]:
    return {
        "entry": change.definition.code,
        "date": change.day.isoformat(),
        "companies": list(filter(None, change.companies)),
        "left_out": change.left_out,
        "too_late": change.is_too_late,
        "unblocked": [run.pk for run in change.unblocked if sight.shows(run)],
    }
