"""The slots that are added, removed or moved between two states of the cursors."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cache
from itertools import islice
from typing import NamedTuple

from execution.models import Cursor
from execution.models.lanes import user_of_group
from execution.policy.due import TICK, Schedules, count_slots
from execution.policy.timing import Timing
from execution.status.cohorts import cohorts

# Of a lane with more timed slots than this in the week, the number and the first ones are compared.
MOST_LISTED = 200


class When(NamedTuple):
    """`due` is None for a night slot."""

    date: date
    due: datetime | None


class Slots(NamedTuple):
    listed: tuple[When, ...] = ()
    total: int = 0


class SlotDifference(NamedTuple):
    """`totals` are the numbers before and after, where there are too many slots to list."""

    added: tuple[When, ...] = ()
    removed: tuple[When, ...] = ()
    moved: tuple[tuple[When, When], ...] = ()
    totals: tuple[int, int] | None = None


@dataclass(frozen=True)
class SlotChange:
    """The same `difference` for all these entries. `only` names users and companies, unless it holds for all."""

    difference: SlotDifference
    only: tuple[str, ...]
    entries: list[str] = field(default_factory=list)


# By entry, and then by user group and company.
SlotsByEntry = dict[str, dict[tuple[str, str], Slots]]


def slots_until(last: date, cursors: list[Cursor], timing: Timing, now: datetime) -> SlotsByEntry:
    found: SlotsByEntry = defaultdict(dict)
    for cohort in cohorts(timing, set(), cursors):
        slots = _slots(cohort.schedules, now, last)
        for member in cohort.members:
            found[member.definition.code] |= {(member.group, company): slots for company in member.companies(timing)}
    return found


def slot_changes(before: SlotsByEntry, after: SlotsByEntry) -> list[SlotChange]:
    """Those that take slots away come first."""
    difference_of = cache(_difference)
    found: dict[tuple[SlotDifference, tuple[str, ...]], SlotChange] = {}
    for code in sorted(before.keys() | after.keys()):
        was, now = before[code], after[code]
        lanes: dict[SlotDifference, list[tuple[str, str]]] = defaultdict(list)
        for lane in was | now:
            lanes[difference_of(was.get(lane, Slots()), now.get(lane, Slots()))].append(lane)
        for difference, its in lanes.items():
            if any(difference):
                only = tuple(sorted(set(map(_name, its)))) if len(lanes) > 1 else ()
                found.setdefault((difference, only), SlotChange(difference, only)).entries.append(code)
    return sorted(found.values(), key=lambda change: not (change.difference.removed or change.difference.moved))


def _name(lane: tuple[str, str]) -> str:
    return " ".join(filter(None, [user_of_group(lane[0]), lane[1]])) or "no company"


def _slots(schedules: Schedules, now: datetime, last: date) -> Slots:
    timing = schedules.timing
    tonight, until = timing.tonight(now), timing.end_of(last)
    ahead = schedules.nights_ahead(tonight, last, tonight)
    nights = [When(slot.date, None) for slot in ahead if not schedules.was_saved_late(slot.date)]
    one_offs = (cursor.next_at for cursor, _ in schedules.cursors if cursor.is_one_off)
    at_once = [When(timing.today(at), at) for at in one_offs if at and at <= now]
    timed = [When(slot.date, slot.due) for slot in islice(schedules.timed_ahead(now, until), MOST_LISTED + 1)]
    count = len(timed)
    if count > MOST_LISTED:
        count = count_slots([(rule, max(now, first - TICK)) for rule, first in schedules.timed_rules()], until)
    listed = sorted(at_once + timed[:MOST_LISTED] + nights, key=lambda slot: slot.date)
    return Slots(tuple(listed), len(at_once) + count + len(nights))


def _difference(before: Slots, after: Slots) -> SlotDifference:
    if before == after:
        return SlotDifference()
    if any(slots.total > len(slots.listed) for slots in (before, after)):
        return SlotDifference(totals=(before.total, after.total))
    both = set(before.listed) & set(after.listed)
    removed, added = ([slot for slot in slots.listed if slot not in both] for slots in (before, after))
    moved: list[tuple[When, When]] = []
    # First within each date, and then from one date to another.
    for day in [*sorted({slot.date for slot in removed}), None]:
        old, new = ([slot for slot in slots if day in (None, slot.date)] for slots in (removed, added))
        if len(old) == len(new):
            moved += zip(old, new, strict=True)
            removed, added = [slot for slot in removed if slot not in old], [slot for slot in added if slot not in new]
    return SlotDifference(tuple(added), tuple(removed), tuple(moved))
