"""The next week's changes as sentences."""

from collections.abc import Iterator
from zoneinfo import ZoneInfo

from calendars.phrases import counted, first_few, spelled
from execution.policy.sentences import will_end
from execution.status.deploying.outcomes import OutcomeChange
from execution.status.deploying.slots import SlotChange, SlotDifference, When
from execution.status.deploying.week import Week

MOST_SENTENCES, MOST_NAMED, MOST_SLOTS = 25, 5, 3
PARTLY = (
    "The calendar is large, so only the changes and what needs or calls link to them were checked for blocked runs."
)


def about_problems(week: Week) -> list[str]:
    return _first([_outcome(change) for change in week.outcomes if not change.is_mended], "end badly")


def about_slots(week: Week, zone: ZoneInfo) -> list[str]:
    sentences = [_slots(change, zone) for change in week.slots[:MOST_SENTENCES]]
    if others := {code for change in week.slots[MOST_SENTENCES:] for code in change.entries}:
        sentences.append(f"The slots of {counted(len(others), 'more entry', 'more entries')} change too.")
    return sentences + _first([_outcome(change) for change in week.outcomes if change.is_mended], "run again")


def about_limits(week: Week) -> list[str]:
    if week.played_to is None:
        return ["There are too many runs to check whether any will be blocked. Pre-flight does that for one night."]
    short = f"There are so many runs that only those up to {spelled(week.played_to)} were checked for being blocked."
    return [short] * (week.played_to < week.last) + [PARTLY] * (not week.is_whole)


def _first(sentences: list[str], what: str) -> list[str]:
    more = len(sentences) - MOST_SENTENCES
    rest = [f"Runs of {counted(more, 'more entry', 'more entries')} will {what}."] if more > 0 else []
    return sentences[:MOST_SENTENCES] + rest


def _outcome(change: OutcomeChange) -> str:
    dates = first_few([f"{day:%a %-d %b}" for day in change.dates], MOST_SLOTS)
    companies = f" for {first_few(change.companies, MOST_NAMED)}" if change.companies else ""
    end = will_end(change.state)
    if change.is_mended:
        return f"{change.entry} will no longer {end}{companies} on {dates}."
    return f"{change.entry} will {end}{companies} on {dates}. {change.message}"


def _slots(change: SlotChange, zone: ZoneInfo) -> str:
    only = f" ({first_few(change.only, MOST_NAMED)})" if change.only else ""
    return f"{first_few(change.entries, MOST_NAMED)}{only}: {' '.join(_difference(change.difference, zone))}"


def _difference(difference: SlotDifference, zone: ZoneInfo) -> Iterator[str]:
    def when(slot: When) -> str:
        return f"{slot.due.astimezone(zone):%a %-d %b %H:%M}" if slot.due else f"the night of {slot.date:%a %-d %b}"

    if difference.totals:
        before, after = difference.totals
        if not (before and after):
            yield f"{_slots_are(before or after)} {'removed' if before else 'added'}."
        elif before == after:
            yield f"The {after:,} slots fall at other times."
        else:
            yield f"There will be {counted(after, 'slot')} instead of {before:,}."
    for verb, slots in (
        ("removed", list(map(when, difference.removed))),
        ("moved", [f"{when(old)} to {when(new)}" for old, new in difference.moved]),
        ("added", list(map(when, difference.added))),
    ):
        if slots:
            yield f"{_slots_are(len(slots))} {verb}: {first_few(slots, MOST_SLOTS)}."


def _slots_are(count: int) -> str:
    return counted(count, "slot is", "slots are")
