"""Guards on a run that has come too late to begin."""

from datetime import datetime

from execution.models import Night, Run, State, Trigger
from execution.models.causes import Cause, Code
from execution.policy import order
from execution.policy.due import ON_TIME
from execution.policy.facts import Facts
from execution.policy.interventions import is_held
from execution.policy.resting import resting_run_before
from execution.policy.timing import Timing
from execution.policy.verdicts import End, Revise, Wait


def check_latest_start(run: Run, facts: Facts) -> End | Revise | None:
    if not run.expires or run.expires >= facts.now:
        return None
    if is_held(run, facts):
        return Revise({"expires": None})
    closes = facts.night(run.night_id).closes if run.night_id else None
    if closes and run.expires >= closes and (facts.night(run.night_id or 0).parked or _is_behind_a_person(run, facts)):
        return Revise({"expires": None})  # A person holds it up, and it goes on whenever they answer.
    pause = facts.pause_between(run.category, run.created, run.expires)
    if (closes and run.expires >= closes) or not run.definition.start_within:
        return End(State.MISSED, Cause(Code.WINDOW_CLOSED, interrupted=_was_interrupted(run, facts) or None, **pause))
    return End(State.MISSED, Cause(Code.TOO_LATE, limit=run.definition.start_within, **pause))


def _was_interrupted(run: Run, facts: Facts) -> bool:
    """Whether no night run was at work on its night when the window closed."""
    night = facts.night(run.night_id) if run.night_id else None
    return bool(night and night.closes and (not night.holder_id or night.opened > night.closes))


def _is_behind_a_person(run: Run, facts: Facts) -> bool:
    """A late file is no reason to do the night's work by day."""
    return (before := resting_run_before(run, facts)) is not None and not before.waits_for_a_file


def check_found_in_time(run: Run, facts: Facts) -> End | None:
    """A timed slot that no worker got to within a minute is missed, where its entry makes up no missed slots."""
    is_first_look = run.due and run.trigger == Trigger.SCHEDULE and not (run.night_id or run.held_since)
    if is_first_look and run.definition.on_missed == "skip" and facts.now - run.created > ON_TIME:
        return End(State.MISSED, Cause(Code.NO_WORKER, **facts.pause_between(run.category, run.created, facts.now)))
    return None


def check_make_up_window(run: Run, facts: Facts) -> Wait | None:
    """A slot that was put off to the next night window may have missed that one too."""
    if run.trigger != Trigger.MAKE_UP or not run.due or run.definition.has_interval():
        return None
    window = facts.timing.window
    if not window or not window.is_open(run.due) or window.is_open(run.created) or window.is_open(facts.now):
        return None
    opens = window.opens(window.night_of(facts.now))
    return Wait("window", Cause(Code.WAITS_FOR_WINDOW, until=opens), until=opens)


def latest_start_in(night: Night, run: Run, closed_at: datetime | None, timing: Timing) -> datetime | None:
    """For an unstarted run whose night has another close than `closed_at` now, or that has moved to this night."""
    definition, own_limit = run.definition, run.expires
    if not run.is_scheduled:
        return own_limit
    if own_limit == closed_at:
        since = run.due or (night.opened if run.date == night.date else timing.night_begins(run.date))
        own_limit = since + definition.start_within if definition.start_within else None
    return min(filter(None, [own_limit, None if definition.may_overrun else night.closes]), default=None)


def overtaken(run: Run, night: Night, facts: Facts) -> Cause | None:
    """Why a run that an interrupted night left waiting is not made up by this later night."""
    on_missed = run.definition.on_missed
    if run.started or run.repair or not run.slot or run.date >= night.date or on_missed == "all":
        return None
    left = facts.night(run.night_id or 0)
    if left.parked or left.repairing:
        return None
    later = (other for other in facts.runs_of(run.entry_code, run.date, night.date, run.company) if other.slot)
    if on_missed == "skip" or any(
        other.lane == run.lane and other.date > run.date and other.state != State.MISSED for other in later
    ):
        return Cause(Code.NOT_MADE_UP, on_missed=on_missed, interrupted=left.date)
    return None


def moved_to(night: Night, run: Run, facts: Facts) -> dict[str, object]:
    """The values of a run that this night takes over from an interrupted one."""
    left = facts.night(run.night_id or 0)
    expires = None if run.started else latest_start_in(night, run, left.closes, facts.timing)
    turn = run.turn - order.TURNS_A_DAY * (night.date - left.date).days
    return {"night_id": night.pk, "expires": expires, "turn": turn}
