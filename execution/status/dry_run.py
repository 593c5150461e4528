"""What a night run would take if it were started now, and how each of its runs would end."""

from datetime import date
from typing import NamedTuple

from calendars.documents.faults import Refused
from execution import clock
from execution.models import Night, Run
from execution.policy import nights
from execution.policy.order import NEVER
from execution.policy.timing import Timing
from execution.status import dropped_runs
from execution.status.forecast import Forecast, Prediction


class Taken(NamedTuple):
    """`run` is as the night run would find or make it."""

    run: Run
    forecast: Prediction | None


class DryRun(NamedTuple):
    night: Night
    # In the order of execution.
    taken: list[Taken]
    dropped: list[Run]
    # Why a start now would be refused. `night` is then the coming one.
    refusal: str


def dry_run(category: str, asked: date | None) -> DryRun:
    """For a future night, those before it are taken to have run."""
    day, refusal = (asked, "") if asked else _date_meant(category)
    forecast = Forecast()
    forecast.skip_to(day)
    forecast.start_night(category, day)
    gathered, dropped = forecast.gathered(), dropped_runs.so_far(forecast)
    taken = sorted((Taken(run, forecast.of_run(run)) for run in gathered), key=_place)
    return DryRun(Night(date=day, category=category), taken, dropped, refusal)


def _date_meant(category: str) -> tuple[date, str]:
    timing, now = Timing(), clock.now()
    try:
        return nights.choose_date(category, None, timing, now), ""
    except Refused as refusal:
        return timing.tonight(now), str(refusal)


def _place(taken: Taken) -> tuple[object, ...]:
    run, start = taken.run, taken.forecast and taken.forecast.start
    return run.turn, start or NEVER, run.date, run.pk
