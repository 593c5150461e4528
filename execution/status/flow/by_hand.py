"""For a record: what operators have skipped, held, marked as done or caught up, with who and why."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import NamedTuple

from calendars.phrases import spelled
from execution.models import Run
from execution.models.access import AuditRecord
from execution.models.interventions import CatchUp, Recorded
from execution.status.flow.graph import BY_HAND, HELD, Key, Node, word_of


class Act(NamedTuple):
    run: int | None
    key: Key
    what: str
    by: str
    at: datetime | None
    reason: str


def acts(runs: Collection[Run], nodes: Collection[Node]) -> list[Act]:
    return sorted([*_in_the_log(runs), *_holds(nodes)], key=lambda act: (act.key.date, act.key[:3]))


def _in_the_log(runs: Collection[Run]) -> Iterator[Act]:
    catch_ups = CatchUp.objects.in_bulk({run.catch_up_id for run in runs if run.catch_up_id})
    for run in runs:
        if asked := catch_ups.get(run.catch_up_id or 0):
            yield Act(run.pk, Key.of(run), "catch-up", asked.by, asked.created, asked.reason)
        if run.ended and run.cause_code in BY_HAND:
            told = run.cause_details or {}
            yield Act(run.pk, Key.of(run), word_of(run), told.get("by", ""), run.ended, told.get("reason", run.message))


def _holds(nodes: Collection[Node]) -> Iterator[Act]:
    """A run forgets its hold once that is over, and the audit trail does not."""
    by_date: dict[tuple[str, str], list[Node]] = {}
    for node in nodes:
        by_date.setdefault((node.key.entry, spelled(node.key.date)), []).append(node)
    trail = AuditRecord.objects.filter(kind="Run", verb__in=[HELD, "released"], subject__in={key[0] for key in by_date})
    for each in trail.order_by("id"):
        told = {label: text for label, _, text in each.changes}
        companies = told[Recorded.COMPANIES].split(", ") if Recorded.COMPANIES in told else []
        what = f"{each.verb} until {told[Recorded.UNTIL]}" if Recorded.UNTIL in told else each.verb
        for node in by_date.get((each.subject, told.get(Recorded.DATE, "")), ()):
            if not companies or node.key.company in companies:
                yield Act(
                    node.run.pk if node.run else None, node.key, what, each.by, each.at, told.get(Recorded.REASON, "")
                )
