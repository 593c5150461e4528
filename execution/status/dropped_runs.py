"""Runs that an interrupted night left waiting, and that the next night run records as missed."""

from collections import Counter
from collections.abc import Iterator, Sequence

from calendars.phrases import counted
from execution.models import Run
from execution.models.causes import Code
from execution.policy.making_good import makes_good
from execution.status.forecast import Forecast
from execution.status.serving import nightrun_command


def so_far(forecast: Forecast) -> list[Run]:
    """Those that this forecast has dropped by now, and that no start by hand has made good."""
    played = (forecast.facts.played[run.pk] for run in forecast.stored_open if run.night_id)
    if not (dropped := [run for run in played if _is_dropped(run, forecast)]):
        return []
    starts = forecast.facts.successful_starts({run.entry_code for run in dropped}, {run.date for run in dropped})
    done = {start.work: start for start in starts}
    return [run for run in dropped if not (run.work in done and makes_good(done[run.work], run, forecast.timing))]


def _is_dropped(run: Run, forecast: Forecast) -> bool:
    if run.cause_code != Code.WINDOW_CLOSED:
        return run.cause_code == Code.NOT_MADE_UP
    closes = forecast.facts.night(run.night_id or 0).closes
    return bool(closes and closes < forecast.began)


def by_night(runs: Sequence[Run], opening: str) -> Iterator[tuple[str, str]]:
    """For each date, a sentence that begins with `opening`, and its remedy."""
    for day, count in sorted(Counter(run.date for run in runs).items()):
        yield (
            f"{opening} {counted(count)} that the interrupted night of {day} left waiting.",
            f"To have {'it' if count == 1 else 'them'} run: schedcal {nightrun_command(day, repair=True)}",
        )


def sentences(runs: Sequence[Run], opening: str) -> list[str]:
    return [" ".join(each) for each in by_night(runs, opening)]
