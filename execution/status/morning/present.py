"""What is running now, and what comes next."""

from dataclasses import dataclass
from datetime import date, datetime

from django.db.models import Min, OuterRef, Subquery
from django.db.models.functions import Right

from calendars.models import Entry
from calendars.phrases import counted
from execution.models import Cursor, Run, StepLog
from execution.status.estimates import NextNight
from execution.status.morning import flags
from execution.status.morning.night import OneNight

MOST_RUNNING, MOST_COMING = 12, 6
LAST_CHARACTERS, LAST_LINES = 2000, 8


@dataclass(frozen=True)
class Running:
    run: Run
    step: str
    progress: float | None
    output: str
    overrun: str


@dataclass(frozen=True, order=True)
class Coming:
    at: datetime
    name: str
    remark: str = ""
    entry: str = ""
    is_exact: bool = True


def running(night: OneNight) -> tuple[list[Running], int]:
    """The runs to show, those far over their usual time first, and how many more are running."""
    runs = [run for run in night.running if not night.serving.is_interrupted(run)]
    overruns = flags.overruns(runs, night.timing)
    shown = sorted(runs, key=lambda run: run.pk not in overruns)[:MOST_RUNNING]
    open_steps = StepLog.objects.filter(run__in=shown, ended=None)
    steps = {
        row[0]: row[1:] for row in open_steps.values_list("run", "name", "progress", Right("output", LAST_CHARACTERS))
    }
    found = []
    for run in shown:
        step, progress, output = steps.get(run.pk, ("", None, ""))
        tail = "\n".join(output.splitlines()[-LAST_LINES:])
        found.append(Running(run, step, progress, tail, overruns.get(run.pk, "")))
    return found, len(runs) - len(shown)


def coming(night: OneNight) -> list[Coming]:
    """The next timed slots, retries and tasks, and always the next night run."""
    name = Subquery(Entry.objects.filter(code=OuterRef("entry_code")).order_by().values("name"))
    ahead = Cursor.objects.filter(night.readable_cursors, next_at__isnull=False).order_by("next_at")
    slots: dict[str, Coming] = {}
    for at, code, its_name in ahead.values_list("next_at", "entry_code", name)[: MOST_COMING * 20]:
        slots.setdefault(code, Coming(at, its_name or code, "overdue" if at < night.now else "", code))
    asleep = Run.objects.filter(night.readable, wake__gt=night.now, held_for="", waits_on=None)
    runs = [
        Coming(run.wake, str(run), "retry" if run.started else "" if run.entry_code else "task", run.entry_code)
        for run in asleep.order_by("wake")[:MOST_COMING]
        if run.wake
    ]
    return sorted([*sorted([*slots.values(), *runs])[: MOST_COMING - 1], *_next_night(night)])


def _next_night(night: OneNight) -> list[Coming]:
    cursors = Cursor.objects.filter(night.readable_cursors)
    firsts = cursors.exclude(next_date=None).order_by().values_list("category").annotate(Min("next_date"))
    if not (nights := [_first_with_slots(night, category, first) for category, first in firsts]):
        return []
    day, begins = min(nights, key=lambda each: each.begins)
    entries = cursors.filter(next_date__lte=day).values("entry_code").distinct().count()
    return [Coming(begins, "Night run", counted(entries, "entry", "entries"), is_exact=bool(night.timing.window))]


def _first_with_slots(night: OneNight, category: str, first: date) -> NextNight:
    coming = night.estimates.next_night(category, night.now)
    return coming if first <= coming.date else NextNight(first, night.estimates.night_begins_for(category, first))
