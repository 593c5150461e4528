"""The problems of runs: who has them in hand, and closing them."""

from typing import Any, Literal

from ninja import Query, Router
from pydantic import BaseModel, Field

from calendars.models import Site
from execution.runs.problems import LONGEST_TEXT, Action
from execution.status import problems
from schedcal.api import shapes
from schedcal.api.problems import PROBLEMS, as_conflict_unless_of_a_field
from schedcal.api.reading import Body, Name, Paging, Request
from schedcal.api.visibility import readable_run, reader_of_log

router = Router()


class OpenProblem(BaseModel):
    run: int = Field(description="The run by which to ask for it.")
    entry: str | None
    date: shapes.Day
    title: str
    runs: list[int]
    blocked: list[int]
    owner: str | None
    last_comment: str | None


class Note(BaseModel):
    action: Action
    by: str
    to: str | None
    text: str
    at: shapes.Instant


class RunProblem(BaseModel):
    state: Literal["open", "closed", "over"] = Field(description="`over` if no work of it is left undone.")
    owner: str | None
    runs: list[int]
    blocked: list[int]
    notes: list[Note]


class Handling(Body):
    action: Action
    text: str = Field("", max_length=LONGEST_TEXT, description="The comment, or the reason for closing.")
    to: Name = Field("", description="The new owner, for `hand-over`.")


@router.get("/problems", response={200: shapes.Page[OpenProblem], **PROBLEMS})
def list_problems(request: Request, wanted: Query[Paging]) -> Any:
    """The open problems of all nights, as on the home page."""
    return wanted.of(problems.open_problems(reader_of_log(request)), problems.summary_json)


@router.get("/runs/{int:id}/problem", response={200: RunProblem, **PROBLEMS})
def read_problem(request: Request, id: int) -> Any:
    return problems.problem_of(readable_run(request, id), request.auth).as_json(Site.current().zone)


@router.post("/runs/{int:id}/problem", response={200: RunProblem, **PROBLEMS})
def handle_problem(request: Request, id: int, asked: Handling) -> Any:
    """409 if the problem's state stands against it, such as when someone else has taken it."""
    with as_conflict_unless_of_a_field():
        found = problems.handle(readable_run(request, id), request.auth, asked.action, asked.text, asked.to)
    return found.as_json(Site.current().zone)
