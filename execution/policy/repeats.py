"""Guards against doing again what an earlier run has done, or may have. With a reason, a start does so all the same.

A run with other values for its parameters does other work, and so repeats nothing.
"""

from collections.abc import Iterator
from datetime import date, timedelta

from django.db.models import Q

from calendars.actions import entries_called
from calendars.documents.values import Definition
from execution.models import Night, Run, State, StepLog, Trigger
from execution.models.causes import Cause, Code
from execution.models.run_queries import RunQuerySet
from execution.policy.facts import Facts
from execution.policy.timing import Timing
from execution.policy.verdicts import End

HAVE_BEGUN = (State.SUCCEEDED, State.HANDLED, State.FAILED, State.LOST, State.STOPPED)


def check_repeat(run: Run, facts: Facts) -> End | None:
    if run.override:
        return None
    # A user group only makes lists, which do no harm twice.
    is_start = run.trigger in (Trigger.HAND, Trigger.PROGRAM) and not run.group
    if run.definition.once_per and (end := _repeat_in_period(run, facts, is_start=is_start)):
        return end
    return (_repeat_of_date(run, facts) or _repeat_by_call(run, facts)) if is_start else None


def check_repair_is_needed(run: Run, facts: Facts) -> End | None:
    if run.trigger not in (Trigger.REPAIR, Trigger.CATCH_UP):
        return None
    successes = _in_lane(run, facts, run.date, run.date, (State.SUCCEEDED,))
    done = next((other for other in successes if other.ended and other.ended > run.created), None)
    return End(State.SKIPPED, Cause(Code.DONE_SINCE, other=done, date=run.date)) if done else None


def check_started_since(run: Run, facts: Facts) -> End | None:
    """As `skip_what_was_started`, for a night slot that had its run already, such as one of an interrupted night."""
    if not (run.is_night_slot and run.is_scheduled) or run.group:
        return None
    starts = (other for other in facts.starts_since(run) if other.work == run.work)
    done = next((other for other in starts if replaces_waiting_slot(other, facts.timing)), None)
    return _done_already(done) if done else None


def replaces_waiting_slot(start: Run, timing: Timing) -> bool:
    """Whether a start that succeeds does its waiting night slot's work. One for tonight runs beside that slot."""
    return start.date < timing.tonight(start.created)


def skip_what_was_started(runs: list[Run], night: Night, facts: Facts) -> None:
    """Turn the new runs of past night slots into `skipped` ones, where a start by hand has done that date."""
    tonight = facts.timing.tonight(facts.now) if night.past else night.date
    late = [run for run in runs if run.date < tonight and run.state == State.WAITING and not run.group]
    if not late:
        return
    starts = facts.successful_starts({run.entry_code for run in late}, {run.date for run in late})
    done = {other.work: other for other in starts}
    for run in late:
        if other := done.get(run.work):
            _done_already(other).apply_to(run)


def half_done_slot(definition: Definition, today: date) -> list[Run]:
    """The bad runs of an entry's latest slot, if that lies before today and other companies' runs succeeded."""
    if not definition.companies or definition.has_interval():
        return []
    planned = ~Q(slot="") | Q(parent__isnull=False, night__isnull=False)
    slots = Run.objects.filter(planned, entry_code=definition.code, group="", date__lte=today)
    latest = slots.order_by("date", "id").last()
    if latest is None or latest.date == today:
        return []
    runs = _beside(latest)
    return list(runs.ended_badly().not_made_good().unrepaired()) if runs.filter(state=State.SUCCEEDED).exists() else []


def period_of(definition: Definition, day: date) -> tuple[date, date]:
    """The first and last day of the period in which an entry marked `once_per` may succeed once."""
    if definition.once_per == "month":
        return day.replace(day=1), (day.replace(day=1) + timedelta(days=31)).replace(day=1) - timedelta(days=1)
    return day, day


def _repeat_in_period(run: Run, facts: Facts, *, is_start: bool) -> End | None:
    period, (first, last) = run.definition.once_per, period_of(run.definition, run.date)
    tried = _in_lane(run, facts, first, last, HAVE_BEGUN)
    if done := next((other for other in tried if other.state == State.SUCCEEDED), None):
        return End(State.SKIPPED, Cause(Code.DONE_IN_PERIOD, period=period, other=done, date=done.date))
    uncertain = [other for other in tried if other.is_uncertain]
    if run.definition.safe_to_repeat or any(other.pk == run.repair_of_id for other in uncertain):
        return None  # Such a repair is made only when someone confirms it.
    if uncertain:
        repaired = {other.repair_of_id for other in _in_lane(run, facts, first, last, ())}
        if other := next((other for other in uncertain if other.pk not in repaired), None):
            return _may_be_done(other)
    if is_start and facts.unrecorded_until and facts.timing.today(facts.unrecorded_until) >= first:
        return End(State.BLOCKED, Cause(Code.PERIOD_UNRECORDED, period=period))
    return None


