"""Says beforehand what a night run would do, in whole sentences."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date

from django.db.models import Min

from calendars.models import Revision
from calendars.phrases import counted, first_few, spelled
from execution import clock
from execution.models import Night, Run, State
from execution.policy import nights
from execution.policy.facts import Facts
from execution.policy.sentences import sentence
from execution.policy.timing import Timing
from execution.status import dropped_runs
from execution.status.dry_run import dry_run
from execution.status.serving import Serving
from execution.status.start import MOST_NAMED, WAITS, for_whom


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
        f"For {spelled(day)} it makes {counted(len(its))}{for_whom(its, ', for')}: {_names(its)}."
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


def _names(runs: Sequence[Run]) -> str:
    return first_few(list(dict.fromkeys(run.name for run in runs)), MOST_NAMED)


def _added_after(day: date, runs: Sequence[Run], timing: Timing) -> list[Run]:
    if day >= timing.tonight(clock.now()):
        return []
    added = Revision.objects.values_list("entry_code").annotate(at=Min("created")).filter(at__gt=timing.end_of(day))
    codes = {code for code, _ in added}
    return [run for run in runs if run.entry_code in codes]
