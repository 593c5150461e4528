"""The run that repairs another."""

from datetime import date
from typing import Any

from calendars.documents.values import Definition
from execution.models import Run, State, Trigger
from execution.models.causes import Cause, Code
from execution.models.run_queries import concerns
from execution.policy import order
from execution.policy.companies import companies_of
from execution.policy.facts import Facts
from execution.policy.new_runs import new_run
from execution.policy.repair import progress
from execution.policy.verdicts import End


def successor(run: Run, facts: Facts) -> Run | None:
    """Not stored yet. It has no latest start, as the window is usually closed by now. None if its lane is gone."""
    revision_id = facts.revision_of(run.entry_code) if run.entry_code else None
    if (definition := facts.lane_as_it_is(run) if run.entry_code else run.definition) is None:
        return None
    kept = ("date", "due", "slot", "night_id", "category", "override", "task_document", "variant", "arrival_id")
    values: dict[str, Any] = {name: getattr(run, name) for name in kept}
    repair = new_run(
        definition, revision_id, run.group, run.company, trigger=Trigger.REPAIR, created=facts.now, **values
    )
    repair.heavy |= run.heavy
    # It keeps its date's place in the night, with the sequence that its entry has now.
    repair.turn -= order.TURNS_A_DAY * order.days_early(run.turn)
    repair.repair, repair.repair_of = run.repair + 1, run
    if not run.entry_code:
        repair.name, repair.user_name = run.name, run.user_name
    return repair


def going_on_from(before: Run, run: Run) -> Run:
    """Make a new run go on where the other stopped. With no step left, it has succeeded."""
    left = progress.left_of(before, run.definition, run.group)
    run.repair, run.repair_of, run.resume_point = before.repair + 1, before, progress.resume_point_for(left)
    run.variant = before.variant
    if not left.to_do:
        End(State.SUCCEEDED, Cause(Code.NOTHING_LEFT)).apply_to(run)
    return run


def lacking_runs(needed: Definition, waiting: Run, day: date, facts: Facts) -> list[Run]:
    """New runs of an entry that a repair needs, for the lanes in which nothing has run for that date."""
    revision, runs = facts.revision_of(needed.code), []
    stored = facts.runs_of(needed.code, day, day, waiting.company)
    at_night = facts.has_night_schedule(needed.code)
    for group in filter(needed.is_enabled, needed.lanes()):
        for company in companies_of(needed, group, facts.timing):
            own = [other for other in stored if (other.group, other.company) == (group, company)]
            if not concerns(waiting.company, company) or any(map(_has_had_its_turn, own)):
                continue
            # As that date's night slot, so that no night run does its work again.
            values = {"date": day, "slot": day.isoformat() if at_night else "", "night_id": waiting.night_id}
            run = new_run(needed, revision, group, company, trigger=Trigger.REPAIR, created=facts.now, **values)
            run.turn -= order.TURNS_A_DAY * order.days_early(waiting.turn)
            before = next((other for other in reversed(own) if run.slot and other.slot == run.slot), None)
            runs.append(going_on_from(before, run) if before else run)
    return runs


def _has_had_its_turn(run: Run) -> bool:
    return bool(run.started) or run.is_good or run.state not in (State.CANCELLED, State.SKIPPED)
