"""Entries and user groups whose slots are the same, so that `due` is asked once for them all."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from functools import cached_property, lru_cache
from typing import Any
from uuid import UUID

from django.db.models import Case, Q, TextField, When
from django.db.models.functions import Cast

from execution.companies import companies_of
from execution.due import Schedules, schedules_of
from execution.models import Cursor
from execution.models.run import LEADING_BONUS
from execution.plan.lengths import DEFAULT
from execution.plan.marks import Party, Work
from execution.plan.scope import Scope
from execution.revisions import MOST_KEPT, definitions_of
from execution.timing import Timing

Position = tuple[Any, ...]
WITH_SLOTS = Q(next_at__isnull=False) | Q(next_date__isnull=False)
_revision = lru_cache(MOST_KEPT)(UUID)


@dataclass
class Cohort:
    """`schedules` are those of its first work. Works that are not shown are here too: they take their turn."""

    schedules: Schedules
    is_watched: bool
    works: list[Work] = field(default_factory=list)

    @cached_property
    def party(self) -> Party:
        return Party([work for work in self.works if work.companies])


def cohorts(
    timing: Timing, scope: Scope, lengths: dict[str, float], served: set[str], which: Q = WITH_SLOTS
) -> list[Cohort]:
    """`served` are the categories of the engines that are alive, and `which` chooses the cursors."""
    lanes = _lanes(which)
    definitions = definitions_of(_revision(revision) for _, _, revision in lanes)
    alike: dict[tuple[object, ...], list[Work]] = defaultdict(list)
    cursors: list[Cursor] = []
    for_whom: dict[tuple[str, ...], tuple[list[str], int]] = {}
    for (code, group, revision), positions in lanes.items():
        its = definitions[_revision(revision)]
        interval = None
        for position in positions:
            if '"every"' in position[0]:
                interval = timing.interval(its.category)
        is_watched = "" in served or its.category in served
        works = alike[is_watched, interval, its.valid_from, its.valid_to, its.on_missed, its.start_within, *positions]
        if not works:
            cursors += [_cursor(code, group, _revision(revision), position) for position in positions]
        if (whose := (its.category, group, str(its.companies))) not in for_whom:
            companies = companies_of(its, group, timing)
            for_whom[whose] = scope.shown(its.category, group, group.rpartition("/")[0], companies), len(companies)
        shown, runs = for_whom[whose]
        length, rank = lengths.get(code), its.sequence - LEADING_BONUS * its.leading
        works.append(Work(code, its.name, group, its.category, shown, length or DEFAULT, runs, rank, not length, its))
    found = zip(schedules_of(cursors, timing), alike.items(), strict=True)
    return [Cohort(schedules, bool(key[0]), works) for schedules, (key, works) in found]


def _lanes(which: Q) -> dict[tuple[str, str, str], tuple[Position, ...]]:
    """Positions are read as text. Comparing them needs no more, and only those of a cohort's first are parsed."""
    rows = (
        Cursor.objects.filter(which)
        .alias(text=Cast("rule", TextField()), saved=Case(When(text__contains='"once"', then="since")))
        .values_list(
            "id",
            "entry_code",
            "group",
            *(Cast(name, TextField()) for name in ("revision", "rule", "next_at", "saved", "next_date", "late_for")),
        )
    )
    lanes: dict[Any, tuple[Position, ...]] = defaultdict(tuple)
    for row in sorted(rows):
        lanes[row[1:4]] += (row[4:],)
    return lanes


def _cursor(code: str, group: str, revision: UUID, position: Position) -> Cursor:
    rule, next_at, since, next_date, late_for = position
    cursor = Cursor(entry_code=code, group=group, revision_id=revision, rule=json.loads(rule))
    # The connection's zone is UTC.
    cursor.next_at, cursor.since = (at and datetime.fromisoformat(at).replace(tzinfo=UTC) for at in (next_at, since))
    cursor.next_date, cursor.late_for = (day and date.fromisoformat(day) for day in (next_date, late_for))
    return cursor
