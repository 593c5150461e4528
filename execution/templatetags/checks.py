"""What the pages of runs say about repairs and waiting."""

from datetime import date
from typing import Any

from django import template

from calendars.phrases import spelled
from calendars.rights import START
from execution.models import Run, State
from execution.models.causes import Cause, Code
from execution.policy.repair import progress
from execution.status import repair
from execution.status.preflight.findings import Finding
from execution.templatetags.viewer import viewer_in

register = template.Library()


@register.simple_tag(takes_context=True)
def waiting_causes(context: template.RequestContext, run: Run | None) -> list[Cause]:
    return viewer_in(context).waits.causes(run) if run and not run.ended else []


@register.filter
def offer(cause: Cause) -> str:
    """What confirming does, where it runs an entry that is needed."""
    if cause.code != Code.NEED_CAN_BE_RUN:
        return ""
    return f"Run {cause.details['other']['name']} for {spelled(date.fromisoformat(cause.details['date']))}"


@register.filter
def sole_entry(finding: Finding) -> str:
    """The code of the entry that is to be mended, if there is only one."""
    codes = {place.entry for place in finding.places if not place.behind}
    return codes.pop() if len(codes) == 1 else ""


@register.inclusion_tag("checks/run_repair.html", takes_context=True)
def repair_of_run(context: template.RequestContext, run: Run) -> dict[str, Any]:
    later = run.repairs.first()
    actor = viewer_in(context).actor
    may_resume = not later and run.ended and actor.may(START, run.entry_code)
    is_bad = run.state not in (State.SUCCEEDED, State.SKIPPED) and (
        run.state != State.CANCELLED or run.started or run.repair
    )
    item = repair.plan_for_actor(run, actor) if may_resume and is_bad else None
    confirmed = repair.plan_for_actor(run, actor, confirmed=True) if item and item.needs_confirming else None
    if confirmed and confirmed.cause and confirmed.cause.code == Code.NIGHT_INTERRUPTED:
        item, confirmed = confirmed, None
    return {
        "run": run,
        "later": later,
        "went_on": progress.left_of(run.repair_of, run.definition, run.group) if run.repair_of else None,
        "item": item,
        "confirmed": confirmed,
        "perms": context.get("perms"),
        "csrf_token": context.get("csrf_token"),
    }
