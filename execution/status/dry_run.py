"""What a night run would take if it were started now, and how each of its runs would end."""

from datetime import date
from typing import NamedTuple

from calendars.documents.faults import Refused
from execution import clock
from execution.models import Night, Run
from execution.policy import nights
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
