"""A need with `for`: of the other entry's latest slot before this one, or of every slot that it had in a period.

Steps see the date and not the slot. So each lane and date is asked about once, by its last slot, and a later success
for that date makes a failure good. A period, and an entry's own latest slot, pass over what was skipped by hand.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, datetime

from calendars.documents.needs import LATEST, SPANS, Need
from calendars.documents.values import Definition
from execution.models import Run, State
from execution.models.causes import Cause, Code
from execution.models.run_queries import concerns
from execution.policy import order
from execution.policy.companies import companies_of
from execution.policy.due import TICK, Schedules
from execution.policy.facts import Facts
from execution.policy.making_good import undone_since
from execution.policy.needs.check import (
    NeedCheck,
    NeededSlot,
    deciding_run,
    first_end,
    skipped_with,
    undone_file,
    was_not_tried,
)
from execution.policy.needs.past_slots import has_slot, past_slots
from execution.policy.timing import DAY
from execution.policy.verdicts import End, Wait

# How many days back the latest slot is looked for, one after the other. The last takes in a 29 February.
REACHES = (1, 8, 62, 400, 1500)
# A company or user group that has had no slot for this long is passed over, where others have one.
REACH_FOR_ALL = 62
MOST_NAMED = 40
# A group and a company, and the same with a date.
Lanes = set[tuple[str, str]]
Key = tuple[str, str, date]


class OtherDates(NeedCheck):
    def __init__(self, run: Run, need: Need, facts: Facts) -> None:
        super().__init__(run, need, facts)
        origin, self.day = self.origin, run.date
        self.is_own, self.is_latest = self.code == run.entry_code, need.span == LATEST
        # A start for a past date stands where that date's night slot did.
        self.is_timed = bool(origin.due and (origin.slot or self.timing.today(origin.due) == self.day))
        at_night = min(origin.created, self.timing.night_begins(self.day))
        self.at = origin.due if origin.due and self.is_timed else at_night

    def verdict(self) -> End | Wait | None:
        if (needed := self.needed) is None:
            return End(State.BLOCKED, Cause(Code.NEED_DELETED, code=self.code))
        if not needed.enabled:
            return End(State.BLOCKED, Cause(Code.NEED_DISABLED, other=needed))
        if not self._companies(needed):
            return End(State.BLOCKED, Cause(Code.NEED_NOT_FOR_COMPANY, other=needed, company=self.run.company))
        if not (slots := self.slots()):
            return None if self.is_own else End(State.BLOCKED, self._no_slot(needed, self.run.company))
        if company := self._company_without_a_slot(needed, slots):
            return End(State.BLOCKED, self._no_slot(needed, company))
        if self.is_latest and (skipped := next((slot.run for slot in slots if slot.is_skipped), None)):
            return skipped_with(skipped)
        if lacking := [slot for slot in slots if slot.is_lacking and not self._is_assumed(slot)]:
            return End(State.BLOCKED, self._lacking(needed, lacking))
        unended = (slot for slot in slots if slot.is_to_come or (slot.run and not slot.run.ended))
        verdicts = list(filter(None, map(self._for_open, unended)))
        return first_end(verdicts) or (verdicts[0] if verdicts else None)

    def slots(self) -> list[NeededSlot]:
        """By date."""
        if (needed := self.facts.with_groups(self.code)) is None:
            return []
        groups = [key for key in needed.lanes() if not key or needed.is_enabled(key)]
        groups = [self.run.group] if self.is_own else groups
        lanes = {(group, company) for group in groups for company in self._companies(needed, group)}
        if self.is_latest:
            return self._latest(needed, lanes)
        first, last = self.need.period(self.day)
        return self._between(first, last, needed, lanes) or self._starts(first, last, lanes)

    def _for_open(self, slot: NeededSlot) -> End | Wait | None:
        if slot.run:
            return self.for_unended([slot.run], slot.date)
        return self.for_slot_to_come(slot.date, slot.company, slot.due)

    def _companies(self, needed: Definition, group: str = "") -> list[str]:
        its = companies_of(needed, group, self.timing)
        return [company for company in its if concerns(self.run.company, company)]

    def _latest(self, needed: Definition, lanes: Lanes) -> list[NeededSlot]:
        slots: list[NeededSlot] = []
        for reach in REACHES:
            slots = self._between(self.day - reach * DAY, self.day, needed, lanes)
            slots = [slot for slot in slots if not (self.is_own and slot.is_skipped)]
            if slots and (reach >= REACH_FOR_ALL or len({(slot.group, slot.company) for slot in slots}) >= len(lanes)):
                break
        if not (slots or self.is_own):
            slots = self._starts(self.day - REACHES[-1] * DAY, self.day, lanes)

        def lane(slot: NeededSlot) -> tuple[str, str]:
            return (slot.group, slot.company) if (slot.group, slot.company) in lanes else (slot.group, "")

        latest = {lane(slot): slot.date for slot in slots}
        return [slot for slot in slots if slot.date == latest[lane(slot)]]

    def _between(self, first: date, last: date, needed: Definition, lanes: Lanes) -> list[NeededSlot]:
        # Cursors first: a slot's run is stored in the commit that moves its cursor, so one of the two is seen.
        coming = [slot for each in self.facts.schedules_of(self.code) for slot in self._to_come(each, first, last)]
        stored = self._stored(first, last, lanes)
        found = {key: slot for key, runs in stored.items() if (slot := self._by_its_runs(key, runs))}
        for slot in coming:
            key = slot.group, slot.company, slot.date
            # A night run for a past date makes runs that their cursor has yet to pass.
            has_run = any(other.slot and other.due == slot.due for other in stored.get(key, ()))
            if key[:2] in lanes and not has_run and self._is_before(slot.date, slot.due, needed):
                found[key] = slot
        known = {*found, *(key for key, runs in stored.items() if any(other.slot for other in runs))}
        for slot in self._without_a_run(first, last, needed, lanes, known):
            key = slot.group, slot.company, slot.date
            slot.run = deciding_run([other for other in stored.get(key, ()) if other.is_good or not other.ended])
            found.setdefault(key, slot)
        return sorted(found.values(), key=lambda slot: (slot.date, slot.group, slot.company))

    def _stored(self, first: date, last: date, lanes: Lanes) -> dict[Key, list[Run]]:
        """A run from before the entry had companies counts for each. One of a company that it has lost does not."""
        found = defaultdict(list)
        for other in self.facts.runs_of(self.code, first, last, self.run.company):
            if other.pk == self.run.pk or self.is_other_work(other):
                continue
            if (other.group, other.company) in lanes or (other.group, "") in lanes:
                found[other.group, other.company, other.date].append(other)
            elif not other.company:
                for group, company in (lane for lane in lanes if lane[0] == other.group):
                    found[group, company, other.date].append(other)
        return found

    def _by_its_runs(self, key: Key, runs: list[Run]) -> NeededSlot | None:
        tries = defaultdict(list)
        for other in runs:
            if other.slot:
                tries[other.slot].append(other)
        before = [its for its in tries.values() if self._is_before(key[2], its[0].due, its[0])]
        if not (before := [its for its in before if not was_not_tried(its)] or before):
            return None
        meant = max(before, key=lambda its: (its[0].due or its[0].created, its[0].pk))
        first = meant[0]
        since = undone_since(first, self.timing)
        later = [other for other in runs if other.pk > first.pk or (other.ended and other.ended > since)]
        # An earlier slot that was merely late to end has not done this one's work.
        later = [other for other in later if not (other.slot and other.due and first.due and other.due < first.due)]
        # Its own later runs wait for this one.
        good_or_open = [other for other in later if other.is_good or not (other.ended or self._is_behind(other))]
        return NeededSlot(self.need, *key, first.due, deciding_run([*good_or_open, *meant]))

    def _is_behind(self, other: Run) -> bool:
        return self.is_own and other.date == self.day and bool(self.run.pk) and other.pk > self.run.pk

    def _to_come(self, schedules: Schedules, first: date, last: date) -> Iterator[NeededSlot]:
        timing, slots = self.timing, []
        if not self.has_been_taken(schedules.definition.category):
            slots += schedules.nights_ahead(first, last, timing.tonight(self.facts.now))
        after, until = timing.end_of(first - DAY), timing.end_of(last)
        while (slot := next(schedules.timed_ahead(after, until), None)) and slot.due:
            slots.append(slot)
            after = timing.end_of(timing.today(slot.due))
        for company in schedules.companies if slots else ():
            for each in slots:
                yield NeededSlot(self.need, schedules.group, company, each.date, each.due, is_to_come=True)

    def _without_a_run(
        self, first: date, last: date, needed: Definition, lanes: Lanes, known: set[Key]
    ) -> Iterator[NeededSlot]:
        """The slots of a time in which the entry was disabled, those missed as one, and those that were pruned."""
        days: dict[str, set[date]] = defaultdict(set)
        for _, company, day in known:
            days[company if ("", company) in lanes else ""].add(day)
        owed = [
            (company, slot)
            for group, company in sorted(lanes)
            if not group and len(days[company]) <= (last - first).days
            for slot in past_slots(self.code, company, first, last, days[company], self.facts)
            if self._is_before(slot.date, slot.due, needed) and not (self.is_own and slot.date == self.day)
        ]
        every = self.facts.runs_of(self.code, first, last) if owed else []
        # Where a slot has its runs, they say which companies there were.
        taken = {other.date for other in every if other.slot and other.is_scheduled}
        missed = [(other.due, other.created) for other in every if other.due and other.slots > 1]
        for company, (day, due, was_enabled) in owed:
            if day not in taken:
                is_missed = due and any(since <= due <= until for since, until in missed)
                yield NeededSlot(self.need, "", company, day, due, may_have_run=was_enabled and not is_missed)

    def _starts(self, first: date, last: date, lanes: Lanes) -> list[NeededSlot]:
        """Where it had no slot, the dates for which it was started or called stand in."""
        found = []
        for key, runs in sorted(self._stored(first, last, lanes).items(), key=lambda item: item[0][2]):
            if tried := [other for other in runs if not other.slot and not was_not_tried([other])]:
                found.append(NeededSlot(self.need, *key, tried[-1].due, undone_file(tried) or tried[-1]))
        return found

    def _is_before(self, day: date, due: datetime | None, other: Run | Definition) -> bool:
        """Whether that slot has come by this run's own. The latest of a night is one that runs earlier in it."""
        # A repair or a start does the work of its whole date, so of its own slots it asks only about earlier dates.
        if day != self.day or (self.is_own and not (self.is_timed and self.run.is_scheduled)):
            return day < self.day
        if due:
            return due <= self.at - TICK * self.is_latest
        if self.is_timed and (self.is_latest or not self._is_of_its_night):
            return isinstance(other, Run) and other.created <= self.at
        rank = other.rank if isinstance(other, Run) else order.rank_of(other)
        return not self.is_latest or rank < self.origin.rank

    @property
    def _is_of_its_night(self) -> bool:
        return (
            order.is_in_window(self.origin, self.timing) and order.date_in_night(self.origin, self.timing) == self.day
        )

    def _is_assumed(self, slot: NeededSlot) -> bool:
        return not slot.run and self.facts.is_assumed_done(slot.date)

    def _company_without_a_slot(self, needed: Definition, slots: list[NeededSlot]) -> str:
        """One whose own holidays have put its slot outside the period. To skip a day off is no fault."""
        if self.is_latest or needed.report or not self.timing.companies_apart:
            return ""
        (first, last), with_slots = self.need.period(self.day), {slot.company for slot in slots}
        for company in (company for company in self._companies(needed) if company not in with_slots):
            if not any(has_slot(needed, company, first, last, self.timing, skipped=each) for each in (False, True)):
                return company
        return ""

    def _no_slot(self, needed: Definition, company: str) -> Cause:
        first, last = (None, None) if self.is_latest else self.need.period(self.day)
        company = company if company in self._companies(needed) else ""
        span = {"span": SPANS[self.need.span], "first": first if first != last else None, "last": last}
        return Cause(Code.NEED_NO_SLOT, other=needed, company=company, **span)

    def _lacking(self, needed: Definition, lacking: list[NeededSlot]) -> Cause:
        ranges = date_ranges(lacking)
        left_out = {slot.date for slot in lacking if ranges[MOST_NAMED:] and str(slot.date) >= ranges[MOST_NAMED][0]}
        bad = [slot.run for slot in lacking if slot.run]
        return Cause(
            Code.NEED_LACKING,
            needed=needed,
            span=SPANS[self.need.span],
            lacking=ranges[:MOST_NAMED],
            more=len(left_out) or None,
            other=bad[0] if bad else None,
            forecast=any(run._state.adding for run in bad) or None,
        )


def date_ranges(slots: Iterable[NeededSlot]) -> list[tuple[str, str, list[str]]]:
    """For a cause: each date with its companies. Three or more alike in a row are one range."""
    by_date: dict[date, set[str]] = defaultdict(set)
    for slot in slots:
        by_date[slot.date] |= {slot.company} - {""}
    rows: list[list[date]] = []
    for day in sorted(by_date):
        if rows and rows[-1][-1] == day - DAY and by_date[rows[-1][-1]] == by_date[day]:
            rows[-1].append(day)
        else:
            rows.append([day])
    ends = [pair for row in rows for pair in ([(row[0], row[-1])] if len(row) > 2 else zip(row, row, strict=True))]
    return [(first.isoformat(), last.isoformat(), sorted(by_date[first])) for first, last in ends]
