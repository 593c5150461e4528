"""What is due, and what becomes of slots that are late.

The sniffer, the night run and the forecast all ask here, so what is shown is what fires.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from itertools import groupby
from uuid import UUID

from calendars import rules
from calendars.documents.values import Definition
from execution.models import Cursor, State
from execution.models.causes import Cause, Code
from execution.models.cursor import Pruned
from execution.models.revisions import lane_definitions
from execution.policy.companies import companies_of_part
from execution.policy.timing import DAY, Timing

TICK = timedelta(microseconds=1)
# A slot is on time if an engine was watching when it came, and got to it this soon.
ON_TIME = timedelta(seconds=60)
MOST_MADE_UP = 1000


@dataclass(frozen=True)
class Slot:
    """With a `cause`, its run is made as ended, in that `state`.

    With `count`, it stands for that many timed slots from `due` to `last`.
    """

    date: date
    due: datetime | None = None
    state: State = State.WAITING
    cause: Cause | None = None
    count: int = 1
    last: datetime | None = None
    late: bool = False
    wake: datetime | None = None
    expires: datetime | None = None

    @property
    def key(self) -> str:
        return (self.due or self.date).isoformat()


@dataclass
class Schedules:
    """The cursors of one entry, or of one of its user groups. Their slots that land together fire once."""

    timing: Timing
    definition: Definition
    revision_id: UUID
    group: str
    cursors: list[tuple[Cursor, rules.Rule]] = field(default_factory=list)
    unreadable: list[tuple[Cursor, str]] = field(default_factory=list)
    # The company that its cursors are for, if it goes apart from the others.
    part: str = ""

    @property
    def companies(self) -> list[str]:
        return companies_of_part(self.definition, self.group, self.part, self.timing)

    def timed_due(self, now: datetime, watching_since: datetime) -> list[Slot]:
        """A verdict on every timed slot up to now."""
        on_time_from = max(watching_since - timedelta(seconds=1), now - ON_TIME)
        due = [
            (cursor, rule, cursor.next_at) for cursor, rule in self.cursors if cursor.next_at and cursor.next_at <= now
        ]
        spans = [(rule, first - TICK) for cursor, rule, first in due if not cursor.is_one_off]
        slots = {slot.due: slot for slot in self._recurring_due(spans, now, on_time_from)}
        for cursor, rule, at in due:
            stands_alone = cursor.is_one_off or _was_left_standing(rule, at)
            if stands_alone and (at not in slots or slots[at].state != State.WAITING):
                slots[at] = self._verdict(rule, at, max(at, cursor.since or at), now, on_time_from)
        return sorted(slots.values(), key=lambda slot: slot.due or now)

    def night_due(self, night: date, opened: datetime) -> list[Slot]:
        """A verdict on every night slot up to that night."""
        slots: dict[date, Slot] = {}
        owed: set[date] = set()
        one_offs: set[date] = set()
        for cursor, rule in self.cursors:
            for day in self._dates(cursor, rule, night, night):
                if cursor.is_one_off:
                    one_offs.add(day)
                elif day == cursor.late_for and day < night:
                    slots[day] = Slot(day, state=State.SKIPPED, cause=Cause(Code.SAVED_LATE))
                else:
                    owed.add(day)
        made_up = one_offs | set(sorted(owed)[-self._most_made_up :])
        for day in owed | one_offs:
            slots[day] = self._night_verdict(day, day in made_up, night, opened)
        return [slots[day] for day in sorted(slots)]

    def night_owed(self, night: date, begins: datetime) -> list[Slot]:
        """The slots that this night will run."""
        return [slot for slot in self.night_due(night, begins) if slot.state == State.WAITING]

    def timed_ahead(self, after: datetime, until: datetime) -> Iterator[Slot]:
        """The timed slots in a span that is still to come."""
        streams = [self._instants(rule, max(after, first - TICK), until) for rule, first in self.timed_rules()]
        streams += [
            iter([Slot(at.astimezone(rule.zone).date(), at)]) for rule, at in self.timed_rules() if after < at <= until
        ]
        merged = heapq.merge(*streams, key=lambda slot: slot.due or until)
        return (next(same) for _, same in groupby(merged, lambda slot: slot.due))

    def nights_ahead(self, first: date, last: date, tonight: date) -> list[Slot]:
        days = {day for cursor, rule in self.cursors for day in self._dates(cursor, rule, tonight, last, first)}
        return [Slot(day) for day in sorted(days) if day >= first]

    def was_saved_late(self, night: date) -> bool:
        """Whether that night's run had begun before any of its night schedules was saved, and so lacks its slot."""
        return all(cursor.late_for == night for cursor, rule in self.cursors if rule.at_night)

    def with_slot_on(self, day: date) -> list[tuple[Cursor, rules.Rule]]:
        """The schedules that had a night slot on a past date, whether or not it has been accounted for."""
        return [
            (cursor, rule)
            for cursor, rule in self.cursors
            if next(rule.dates(day, day), None) and (not cursor.is_one_off or cursor.next_date == day)
        ]

    def pass_instant(self, until: datetime) -> list[Cursor]:
        """Move the cursors past the timed slots up to then, in memory. Returns those that have moved."""
        due = [(cursor, rule) for cursor, rule in self.cursors if cursor.next_at and cursor.next_at <= until]
        for cursor, rule in due:
            cursor.accounted_at, cursor.used = until, cursor.is_one_off
            cursor.next_at = None if cursor.used else next(rule.instants(until), None)
        return [cursor for cursor, _ in due]

    def pass_date(self, day: date, *, only_its_own: bool = False) -> list[Cursor]:
        """The same for night slots. A night run for a past date moves only the cursors that stand at that date."""
        due = [
            (cursor, rule)
            for cursor, rule in (self.with_slot_on(day) if only_its_own else self.cursors)
            if cursor.next_date and (cursor.next_date == day or (cursor.next_date < day and not only_its_own))
        ]
        for cursor, rule in due:
            cursor.accounted_date, cursor.used = day, cursor.is_one_off
            cursor.next_date = None if cursor.used else next(rule.dates(day + DAY), None)
        return [cursor for cursor, _ in due]

    def timed_rules(self) -> list[tuple[rules.Rule, datetime]]:
        """Each timed rule that has slots to come, with the first of them."""
        return [(rule, cursor.next_at) for cursor, rule in self.cursors if cursor.next_at]

    @property
    def _most_made_up(self) -> int:
        return MOST_MADE_UP if self.definition.on_missed == "all" else 1

    @property
    def _not_made_up(self) -> Cause:
        return Cause(Code.NOT_MADE_UP, on_missed=self.definition.on_missed)

    @staticmethod
    def _instants(rule: rules.Rule, after: datetime, until: datetime) -> Iterator[Slot]:
        return (Slot(at.astimezone(rule.zone).date(), at) for at in rule.instants(after, until))

    @staticmethod
    def _dates(cursor: Cursor, rule: rules.Rule, tonight: date, last: date, first: date = date.min) -> Iterable[date]:
        if cursor.next_date is None or cursor.next_date > last:
            return ()
        if not cursor.is_one_off:
            # The cursor's own slot counts, even where the calendar has changed under it.
            return {cursor.next_date, *rule.dates(max(first, cursor.next_date), last)}
        # A one-off with no date of its own belongs to whichever night comes first.
        day = next(rule.dates(max(tonight, cursor.next_date)), cursor.next_date)
        return [day] if day <= last else []

    def _recurring_due(
        self, spans: list[tuple[rules.Rule, datetime]], now: datetime, on_time_from: datetime
    ) -> list[Slot]:
        rule_of = {at: rule for rule, after in spans for at in rule.latest(after, now, self._most_made_up + 1)}
        tail = sorted(rule_of)
        verdicts = [self._verdict(rule_of[at], at, at, now, on_time_from) for at in tail[-self._most_made_up :]]
        to_run = [slot for slot in verdicts if slot.state == State.WAITING]
        if len(to_run) == len(tail):
            return to_run
        last = tail[-len(to_run) - 1]
        first = next(heapq.merge(*(self._instants(*span, last) for span in spans), key=lambda slot: slot.due or last))
        count = count_slots(spans, last)
        reason = next((slot.cause for slot in reversed(verdicts) if slot.cause), self._not_made_up)
        return [replace(first, state=State.MISSED, cause=reason, count=count, last=last), *to_run]

    def _verdict(self, rule: rules.Rule, at: datetime, since: datetime, now: datetime, on_time_from: datetime) -> Slot:
        """`since` is when it could first have run, which for a one-off given a past time is when it was saved."""
        within, window = self.definition.start_within, self.timing.window
        expires = since + within if within else None
        slot = Slot(at.astimezone(rule.zone).date(), at, late=since < on_time_from, expires=expires)
        if slot.late and window and not rule.interval and window.is_open(since) and not window.is_open(now):
            slot = replace(slot, wake=window.opens(window.night_of(now)))
        if cause := self._too_late(slot, slot.wake or now):
            return replace(slot, state=State.MISSED, cause=cause, wake=None, expires=None)
        return slot

    def _night_verdict(self, day: date, made_up: bool, night: date, opened: datetime) -> Slot:
        within = self.definition.start_within
        since = opened if day == night else self.timing.night_begins(day)
        slot = Slot(day, late=day < night, expires=since + within if within else None)
        if cause := self._too_late(slot, opened) or (None if made_up else self._not_made_up):
            return Slot(day, state=State.MISSED, cause=cause)
        return slot

    def _too_late(self, slot: Slot, start: datetime) -> Cause | None:
        if slot.late and self.definition.on_missed == "skip":
            return self._not_made_up
        if slot.expires and slot.expires < start:
            return Cause(Code.TOO_LATE, limit=self.definition.start_within)
        return None


