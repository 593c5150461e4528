"""What a token's user may see. A run that they may not see is answered like one that does not exist."""

from ninja.errors import HttpError

from calendars.documents.faults import NotAllowed
from calendars.rights import FOR_SINGLE_ENTRIES, READ_LOG, Actor
from execution.models import Run
from execution.models.run_queries import RunQuerySet
from execution.runs import log
from execution.status.sight import Sight
from schedcal.api.reading import Request


def sight_of(actor: Actor) -> Sight:
    if not any(map(actor.may_for_some, ("calendars.view_entry", *FOR_SINGLE_ENTRIES))):
        raise NotAllowed(f"{actor.name} does not have the right to see entries.")
    return Sight(actor)


def reader_of_log(request: Request) -> Actor:
    if not request.auth.may_for_some(READ_LOG):
        raise NotAllowed(f"{request.auth.name} does not have the right to read the log.")
    return request.auth


def readable_run(request: Request, id: int) -> Run:
    return run_among(log.readable_by(reader_of_log(request)), id)


def run_among(runs: RunQuerySet, id: int) -> Run:
    if run := runs.filter(pk=id).first():
        return run
    raise HttpError(404, f"There is no run {id}.")
