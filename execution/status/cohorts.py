"""Entries and user groups whose slots are the same, so that `due` is asked once for them all."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Case, Q, TextField, When
from django.db.models.functions import Cast

from calendars.documents.values import Definition
from execution.models import Cursor, Run
from execution.models.revisions import MOST_KEPT, LaneRevisions, lane_definitions
from execution.models.run_states import SCHEDULED
from execution.policy.companies import companies_of_part
from execution.policy.due import Schedules, schedules_of
from execution.policy.timing import Timing

# A lane, and the key of one of its slots.
SlotKey = tuple[str, str, str, str]
Position = tuple[Any, ...]
# More slots than this in one day are shown as one.
DENSE = 12
AHEAD = Q(next_at__isnull=False) | Q(next_date__isnull=False)


class Member(NamedTuple):
    """An entry, or one of its user groups. `number` orders members as their cursors were made."""

    number: int
    definition: Definition
    revision: UUID
    group: str
    part: str

    def companies(self, timing: Timing) -> list[str]:
        return companies_of_part(self.definition, self.group, self.part, timing)


@dataclass(frozen=True)
class Cohort:
    """`schedules` are those of its first member."""

    schedules: Schedules
    is_watched: bool
    members: list[Member]

    @property
    def category(self) -> str:
        """Of its first member."""
        return self.schedules.definition.category

    def schedules_of(self, member: Member) -> Schedules:
        """They share the cohort's cursors."""
        own = self.schedules
        return Schedules(
            own.timing, member.definition, member.revision, member.group, own.cursors, own.unreadable, member.part
        )


def cohorts(timing: Timing, served: set[str], which: Q | list[Cursor] = AHEAD) -> list[Cohort]:
    """`served` are the categories of the engines that are alive. `which` chooses stored cursors, or lists any."""
    lanes = _lanes(_stored_rows(which) if isinstance(which, Q) else map(_row, which))
    definitions = lane_definitions(_revisions(lane[2], lane[3]) for lane in lanes)
    alike: dict[tuple[object, ...], list[Member]] = defaultdict(list)
    cursors: list[Cursor] = []
    for number, ((code, group, text, group_text, part), positions) in enumerate(lanes.items()):
        its = definitions[revisions := _revisions(text, group_text)]
        interval = timing.interval(its.category) if '"every"' in "".join([each[0] for each in positions]) else None
        is_watched = "" in served or its.category in served
        holidays = part and timing.setting.companies.get(part)
        # Whether a night slot is too late depends on when its category's night run begins.
        latest_start = its.start_within and (its.start_within, its.category)
        terms = (interval, holidays, its.valid_from, its.valid_to, its.on_missed, latest_start)
        members = alike[is_watched, *terms, *positions]
        if not members:
            cursors += [_cursor(code, group, part, revisions, position) for position in positions]
        members.append(Member(number, its, revisions[0], group, part))
    found = zip(schedules_of(cursors, timing), alike.items(), strict=True)
    return [Cohort(schedules, bool(key[0]), members) for schedules, (key, members) in found]


@lru_cache(MOST_KEPT)
def _revisions(entry: str, group: str | None) -> LaneRevisions:
    return UUID(entry), UUID(group) if group else None


def _stored_rows(which: Q) -> list[tuple[Any, ...]]:
    """Positions are read as text. Comparing them needs no more, and only those of a cohort's first are parsed."""
    as_text = ("revision", "group_revision", "company", "rule", "next_at", "saved", "next_date", "late_for")
    rows = (
        Cursor.objects.filter(which)
        .alias(text=Cast("rule", TextField()), saved=Case(When(text__contains='"once"', then="since")))
        .values_list("id", "entry_code", "group", *(Cast(name, TextField()) for name in as_text))
    )
    return sorted(rows)


def _row(cursor: Cursor) -> tuple[Any, ...]:
    """As `_stored_rows` would read it."""
    instants = cursor.next_at, cursor.since if cursor.is_one_off else None
    position = (*(at and at.astimezone(UTC) for at in instants), cursor.next_date, cursor.late_for)
    lane = cursor.entry_code, cursor.group, str(cursor.revision_id), _text(cursor.group_revision_id), cursor.company
    return cursor.pk, *lane, json.dumps(cursor.rule), *map(_text, position)


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def _lanes(rows: Iterable[tuple[Any, ...]]) -> dict[tuple[str, str, str, str | None, str], tuple[Position, ...]]:
    lanes: dict[Any, tuple[Position, ...]] = defaultdict(tuple)
    for row in rows:
        lanes[row[1:6]] += (row[6:],)
    return lanes


def _cursor(code: str, group: str, part: str, revisions: LaneRevisions, position: Position) -> Cursor:
    rule, next_at, since, next_date, late_for = position
    cursor = Cursor(entry_code=code, group=group, company=part, rule=json.loads(rule))
    cursor.revision_id, cursor.group_revision_id = revisions
    # The connection's zone is UTC.
    cursor.next_at, cursor.since = (at and datetime.fromisoformat(at).replace(tzinfo=UTC) for at in (next_at, since))
    cursor.next_date, cursor.late_for = (day and date.fromisoformat(day) for day in (next_date, late_for))
    return cursor


def slots_a_day(schedules: Schedules, now: datetime) -> float:
    """On average in the next week, by the rules that can have many."""
    may_be = [rule for rule, _ in schedules.timed_rules() if rule.kind in ("every", "hourly", "cron", "rrule")]
    return sum(rule.count(now, now + timedelta(days=7)) for rule in may_be) / 7


def slots_with_runs(tonight: date) -> set[SlotKey]:
    """Night slots that have their run before their cursor has passed them, as after a night run for a past date."""
    behind = Cursor.objects.filter(Q(next_date__lt=tonight) | Q(next_date=tonight, late_for=tonight))
    if (oldest := behind.order_by("next_date").values_list("next_date", flat=True).first()) is None:
        return set()
    runs = Run.objects.filter(Q(night__past=True) | ~Q(trigger__in=SCHEDULED) & ~Q(slot=""), date__gte=oldest)
    return set(runs.values_list("entry_code", "group", "company", "slot"))