def schedules_of(cursors: Iterable[Cursor], timing: Timing) -> list[Schedules]:
    by_lane: dict[tuple[str, str, str], list[Cursor]] = defaultdict(list)
    for cursor in cursors:
        by_lane[cursor.entry_code, cursor.group, cursor.company].append(cursor)
    definitions = lane_definitions((lane[0].revision_id, lane[0].group_revision_id) for lane in by_lane.values())
    found = []
    for (_, group, part), lane in by_lane.items():
        revision = lane[0].revision_id
        schedules = Schedules(timing, definitions[revision, lane[0].group_revision_id], revision, group, part=part)
        for cursor in lane:
            try:
                schedules.cursors.append((cursor, timing.rule(cursor.rule, schedules.definition, part)))
            except rules.RuleError as error:
                schedules.unreadable.append((cursor, str(error)))
        found.append(schedules)
    return found


def _was_left_standing(rule: rules.Rule, at: datetime) -> bool:
    """A cursor's slot that its rule has no longer, since the calendar or the zone changed under it."""
    return not rule.interval and not rule.count(at - TICK, at)


def count_slots(spans: list[tuple[rules.Rule, datetime]], until: datetime) -> int:
    """How many distinct slots there are, without walking through those of the densest rule."""
    counted = sorted(((rule.count(after, until), rule, after) for rule, after in spans), key=lambda each: -each[0])
    (count, densest, its_start), *others = counted
    rest = {at for _, rule, after in others for at in rule.instants(after, until)}
    return count + sum(at <= its_start or not densest.count(at - TICK, at) for at in rest)


def past_night_slots(day: date) -> Callable[[str], Slot]:
    """For an entry's code, its night slot on a past date: to be run, or skipped where the log may have lost its run."""
    pruned = dict(Pruned.objects.filter(through__gte=day).values_list("entry_code", "through"))

    def slot(code: str) -> Slot:
        if code not in pruned:
            return Slot(day)
        return Slot(day, state=State.SKIPPED, cause=Cause(Code.PRUNED, through=pruned[code], code=code, date=day))

    return slot
