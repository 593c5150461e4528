"""A run rests at a `manual` step, at a `wait` step, or on hold. This says what that means for the runs behind it.

At a step it keeps its lane, its lock and its turn. With `let_others_pass` it stands aside, and so does whatever waits
for it. No wait limit runs meanwhile.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from django.db.models import Q

from execution.models import Run
from execution.models.causes import Code
from execution.policy.facts import Facts
from execution.policy.verdicts import TIMED_HOLD, Wait, keys_of

# It rests, or waits behind a run that does. A caller that is not ready is stood for by the runs that it called.
RESTING = Q(ready=False) | Q(waits_on__isnull=False, wake__isnull=False)
ENDS_BY_ITSELF = Q(held_for=TIMED_HOLD) | Q(cause_code=Code.WAITS_FOR_FILE)


def columns_at_rest(run: Run, facts: Facts) -> dict[str, Any]:
    return {"ready": False, "waits_on": run.pk, "aside": lets_others_pass(run, facts)}


def ends_by_itself(waiting: Run) -> bool:
    """Whether its wait is for a time or a file. A night run stays for those, and not for a person."""
    return waiting.held_for == TIMED_HOLD or waiting.cause_code == Code.WAITS_FOR_FILE


def lets_others_pass(run: Run, facts: Facts) -> bool:
    return any(each.definition.let_others_pass for each in (run, *callers_of(run, facts)))


def callers_of(run: Run, facts: Facts) -> Iterator[Run]:
    while run.parent_id and (caller := facts.run(run.parent_id)):
        yield (run := caller)


def keys_behind(run: Run, facts: Facts) -> list[str]:
    """The waits for a run or for its callers. Once it waits behind a rest, so do those."""
    keys = []
    for each in (run, *callers_of(run, facts)):
        lane, lock, others = keys_of(each)
        keys += [lane, *others, lock] if each.started else [lane, *others]
    return list(dict.fromkeys(keys))


def resting_run_before(run: Run, facts: Facts) -> Run | None:
    """At whose manual step, file or hold it waits: its own, that of a run it called or needs, or an earlier turn's."""
    if run.waits_on and (found := _if_it_rests(run.waits_on, facts)):
        return found
    if run.started:
        called = [] if run.ready else facts.called_by(run)
        return next(filter(None, (resting_run_before(each, facts) for each in called)), None)
    if not run.night_id or run.parent_id:
        return None
    before = sorted((turn, pk) for night, turn, pk in facts.behind_rests() if night == run.night_id and turn < run.turn)
    return next(filter(None, (_if_it_rests(pk, facts) for pk in dict.fromkeys(pk for _, pk in before))), None)


def _if_it_rests(pk: int, facts: Facts) -> Run | None:
    return run if (run := facts.run(pk)) and run.waits_by_itself else None


def without_limit_behind_a_rest(run: Run, wait: Wait, facts: Facts) -> Wait:
    if not (resting := wait.on and resting_run_before(wait.on, facts)):
        return wait
    detail = "on_hold" if resting.is_on_hold else "at_file" if resting.waits_for_a_file else "sign_off"
    cause = wait.cause.with_details(**{detail: resting.reference_for(run)})
    return replace(wait, cause=cause, limited=False, resting=resting, aside=resting.aside)
