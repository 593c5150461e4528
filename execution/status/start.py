"""Says beforehand what a start by hand would do, in whole sentences."""

import copy
from collections import defaultdict
from collections.abc import Iterator, Sequence

from calendars.phrases import first_few, spelled, spelled_in
from execution.models import Run
from execution.models.run_queries import NIGHT_SLOT
from execution.policy import repeats
from execution.policy.facts import Facts
from execution.policy.sentences import sentence, will_end
from execution.policy.timing import Timing
from execution.runs.starting import Start
from execution.status.forecast import Forecast
from execution.status.serving import Serving

MOST_NAMED = 20
WAITS = "It does not begin yet, but waits."


def of_starts(starts: Sequence[Start]) -> list[str]:
    """They are played together, since one may need another."""
    played = {id(run): copy.copy(run) for start in starts for run in start.runs if not run.ended}
    forecast = Forecast.of_starts(list(played.values()))
    for run in played.values():
        forecast.settle(run)
    said = []
    for start in starts:
        begun = [run for run in start.runs if not run.ended]
        said.append(f"{begun[0].name} runs for {spelled(begun[0].date)}{for_whom(begun, ', and for')}.")
        said += _by_reason("It is left out", [run for run in start.runs if run.ended])
        problems = [each for run in begun if (each := played[id(run)]).is_problem]
        for state in dict.fromkeys(run.state for run in problems):
            said += _by_reason(f"It will {will_end(state)}", [run for run in problems if run.state == state])
        said += [*_replaced(start, forecast.timing), *runs_again(begun)]
    return said + held_back([run for start in starts for run in start.runs])


def runs_again(runs: Sequence[Run]) -> list[str]:
    """Of the new runs of one start: whether a night run has taken the same work, and may do it too."""
    first, works = runs[0], {run.work for run in runs}
    if first.definition.once_per or repeats.replaces_waiting_slot(first, Timing()):
        return []
    waiting = Run.objects.unstarted().filter(NIGHT_SLOT, entry_code=first.entry_code, date=first.date, group="")
    if not any(other.work in works for other in waiting):
        return []
    waits = f"Its night slot of {spelled(first.date)} is still waiting, and this start does not replace it."
    return [f"{waits} Cancel the slot if it should not run as well."]


def held_back(runs: Sequence[Run]) -> list[str]:
    """Why these new runs will not begin for now, if that is so."""
    serving = Serving(Facts())
    one_of_each = {run.category: run for run in runs if not run.ended}.values()
    causes = dict.fromkeys(filter(None, map(serving.obstacle, one_of_each)))
    return [f"{WAITS} {sentence(cause)}" for cause in causes]


def for_whom(runs: Sequence[Run], opening: str) -> str:
    whom = list(dict.fromkeys(filter(None, (run.company or run.user_name for run in runs))))
    return f"{opening} {first_few(whom, MOST_NAMED)}" if whom else ""


def _by_reason(what: str, runs: Sequence[Run]) -> list[str]:
    alike = defaultdict(list)
    for run in runs:
        alike[sentence(run.cause)].append(run)
    return [f"{what}{for_whom(its, ' for')}. {why}" for why, its in list(alike.items())[:MOST_NAMED]]


def _replaced(start: Start, timing: Timing) -> Iterator[str]:
    slots = [(run.due, run.date) for run in start.waits] + [(each.next_at, each.next_date) for each in start.one_offs]
    times = [spelled_in(timing.zone, at) for at, _ in slots if at]
    times += [spelled(day) for at, day in slots if day and not at]
    if times:
        yield f"This uses up its one-off of {first_few(list(dict.fromkeys(times)), 3)}: it will not run again then."
