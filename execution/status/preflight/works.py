"""What a night holds: its night slots, and what goes by the clock meanwhile."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import cache, partial
from typing import NamedTuple

from calendars.documents.values import Definition
from execution.models import Cursor, Night
from execution.models.cursor import WATCHES
from execution.models.lanes import user_of_group
from execution.models.revisions import definitions_of
from execution.policy import order
from execution.policy.companies import companies_of
from execution.policy.due import TICK, Schedules
from execution.policy.timing import DAY, Timing
from execution.status.forecast import Forecast
from execution.status.preflight.findings import Place


class ComingSlot(NamedTuple):
    date: date
    kind: str
    due: datetime | None = None


@dataclass(frozen=True)
class ComingRun:
    """One run to come. `kind` is that of its cursor, and a task has none."""

    definition: Definition
    group: str
    company: str
    date: date
    kind: str
    # When its slot, or that slot's night, is to be taken. None for a stored run, and for what a file starts.
    at: datetime | None = None

    @property
    def user(self) -> str:
        return user_of_group(self.group)

    def place(self, step: str = "") -> Place:
        return Place(self.definition.code if self.kind else "", self.definition.name, self.user, self.company, step)


def coming_night(forecast: Forecast) -> date:
    """Tonight, until all of its night runs have ended and nothing has been saved for it since."""
    tonight = forecast.serving.tonight
    nights = list(Night.objects.filter(date=tonight))
    has_had = all(any(night.takes(category) for night in nights) for category in forecast.estimates.night_runs)
    is_over = has_had and all(night.ended or night.repairing for night in nights)
    return tonight + DAY if is_over and not was_saved_late(tonight) else tonight


def was_saved_late(day: date) -> bool:
    return Cursor.objects.filter(next_date=day, late_for=day).exists()


def span_of(day: date, timing: Timing) -> tuple[datetime, datetime]:
    """The night's window. With none, its date and the morning after."""
    if timing.window:
        return timing.window.opens(day), timing.window.closes(day)
    return timing.end_of(day - DAY) + TICK, timing.end_of(day) + DAY / 2


def works_of(day: date, forecast: Forecast) -> list[ComingRun]:
    timing, now, coming = forecast.timing, forecast.began, coming_night(forecast)
    is_next = forecast.serving.tonight <= day <= coming
    (start, end), works = span_of(day, timing), []
    night_begins = cache(partial(forecast.estimates.night_begins_for, day=day))
    for cohort in forecast.cohorts:
        slot = _night_slot(cohort.schedules, day, forecast, is_next=is_next, is_over=day < coming)
        if not (slot := slot or _timed_slot(cohort.schedules, max(start, now), end)):
            continue
        for member in cohort.members:
            its = member.definition
            at = slot.due or night_begins(its.category)
            works += [
                (order.rank_of(its), member.number, ComingRun(its, member.group, company, slot.date, slot.kind, at))
                for company in member.companies(timing)
            ]
    waiting = [run for run in forecast.stored_open if not run.started and run.ready and is_next]
    works += [
        (run.rank, run.pk, ComingRun(run.definition, run.group, run.company, run.date, Cursor.Kind.NIGHT))
        for run in waiting
        if run.is_night_slot and run.date == day == coming
    ]
    tasks = (run for run in waiting if not run.entry_code and (run.wake or end) <= end)
    return [
        *(work for *_, work in sorted(works, key=lambda each: each[:2])),
        *(ComingRun(run.definition, "", run.company, run.date, "") for run in tasks),
    ]


def _night_slot(
    schedules: Schedules, day: date, forecast: Forecast, *, is_next: bool, is_over: bool
) -> ComingSlot | None:
    """Of a night that is over, every slot is checked, and of another only those that have no run yet."""
    if schedules.with_slot_on(day) and (is_over or schedules.nights_ahead(day, day, forecast.serving.tonight)):
        return ComingSlot(day, Cursor.Kind.NIGHT)
    owed = forecast.estimates.owed(schedules, day, forecast.began) if is_next else []
    return ComingSlot(owed[-1].date, Cursor.Kind.NIGHT) if owed else None


def _timed_slot(schedules: Schedules, start: datetime, end: datetime) -> ComingSlot | None:
    slot = next(schedules.timed_ahead(start - TICK, end), None) if start <= end else None
    is_interval = all(rule.interval for rule, _ in schedules.timed_rules())
    return ComingSlot(slot.date, Cursor.Kind.INTERVAL if is_interval else Cursor.Kind.TIMED, slot.due) if slot else None


def watching(day: date, timing: Timing) -> list[ComingRun]:
    """What a file could start at any time. Like an interval, it takes an engine."""
    revisions = Cursor.objects.filter(WATCHES).order_by("entry_code").values_list("revision", flat=True).distinct()
    entries = (each for each in definitions_of(revisions).values() if each.is_valid_on(day))
    return [
        ComingRun(each, "", company, day, Cursor.Kind.INTERVAL)
        for each in entries
        for company in companies_of(each, "", timing)
    ]
