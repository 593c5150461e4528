"""The one decision on whether a waiting run may begin. The engine acts on it, and the forecast plays it.

A new guard is a function of a run and the facts, listed in `GUARDS`. The first guard with a verdict decides.
"""

from collections.abc import Callable

from execution.models import Run, State
from execution.models.causes import Cause, Code
from execution.policy import (
    admission,
    edits,
    exclusion,
    interventions,
    lateness,
    leading,
    needs,
    repeats,
    resting,
)
from execution.policy.facts import Facts
from execution.policy.verdicts import End, Verdict, Wait

Guard = Callable[[Run, Facts], Verdict]

# Whether the run is allowed at all. A start by hand and a repair ask these beforehand too, and refuse at once.
ADMISSION: tuple[Callable[[Run, Facts], End | None], ...] = (
    admission.check_enabled,
    admission.check_validity,
    admission.check_user,
    admission.check_has_work,
    repeats.check_repeat,
)
GUARDS: tuple[Guard, ...] = (
    lateness.check_latest_start,
    edits.check_edits,
    interventions.check_interventions,
    lateness.check_found_in_time,
    lateness.check_make_up_window,
    exclusion.check_lane,
    *ADMISSION,
    repeats.check_started_since,
    leading.check_leading,
    repeats.check_repair_is_needed,
    needs.check_needs,
    admission.check_integrations,
    exclusion.check_lock,
)
# A task has no entry, and so no schedule, lane, needs or lock.
TASK_GUARDS: tuple[Guard, ...] = (admission.check_user, admission.check_integrations)


def decide(run: Run, facts: Facts) -> Verdict:
    """None if it may begin, or go on. An entry's run that has begun goes on whatever has changed since."""
    try:
        run.main_steps  # noqa: B018  A definition that cannot be read must fail this run, and not every worker.
        return _first_verdict(run, facts)
    except (LookupError, TypeError, ValueError) as error:
        return End(State.FAILED, Cause(Code.UNREADABLE_DEFINITION, fault=repr(error)))


def _first_verdict(run: Run, facts: Facts) -> Verdict:
    if run.started:
        return None if run.entry_code else admission.check_user(run, facts)
    verdicts = (verdict for guard in (GUARDS if run.entry_code else TASK_GUARDS) if (verdict := guard(run, facts)))
    first = next(verdicts, None)
    if not isinstance(first, Wait):
        return first
    if run.held_for and not (first.is_hold or first.goes_on_for(run)):
        # A wait that is not over stays the run's own, or its limit would start afresh with each look at it.
        first = next((each for each in verdicts if isinstance(each, Wait) and each.goes_on_for(run)), first)
    return _within_limit(run, resting.without_limit_behind_a_rest(run, first, facts), facts)


def refusal(run: Run, facts: Facts) -> End | None:
    checks = ADMISSION if run.entry_code else (admission.check_user,)
    return next(filter(None, (check(run, facts) for check in checks)), None)


def _within_limit(run: Run, wait: Wait, facts: Facts) -> Wait | End:
    if wait.limited and wait.since(run, facts.now) + run.wait_limit <= facts.now:
        return End(
            State.BLOCKED,
            Cause(Code.WAIT_LIMIT, **wait.cause.details, limit=run.wait_limit, forecast=facts.is_forecast or None),
        )
    return wait
