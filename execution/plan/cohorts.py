"""Entries and user groups whose slots are the same, so that `due` is asked once for them all."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django.db.models import Case, Q, TextField, When
from django.db.models.functions import Cast

from execution.companies import companies_of
from execution.due import Schedules, schedules_of
from execution.models import Cursor
from execution.models.run import LEADING_BONUS
from execution.plan.lengths import DEFAULT
from execution.plan.marks import Party, Work
from execution.plan.scope import Scope
from execution.revisions import definitions_of
from execution.timing import Timing

Position = tuple[Any, ...]


@dataclass
class Cohort:
    """`schedules` are those of its first work. Works that are not shown are here too: they take their turn."""

    schedules: Schedules
    is_watched: bool
    works: list[Work] = field(default_factory=list)

    @cached_property
    def party(self) -> Party:
        return Party([work for work in self.works if work.companies])


def cohorts(timing: Timing, scope: Scope, lengths: dict[str, float], served: set[str]) -> list[Cohort]:
    """`served` are the categories of the engines that are alive."""
    lanes = _lanes()
    definitions = definitions_of(revision for _, _, revision in lanes)
    alike: dict[tuple[object, ...], list[Work]] = defaultdict(list)
    cursors: list[Cursor] = []
    for (code, group, revision), positions in lanes.items():
        its = definitions[revision]
        interval = timing.interval(its.category) if any('"every"' in each[0] for each in positions) else None
        is_watched = "" in served or its.category in served
        works = alike[is_watched, interval, its.valid_from, its.valid_to, its.on_missed, its.start_within, *positions]
        if not works:
            cursors += [_cursor(code, group, revision, position) for position in positions]
        companies = companies_of(its, group, timing)
        shown = scope.shown(its.category, group, group.rpartition("/")[0], companies)
        length, rank = lengths.get(code), its.sequence - LEADING_BONUS * its.leading
        works.append(
            Work(code, its.name, group, its.category, shown, length or DEFAULT, len(companies), rank, not length, its)
        )
    found = zip(schedules_of(cursors, timing), alike.items(), strict=True)
    return [Cohort(schedules, bool(key[0]), works) for schedules, (key, works) in found]


def _lanes() -> dict[tuple[str, str, Any], list[Position]]:
    """The rule is read as text, and parsed only for a cohort's first."""
    rows = (
        Cursor.objects.filter(Q(next_at__isnull=False) | Q(next_date__isnull=False))
        .annotate(text=Cast("rule", TextField()), saved=Case(When(text__contains='"once"', then="since")))
        .order_by("id")
        .values_list("entry_code", "group", "revision", "text", "next_at", "next_date", "late_for", "saved")
    )
    lanes = defaultdict(list)
    for row in rows:
        lanes[row[:3]].append(row[3:])
    return lanes


def _cursor(code: str, group: str, revision: Any, position: Position) -> Cursor:
    values = dict(zip(("next_at", "next_date", "late_for", "since"), position[1:], strict=True))
    return Cursor(entry_code=code, group=group, revision_id=revision, rule=json.loads(position[0]), **values)
