"""Guards that keep runs apart: those of one lane, and those that name one lock."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

from execution.models import Run, State, Trigger
from execution.models.causes import Cause, Code
from execution.models.run_states import SCHEDULED
from execution.policy.facts import Facts
from execution.policy.people import depends_on_people
from execution.policy.verdicts import End, Revise, Wait, lane_key, lock_key


class HeldInLane(NamedTuple):
    """As much of a run as `next_in_lane` reads."""

    pk: int
    date: date
    trigger: str
    night_id: int | None
    parent_id: int | None
    catch_up_id: int | None


def check_lane(run: Run, facts: Facts) -> End | Wait | None:
    """A lane's runs begin one at a time: scheduled ones in the order of their dates, and others as they were made."""
    ahead = [other for other in facts.ahead_in_lane(run) if _comes_first(other, run)]
    if not ahead:
        return None
    other = next((other for other in ahead if other.started), ahead[-1])
    is_tonights_slot = run.trigger == Trigger.SCHEDULE and not run.due
    may_be_dropped = run.definition.on_overlap == "skip" and run.definition.on_missed != "all"
    # One that began after this slot was taken was waiting like it, and they run in the order of their dates.
    was_running = other.started is not None and other.started < run.created and other.variant == run.variant
    is_overlap = was_running and other.night_id != run.night_id and not other.catch_up_id
    if is_tonights_slot and may_be_dropped and is_overlap and not depends_on_people(other, facts):
        return End(State.SKIPPED, Cause(Code.OVERLAP, other=other))
    # Nothing says when a night that nobody holds will go on. Callers may each hold what the other's call waits for.
    is_stranded = other.night_id not in (None, run.night_id) and not facts.night(other.night_id or 0).holder_id
    limited = bool(run.parent_id) or (is_stranded and not other.started)
    return Wait(lane_key(run.entry_code), Cause(Code.WAITS_FOR_LANE, other=other), other, limited)


def _comes_first(other: Run, run: Run) -> bool:
    if other.started:
        return True
    if other.wake and not other.held_for:
        return False  # It is put off to a time of its own.
    if other.is_scheduled and run.is_scheduled and other.date != run.date:
        return other.date < run.date
    if run.parent_id and not other.parent_id:
        return False  # It may be waiting for the caller, or for the caller's lock.
    return other.pk < run.pk and other.night_id == run.night_id and other.turn <= run.turn


def next_in_lane(held: Iterable[Run | HeldInLane]) -> list[int]:
    """The ids of those that no other may be before, by `_comes_first`. One of them can begin once the lane is free."""
    first: dict[object, int] = {}
    for run in sorted(held, key=lambda run: (run.date if run.trigger in SCHEDULED else date.max, run.pk)):
        first.setdefault((run.night_id, run.parent_id, run.catch_up_id, run.trigger in SCHEDULED), run.pk)
    return list(first.values())


def check_overlap(run: Run, under_way: Sequence[Run], facts: Facts) -> End | None:
    """For a timed slot or a start, as its run is made. `under_way` are the open runs of its lane."""
    under_way = [other for other in under_way if other.variant == run.variant]
    if run.slot and not run.definition.has_interval() and any(depends_on_people(each, facts) for each in under_way):
        # However long a person takes, no later date's work is dropped for it.
        under_way = [other for other in under_way if other.date == run.date]
    if len(under_way) <= (run.definition.on_overlap != "skip"):
        return None
    first = under_way[0]
    if run.slot and run.definition.on_missed == "all" and any(other.trigger == Trigger.MAKE_UP for other in under_way):
        return None  # The entry is catching up, and wants every slot.
    if run.slot and first.is_on_hold:
        return End(State.SKIPPED, Cause(Code.BEHIND_HOLD, other=first))
    if run.slot and not any(other.started or other.held_for for other in under_way):
        return End(State.SKIPPED, Cause(Code.NO_WORKER, other=first))
    return End(State.SKIPPED, Cause(Code.OVERLAP, other=first, queued=run.definition.on_overlap != "skip" or None))


def check_lock(run: Run, facts: Facts) -> Wait | Revise | None:
    """The run gets a free place. The database refuses a second holder of that place, on whichever machine."""
    if not run.lock:
        return None
    holders, places = facts.lock_holders(run), facts.places_of(run.lock)
    if len(holders) < places:
        taken = {other.lock_place for other in holders if other.started}
        if run.lock_place < places and run.lock_place not in taken:
            return None
        return Revise({"lock_place": min(set(range(places)) - taken)})
    # One that is at work frees its place sooner than one that waits for a person or a file.
    holder, *others = sorted(holders, key=lambda other: other.waits_by_itself)
    cause = Cause(
        Code.WAITS_FOR_LOCK, lock=run.lock, other=holder.reference_for(run), places=places if places > 1 else None
    )
    # Two callers can each hold what the other's called entry needs, so a called run does not wait for ever.
    return Wait(lock_key(run.lock), cause, holder, limited=bool(run.parent_id), or_on=others)
