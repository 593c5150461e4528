"""Night runs that should have taken place, and did not or did not finish."""

from collections import Counter

from calendars.phrases import counted, entries_of
from execution.access import switches
from execution.models import State
from execution.status.morning.figures import Figures
from execution.status.morning.night import OneNight
from execution.status.serving import NightState


def absences(night: OneNight, figures: Figures) -> list[tuple[str, str]]:
    """Each as a title and a sentence."""
    if switches.hold():
        return [("This database does not know what has run since it was copied", switches.hold())]
    return [*_interrupted(night), *_never_took_place(night, figures)]


def _never_took_place(night: OneNight, figures: Figures) -> list[tuple[str, str]]:
    waiting = Counter(slot.category for slot in night.untaken)
    recorded: Counter[str] = Counter()
    for batch in figures.batches:
        is_the_nights = not (batch.is_repair or batch.is_catch_up or batch.hand)
        if is_the_nights and batch.state not in (State.SKIPPED, State.CANCELLED, State.LOST):
            recorded[batch.category] += batch.runs
    missing = sorted(
        category
        for category in waiting | recorded
        if not night.has_begun(category) and night.estimates.is_overdue(category, night.day, night.now)
    )
    if not missing:
        return []
    named = ", ".join(map(entries_of, missing))
    whose = f" for {named}" if any(each.host for each in night.night_runs) else ""
    verb = "has not begun" if night.day == night.tonight and night.timing.window else "never took place"
    if left := sum(waiting[category] for category in missing):
        detail = (
            f"Nothing took {counted(left, 'slot')} of {night.day:%a %-d %b}. Check the engine, or what calls nightrun."
        )
    else:
        detail = "A later night run has accounted for its slots: the figures say what became of them."
    return [(f"The night run{whose} {verb}", detail)]


def _interrupted(night: OneNight) -> list[tuple[str, str]]:
    return [
        (
            f"The {'repair' if each.repairing else 'night run'}"
            f"{f' for category {each.category}' if each.category else ''} was interrupted",
            f"Its process has gone. To carry on, repeating nothing: schedcal {night.serving.command_to_carry_on(each)}",
        )
        for each in night.night_runs
        if night.serving.state_of(each) == NightState.INTERRUPTED
    ]
