"""Says beforehand what a start by hand or a night run would do, in whole sentences."""

import copy
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date

from django.db.models import Min

from calendars.models import Revision
from calendars.phrases import counted, first_few, spelled, spelled_in
from execution import clock
from execution.models import Night, Run, State
from execution.models.run_queries import NIGHT_SLOT
from execution.policy import nights, repeats
from execution.policy.facts import Facts
from execution.policy.sentences import sentence
from execution.policy.timing import Timing
from execution.runs.starting import Start
from execution.status import dropped_runs
from execution.status.dry_run import dry_run
from execution.status.endings import will_end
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
        said.append(f"{begun[0].name} runs for {spelled(begun[0].date)}{_for_whom(begun, ', and for')}.")
        said += _by_reason("It is left out", [run for run in start.runs if run.ended])
        problems = [each for run in begun if (each := played[id(run)]).is_problem]
        for state in dict.fromkeys(run.state for run in problems):
            said += _by_reason(f"It will {will_end(state)}", [run for run in problems if run.state == state])
        said += [*_replaced(start, forecast.timing), *runs_again(begun)]
    return said + held_back([run for start in starts for run in start.runs])


def runs_again(runs: Sequence[Run]) -> list[str]:
    """Of the new runs of one start: whether a night run has taken the same work, and will do it too."""
    first, works = runs[0], {run.work for run in runs}
    if first.definition.once_per or repeats.replaces_waiting_slot(first, Timing()):
        return []
    waiting = Run.objects.unstarted().filter(NIGHT_SLOT, entry_code=first.entry_code, date=first.date, group="")
    if not any(other.work in works for other in waiting):
        return []
    return [f"Its night slot of {spelled(first.date)} is still waiting, and will run as well unless you cancel it."]


def held_back(runs: Sequence[Run]) -> list[str]:
    """Why these new runs will not begin for now, if that is so."""
    serving = Serving(Facts())
    one_of_each = {run.category: run for run in runs if not run.ended}.values()
    causes = dict.fromkeys(filter(None, map(serving.obstacle, one_of_each)))
    return [f"{WAITS} {sentence(cause)}" for cause in causes]


def of_night(category: str, asked: date | None) -> tuple[Night, list[str]]:
    timing = Timing()
    night, taken, dropped, _ = dry_run(category, nights.choose_date(category, asked, timing, clock.now()))
    runs, drops = [run for run, _ in taken if not run.ended], dropped_runs.sentences(dropped, "It drops")
    if not runs:
        return night, [*drops, f"Nothing is left to run for {spelled(night.date)}."]
    by_date = defaultdict(list)
    for run in runs:
        by_date[run.date].append(run)
    said = [
        f"For {spelled(day)} it makes {counted(len(its))}{_for_whom(its, ', for')}: {_names(its)}."
        for day, its in sorted(by_date.items())[-MOST_NAMED:]
    ]
    if len(by_date) > MOST_NAMED:
        said.insert(0, f"It first makes up {counted(len(by_date) - MOST_NAMED, 'earlier date')}.")
    if too_young := _added_after(night.date, [run for run in by_date[night.date] if run._state.adding], timing):
        names = (
            "None of these entries existed" if len(too_young) == len(runs) else f"{_names(too_young)} did not exist yet"
        )
        said.insert(0, f"Check the date. {names} on {spelled(night.date)}, and they run for it all the same.")
    said[:0] = drops
    ends = Counter(each.state for run, each in taken if each and not run.ended and each.state != State.SUCCEEDED)
    said += [f"{count:,} of them will end as {state}." for state, count in ends.items() if state != State.WAITING]
    serving = Serving(Facts())
    if stop := serving.stop(category):
        said.append(f"{WAITS} {sentence(stop)}")
    elif not serving.has_engine(category):
        said.append("No engine is running for it, so it waits until one is.")
    return night, said


def _for_whom(runs: Sequence[Run], opening: str) -> str:
    whom = list(dict.fromkeys(filter(None, (run.company or run.user_name for run in runs))))
    return f"{opening} {first_few(whom, MOST_NAMED)}" if whom else ""


def _names(runs: Sequence[Run]) -> str:
    return first_few(list(dict.fromkeys(run.name for run in runs)), MOST_NAMED)


def _by_reason(what: str, runs: Sequence[Run]) -> list[str]:
    alike = defaultdict(list)
    for run in runs:
        alike[sentence(run.cause)].append(run)
    return [f"{what}{_for_whom(its, ' for')}. {why}" for why, its in list(alike.items())[:MOST_NAMED]]


def _replaced(start: Start, timing: Timing) -> Iterator[str]:
    slots = [(run.due, run.date) for run in start.waits] + [(each.next_at, each.next_date) for each in start.one_offs]
    times = [spelled_in(timing.zone, at) for at, _ in slots if at]
    times += [spelled(day) for at, day in slots if day and not at]
    if times:
        yield f"This uses up its one-off of {first_few(list(dict.fromkeys(times)), 3)}: it will not run again then."


def _added_after(day: date, runs: Sequence[Run], timing: Timing) -> list[Run]:
    if day >= timing.tonight(clock.now()):
        return []
    added = Revision.objects.values_list("entry_code").annotate(at=Min("created")).filter(at__gt=timing.end_of(day))
    codes = {code for code, _ in added}
    return [run for run in runs if run.entry_code in codes]
