"""What a night run would take if it were started now, and how each of its runs would end."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from calendars.documents.faults import Refused
from calendars.phrases import counted
from execution import clock
from execution.models import Night, Run
from execution.models.causes import Code
from execution.policy import nights
from execution.policy.making_good import makes_good
from execution.policy.order import NEVER
from execution.policy.timing import Timing
from execution.status.forecast import Forecast, Prediction


class Taken(NamedTuple):
    """`run` is as the night run would find or make it."""

    run: Run
    forecast: Prediction | None


def dry_run(category: str, asked: date | None) -> tuple[Night, list[Taken]]:
    """In the order of execution. For a future night, those before it are taken to have run."""
    day = asked or _date_meant(category)
    forecast = Forecast()
    forecast.skip_to(day)
    forecast.start_night(category, day)
    taken = [Taken(run, forecast.of_run(run)) for run in forecast.gathered()]
    return Night(date=day, category=category), sorted(taken, key=_place)


def would_drop(night: Night) -> list[Run]:
    """What interrupted nights have left waiting, and this night run would record as missed."""
    if not Night.objects.filter(ended=None, date__lt=night.date).exists():
        return []
    forecast = Forecast()
    forecast.skip_to(night.date)
    forecast.start_night(night.category, night.date)
    forecast.gathered()
    played = (forecast.facts.played[run.pk] for run in forecast.stored_open)
    dropped = [run for run in played if run.cause_code == Code.NOT_MADE_UP]
    starts = forecast.facts.successful_starts({run.entry_code for run in dropped}, {run.date for run in dropped})
    done = {start.work: start for start in starts}
    return [run for run in dropped if not (run.work in done and makes_good(done[run.work], run, forecast.timing))]


def say_dropped(runs: Sequence[Run], verb: str) -> list[str]:
    return [
        f"It {verb} {counted(count)} that the interrupted night of {day} left waiting. "
        f"To have them run: schedcal nightrun --repair --date {day}"
        for day, count in sorted(Counter(run.date for run in runs).items())
    ]


def _date_meant(category: str) -> date:
    """Where a night run would be refused because the window is closed, the coming night."""
    timing, now = Timing(), clock.now()
    try:
        return nights.choose_date(category, None, timing, now)
    except Refused:
        return timing.tonight(now)


def _place(taken: Taken) -> tuple[object, ...]:
    run, start = taken.run, taken.forecast and taken.forecast.start
    return run.turn, start or NEVER, run.date, run.pk
