"""The deadlines of a night that the forecast misses, although the runs succeed."""

from collections.abc import Iterable

from calendars.rights import CompanyScope
from execution.models import Run
from execution.models.lanes import user_of_group
from execution.status.deadlines.check import DeadlineCheck
from execution.status.deadlines.deadline import Deadline, DeadlineState
from execution.status.deadlines.words import DeadlineWords
from execution.status.forecast import Forecast
from execution.status.preflight.findings import Found, Place
from execution.steps.probe import CheckFailure

MEND = "Start it or what it waits for earlier, give it a lower sequence or more workers, or move its deadline."
GUESS = "{} may miss its deadline. This rests on a guess of one minute for each entry that has not succeeded yet."


def check(runs: Iterable[Run], forecast: Forecast, companies: CompanyScope) -> Found:
    """Each entry's first such slot stands for its later ones."""
    deadlines = DeadlineCheck.by(forecast)
    words = DeadlineWords(forecast.timing.zone, forecast.began, companies=companies)
    late: dict[str, list[Deadline]] = {}
    for run in runs:
        found = deadlines.of_run(run) if run.is_good and run.company in companies else None
        if found and found.standing in (DeadlineState.THREATENED, DeadlineState.UNKNOWN):
            late.setdefault(run.entry_code, []).append(found)
    for code, its in late.items():
        name = its[0].definition.name
        certain = words.by_slot(each for each in its if each.is_late)
        failure = CheckFailure(certain[0].text if certain else GUESS.format(name), MEND, bool(certain))
        places = (each for each in its if each.is_late or not certain)
        yield from ((failure, Place(code, name, user_of_group(each.group), each.company)) for each in places)
