"""The `entry` action: which runs a step calls, and what their ends mean for that step."""

from calendars.documents.values import Definition
from execution.models import Run, State, Trigger
from execution.models.causes import Cause, Code
from execution.models.run_queries import concerns
from execution.policy.companies import companies_of
from execution.policy.facts import Facts
from execution.policy.new_runs import new_run
from execution.policy.outcome import Ending, Outcome, added_up
from execution.policy.repair import progress, successors
from execution.policy.step_flow import ResumePoint
from execution.policy.timing import Timing


def runs_to_call(caller: Run, code: str, at: ResumePoint, facts: Facts) -> list[Run] | Outcome:
    """New runs, or the step's failure. A repair gets the earlier runs that succeeded in place of new ones."""
    revision, definition = facts.revision_of(code), facts.with_groups(code)
    if definition is None:
        return Outcome(Ending.FAILED, f"There is no entry {code}.")
    values = {
        "trigger": Trigger.CALL,
        "started_by": str(caller)[:200],
        "parent_id": caller.pk,
        "parent_step": at.step_key,
        "root": caller.root or caller.pk,
        "date": caller.date,
        "due": facts.now,
        "created": facts.now,
        # It takes its caller's place, so that sequence, leading and category cannot keep it waiting.
        "night_id": caller.night_id,
        "rank": caller.rank,
        "turn": caller.turn,
        "category": caller.category,
        "lock": _lock_below(caller, definition.lock, facts),
    }
    lanes = lanes_to_call(definition, caller.company, facts.timing)
    runs = [new_run(definition, revision, group, company, **values) for group, company in lanes]
    if not runs:
        return Outcome(Ending.FAILED, f"{definition.name} has nothing to run for {caller.company or 'anyone'}.")
    earlier = progress.called_before(caller, at.position) if caller.repair_of_id and not at.error else []
    tried = {before.lane: before for before in earlier}
    return [_after(tried[run.lane], run, facts) if run.lane in tried else run for run in runs]


def lanes_to_call(called: Definition, callers_company: str, timing: Timing) -> list[tuple[str, str]]:
    """Each as its user group and its company."""
    return [
        (group, company)
        for group in called.lanes()
        for company in companies_of(called, group, timing)
        if (not group or called.groups_by_key[group].enabled) and concerns(callers_company, company)
    ]


def outcome_of(called: list[Run]) -> Outcome:
    """Once they have all ended."""
    outcome = Outcome(
        Ending.SUCCEEDED, output="".join(f"Run {each.pk}, {each.label}: {each.state}\n" for each in called)
    )
    for each in called:
        outcome.counters = added_up(outcome.counters, each.counters)
        if each.state != State.SUCCEEDED and not each.is_skipped_by_hand:
            outcome.ending, outcome.message = Ending.FAILED, f"{each} ended as {each.state}. {each.message}"
            outcome.cause = Cause(Code.CALL_FAILED, other=each, state=each.state, error=each.message)
    return outcome


def _after(before: Run, run: Run, facts: Facts) -> Run:
    successes = facts.runs_of(before.entry_code, before.date, before.date, before.company, (State.SUCCEEDED,))
    good = next((other for other in successes if other.work == before.work and other.pk >= before.pk), None)
    return good or successors.going_on_from(before, run)


def _lock_below(caller: Run | None, lock: str, facts: Facts) -> str:
    """Where a caller holds that lock already, the runs below it take turns at one of their own."""
    if caller is None or not lock:
        return lock
    if caller.definition.lock == lock:
        return f"{lock[:40]} of run {caller.pk}"
    return _lock_below(facts.run(caller.parent_id) if caller.parent_id else None, lock, facts)
