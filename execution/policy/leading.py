"""The guard that holds a night's runs back until its leading entries have succeeded, in every category."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date

from execution.models import Night, Run, State, Trigger
from execution.models.causes import Cause, Code
from execution.models.lanes import Lane
from execution.policy import order
from execution.policy.facts import Facts
from execution.policy.making_good import makes_good
from execution.policy.sentences import ended_as
from execution.policy.verdicts import LEADING, End, Wait, lock_key, need_key

BY_REQUEST = (Trigger.HAND, Trigger.PROGRAM)


def check_leading(run: Run, facts: Facts) -> End | Wait | None:
    if not run.night_id or run.rank < 0 or run.parent_id or (key := (run.night_id, run.date, run.company)) in facts.led:
        return None
    if run.held_for.startswith((need_key(""), lock_key(""))):
        return None  # It has passed here before. A timed leading slot that came since is not for it.
    night = facts.night(run.night_id)
    day = min(order.date_in_night(run, facts.timing), night.date)
    # Cursors first: another night run moves a cursor and makes its run in one commit, so one of the two is seen.
    coming = facts.leading_to_come(night.date)
    runs = _leading_runs(run, day, night, facts)
    deciding = list(_deciding(run, runs, day, night, facts))
    if skipped := next((other for other in deciding if other.is_skipped_by_hand and other.date >= day), None):
        return End(State.SKIPPED, Cause(Code.NEED_SKIPPED, other=skipped, leading=True))
    if bad := next(filter(_has_failed, deciding), None):
        return End(State.BLOCKED, Cause(Code.LEADING_FAILED, other=bad, **ended_as(bad)))
    if unended := next((other for other in deciding if not other.ended), None):
        return Wait(LEADING, Cause(Code.WAITS_FOR_LEADING, leading=unended), unended, limited=True, for_all=True)
    taken = {other.entry_code for other in runs if other.night_id and other.date >= day and not _gave_way(other, night)}
    for code, category in coming:
        if code not in taken and not night.takes(category):
            leader = facts.definition_of(code)
            if night.repairing:
                return End(State.BLOCKED, Cause(Code.LEADING_NOT_TAKEN, other=leader, category=category))
            cause = Cause(Code.WAITS_FOR_LEADING, leading=leader, untaken=night.date)
            return Wait(LEADING, cause, limited=True, for_all=True)
    if not run.repair and day == run.date:
        facts.led.add(key)
    return None


def failed_leading(run: Run, facts: Facts) -> list[Run]:
    """All the leading runs whose bad end would block this run of a night."""
    if not run.night_id or run.rank < 0:
        return []
    night = facts.night(run.night_id)
    day = min(order.date_in_night(run, facts.timing), night.date)
    deciding = _deciding(run, _leading_runs(run, day, night, facts), day, night, facts)
    return list(filter(_has_failed, deciding))


def _leading_runs(run: Run, day: date, night: Night, facts: Facts) -> list[Run]:
    """A start with other values does not stand for a slot."""
    runs = facts.leading_runs(night.date, day, run.company)
    return [other for other in runs if not (other.variant and other.definition.schedules)]


def _has_failed(run: Run) -> bool:
    return bool(run.ended) and not (run.is_good or run.is_skipped_by_hand)


def _deciding(run: Run, runs: list[Run], day: date, night: Night, facts: Facts) -> Iterator[Run]:
    """For each leading lane, its run for that date or the last before. For a dropped slot, the run in its place."""
    planned = {other.entry_code for other in runs if other.night_id or other.trigger not in BY_REQUEST}
    if night.repairing or run.repair:
        # Disabling a leading entry that cannot be mended lets a repair by.
        planned = {code for code in planned if (its := facts.definition_of(code)) and its.leading and its.enabled}
    lanes: dict[Lane, dict[date, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for other in runs:
        if other.entry_code in planned:
            lanes[other.lane][other.date].append(other)
    for by_date in lanes.values():
        first = max((each for each in by_date if each <= day), default=None if day < night.date else min(by_date))
        later = (_deciding_run(by_date[each], facts) for each in sorted(by_date) if first and each >= first)
        found = next((other for other in later if not _gave_way(other, night)), None)
        if found and (found.ended or found.night_id != run.night_id or found.turn <= run.turn):
            yield found


def _gave_way(other: Run, night: Night) -> bool:
    return other.date < night.date and order.was_dropped(other)


def _deciding_run(runs: list[Run], facts: Facts) -> Run:
    """Of one lane and date: a run that is under way, or else the last that was not merely skipped or made good."""
    found = [other for other in runs if not other.ended]
    found = found or [other for other in runs if other.state != State.SKIPPED or other.is_skipped_by_hand]
    last = (found or runs)[-1]
    done = (other for other in reversed(runs) if _has_failed(last) and makes_good(other, last, facts.timing))
    return next(done, last)