def _repeat_of_date(run: Run, facts: Facts) -> End | None:
    is_nights = facts.has_night_run(run) or _is_past_night(run, facts)
    if run.definition.has_interval() and not is_nights:
        return None
    same = _in_lane(run, facts, run.date, run.date, ())
    tried = [other for other in same if other.ended and (other.started or other.state in (State.SUCCEEDED, State.LOST))]
    if not tried:
        return None
    latest, successes = tried[-1], [other for other in tried if other.state == State.SUCCEEDED]
    # A timed entry, or one with no schedule, is often meant to run again. Not while another company is to be made good.
    if successes and (is_nights or _is_success_beside_a_failure(run, latest, facts)):
        return _done_already(successes[-1])
    if latest.state == State.SUCCEEDED or run.definition.safe_to_repeat:
        return None
    if latest.is_uncertain and any(other.slot for other in same):
        return _may_be_done(latest)
    if (is_nights or latest.slot) and (done := _done_by(latest)):
        return End(State.BLOCKED, Cause(Code.PARTLY_DONE, other=latest, date=run.date, state=latest.state, **done))
    return None


def _repeat_by_call(run: Run, facts: Facts) -> End | None:
    for code in _called_by(run.definition, facts, set()):
        for other in facts.runs_of(code, run.date, run.date, run.company, HAVE_BEGUN):
            if run.variant and any(each["name"] in run.variant for each in other.definition.parameters):
                continue  # The call passes the value on.
            if other.is_night_slot and not other.group and (other.state == State.SUCCEEDED or other.is_uncertain):
                return End(State.BLOCKED, Cause(Code.CALLS_DONE, other=other, date=run.date))
    return None


def _done_already(other: Run) -> End:
    return End(State.SKIPPED, Cause(Code.DONE_ALREADY, other=other, date=other.date))


def _may_be_done(other: Run) -> End:
    how = "lost" if other.state == State.LOST else "unknown"
    return End(State.BLOCKED, Cause(Code.MAY_BE_DONE, other=other, date=other.date, how=how))


def _in_lane(run: Run, facts: Facts, first: date, last: date, states: tuple[State, ...]) -> list[Run]:
    others = facts.runs_of(run.entry_code, first, last, run.company, states)
    return [other for other in others if other.lane == run.lane and other.variant == run.variant]


def _is_success_beside_a_failure(run: Run, latest: Run, facts: Facts) -> bool:
    if latest.state != State.SUCCEEDED or not run.company or not (latest.slot or run.trigger == Trigger.HAND):
        return False
    same = [other for other in facts.runs_of(run.entry_code, run.date, run.date) if other.variant == run.variant]
    last_success = {other.lane: other.pk for other in same if other.state == State.SUCCEEDED}
    beside = (other for other in same if (other.slot, other.due) == (latest.slot, latest.due) and not other.group)
    return any(
        (other.is_problem or other.state == State.STOPPED) and other.pk > last_success.get(other.lane, 0)
        for other in beside
    )


def _done_by(run: Run) -> dict[str, object]:
    """Details for a cause: something that a bad run, or one that it repairs, had finished."""
    if step := StepLog.objects.filter(run=run.pk, is_failure_step=False, state=State.SUCCEEDED).first():
        return {"step": step.name}
    called = sorted(Run.objects.filter(parent=run.pk), key=lambda each: each.pk)
    if done := next((each for each in called if each.state == State.SUCCEEDED), None):
        return {"called": done}
    return next(filter(None, map(_done_by, [*filter(None, [run.repair_of]), *called])), {})


def _called_by(definition: Definition, facts: Facts, seen: set[str]) -> Iterator[str]:
    codes = set(entries_called(step for step in definition.steps if step.enabled)) - seen
    seen |= codes
    for called in filter(None, map(facts.definition_of, sorted(codes))):
        yield from [] if called.safe_to_repeat else [called.code]
        yield from _called_by(called, facts, seen)


def _is_past_night(run: Run, facts: Facts) -> bool:
    return run.date < facts.timing.tonight(facts.now) and facts.has_night_schedule(run.entry_code)


def _beside(run: Run) -> RunQuerySet:
    """The runs of the same slot, start or call, for every company."""
    same = Q(slot=run.slot) if run.slot else Q(due=run.due)
    return Run.objects.filter(same, entry_code=run.entry_code, date=run.date, group="")
