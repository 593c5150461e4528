"""Finds the earlier run whose work a new one would do again. With a reason, a start by hand does it all the same."""

from datetime import date, timedelta

from django.db.models import Exists, OuterRef, Q

from execution import clock
from execution.models import Cursor, Run, State, Trigger
from execution.models.run import NIGHT_SLOT, RunQuerySet
from execution.slots.timing import Timing


def success_in_period(run: Run) -> Run | None:
    """The run that has already done this one's work, where the entry is marked `once_per`."""
    return _in_period(run).filter(state=State.SUCCEEDED).first() if run.definition.once_per else None


def success_of_slot(run: Run) -> Run | None:
    """For a start by hand: the run that has done the work of its date's slot.

    A timed entry is often meant to run again. Its success counts only while another company's run is to be made good.
    """
    if not _is_start_of_system_entry(run):
        return None
    same = Run.objects.in_lane_of(run).filter(date=run.date)
    if (success := same.filter(state=State.SUCCEEDED).last()) is None:
        return None
    if same.filter(NIGHT_SLOT).exists() or _is_past_night(run):
        return success
    slot = same.exclude(slot="").last() if run.company and not _has_interval(run) else None
    return success if slot and success.pk >= slot.pk and _not_made_good(_runs_of_slot(slot)).exists() else None


def lost_before(run: Run) -> Run | None:
    """A run that may have done this one's work, and that nobody has looked into."""
    if run.definition.once_per:
        candidates = _in_period(run)
    elif _is_start_of_system_entry(run):
        candidates = Run.objects.in_lane_of(run).filter(NIGHT_SLOT, date=run.date)
    else:
        return None
    is_confirmed = run.repair_of and run.repair_of.state == State.LOST
    if run.definition.safe_to_repeat or is_confirmed:
        return None
    return _not_made_good(candidates.filter(state=State.LOST)).unrepaired().first()


def half_done_night(code: str, today: date) -> list[Run]:
    """The bad runs of an entry's latest night slot, if that lies before today and other companies' runs succeeded."""
    latest = Run.objects.filter(NIGHT_SLOT, entry_code=code, group="", date__lte=today).order_by("date").last()
    if latest is None or latest.date == today or not latest.company:
        return []
    runs = _runs_of_slot(latest)
    return list(_not_made_good(runs).unrepaired()) if runs.filter(state=State.SUCCEEDED).exists() else []


def skip_done_by_hand(runs: list[Run], tonight: date) -> None:
    """Turn the runs of past night slots into `skipped` ones, where a start by hand has done that date."""
    late = [run for run in runs if run.date < tonight and run.state == State.WAITING and not run.group]
    successes = Run.objects.filter(
        entry_code__in={run.entry_code for run in late}, date__in={run.date for run in late}, slot="", parent=None
    ).values_list("entry_code", "company", "date", "state", "pk")
    done = {(code, company, day): pk for code, company, day, state, pk in successes if state == State.SUCCEEDED}
    for run in late:
        if pk := done.get((run.entry_code, run.company, run.date)):
            run.state, run.ended, run.expires = State.SKIPPED, run.created, None
            run.message = f"It has succeeded for {run.date} already, in run {pk}."


def _in_period(run: Run) -> RunQuerySet:
    is_month = run.definition.once_per == "month"
    first = run.date.replace(day=1) if is_month else run.date
    end = (first + timedelta(days=31)).replace(day=1) if is_month else first + timedelta(days=1)
    return Run.objects.in_lane_of(run).filter(date__gte=first, date__lt=end)


def _is_start_of_system_entry(run: Run) -> bool:
    """A user group only makes lists, which do no harm twice."""
    return run.trigger in (Trigger.HAND, Trigger.PROGRAM) and not run.group


def _is_past_night(run: Run) -> bool:
    at_night = Cursor.objects.filter(entry_code=run.entry_code, kind=Cursor.Kind.NIGHT, removed=False)
    return run.date < Timing().tonight(clock.now()) and at_night.exists()


def _has_interval(run: Run) -> bool:
    return any("every" in rule for rule in run.definition.schedules)


def _runs_of_slot(run: Run) -> RunQuerySet:
    return Run.objects.filter(entry_code=run.entry_code, date=run.date, slot=run.slot, group="")


def _not_made_good(runs: RunQuerySet) -> RunQuerySet:
    same = Q(**{name: OuterRef(name) for name in ("entry_code", "group", "company", "date")})
    return runs.ended_badly().filter(~Exists(Run.objects.filter(same, pk__gt=OuterRef("pk"), state=State.SUCCEEDED)))
