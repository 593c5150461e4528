"""A cohort's timed slots as bars, and as bands where a day has many."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import groupby, islice

from calendars import rules
from execution.models import State
from execution.policy.due import ON_TIME, TICK, Schedules, count_slots
from execution.status.cohorts import DENSE
from execution.status.plan.bars import Bar, Kind, RunGroup
from execution.status.plan.cohorts import PlanCohort
from execution.status.plan.days import Day, Days, moment

HOUR = 3600
# To find the slots that two rules share, those of the sparser are walked through. Beyond this many a day, they are not.
MOST_COMPARED = 300

Spans = list[tuple[rules.Rule, datetime]]


def timed_bars(cohort: PlanCohort, days: Days, now: datetime, *, is_paused: bool = False) -> Iterator[Bar]:
    """The slots to come, and the overdue ones unless the cohort `is_paused` with no end."""
    schedules, run_group = cohort.schedules, cohort.run_group
    if not run_group.works or not schedules.timed_rules():
        return
    if not is_paused:
        yield from _overdue(cohort, days, now)
    after, until = max(now, moment(days.start) - TICK), moment(days.end) - TICK
    while after < until:
        ahead = (slot.due for slot in schedules.timed_ahead(after, until) if slot.due)
        for day, same in groupby(ahead, lambda due: days.at(due.timestamp())):
            slots = list(islice(same, DENSE + 1))
            if len(slots) > DENSE:
                yield from _bands(schedules, run_group, day, slots)
                after = moment(day.end) - TICK
                break
            for due in slots:
                start = due.timestamp()
                yield Bar(Kind.TIMED, day.date, start, start + run_group.longest, run_group, due.isoformat())
        else:
            return


def single_bars(cohort: PlanCohort, band: Bar) -> Iterator[Bar]:
    """A band's slots, one by one."""
    last = moment(band.end - band.run_group.longest + 0.001)
    for slot in cohort.schedules.timed_ahead(moment(band.start) - TICK, last):
        start = slot.due.timestamp() if slot.due else band.start
        yield Bar(Kind.TIMED, band.day, start, start + band.run_group.longest, band.run_group, slot.key)


def _overdue(cohort: PlanCohort, days: Days, now: datetime) -> Iterator[Bar]:
    """Slots that are made up start as soon as something takes them."""
    if all(first > now for _, first in cohort.schedules.timed_rules()):
        return
    for slot in cohort.schedules.timed_due(now, now - ON_TIME if cohort.is_watched else now):
        start = (slot.wake or now).timestamp()
        if slot.state == State.WAITING and days.start <= start < days.end:
            yield Bar(
                Kind.TIMED, days.at(start).date, start, start + cohort.run_group.longest, cohort.run_group, slot.key
            )


def _bands(schedules: Schedules, run_group: RunGroup, day: Day, slots: list[datetime]) -> Iterator[Bar]:
    spans = [(rule, max(slots[0], first) - TICK) for rule, first in schedules.timed_rules()]
    end = moment(day.end) - TICK
    apart = len(spans) > 1 and sorted(rule.count(after, end) for rule, after in spans)[-2] > MOST_COMPARED
    for number, some in enumerate([[span] for span in spans] if apart else [spans]):
        if (band := _band(some, run_group, day, day.start, day.end)) is None:
            continue
        is_even = abs((band.slots - 1) * (slots[1] - slots[0]).total_seconds() - (band.end - band.start)) < 1
        for each in [band] if is_even else _stretches(some, run_group, day):
            # Named by its last slot, which stays the same while today's first moves on.
            key = f"band {number} {moment(each.end).isoformat()}"
            yield replace(each, key=key, end=each.end + run_group.longest)


def _stretches(spans: Spans, run_group: RunGroup, day: Day) -> list[Bar]:
    """A band breaks where a whole hour has no slot."""
    hours = range(day.start, day.end, HOUR)
    found = []
    for has_slots, same in groupby(hours, lambda hour: _has_slot(spans, hour, min(hour + HOUR, day.end))):
        starts = list(same)
        if has_slots and (band := _band(spans, run_group, day, starts[0], min(starts[-1] + HOUR, day.end))):
            found.append(band)
    return found


def _has_slot(spans: Spans, start: int, end: int) -> bool:
    return any(rule.count(max(after, moment(start) - TICK), moment(end) - TICK) for rule, after in spans)


def _band(spans: Spans, run_group: RunGroup, day: Day, start: int, end: int) -> Bar | None:
    """From its first slot to its last."""
    until = moment(end) - TICK
    spans = [(rule, max(after, moment(start) - TICK)) for rule, after in spans]
    lasts = [at for rule, after in spans for at in rule.latest(after, until)]
    if not lasts:
        return None
    first = min(at for rule, after in spans for at in islice(rule.instants(after, until), 1))
    return Bar(
        Kind.BAND, day.date, first.timestamp(), max(lasts).timestamp(), run_group, slots=count_slots(spans, until)
    )
