"""A need for the run's own date.

Of the other entry's slots and starts on that date it means the latest that is due
by the run's own time, or else the first. A later success makes good that one's failure.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial

from calendars.documents.needs import Need
from execution.models import Run, State
from execution.models.causes import Cause, Code
from execution.models.run_queries import concerns
from execution.policy import order
from execution.policy.companies import companies_of
from execution.policy.due import TICK, Schedules
from execution.policy.facts import Facts
from execution.policy.making_good import makes_good
from execution.policy.needs.check import (
    NeedCheck,
    NeededSlot,
    deciding_run,
    first_end,
    skipped_with,
    undone_file,
    was_not_tried,
)
from execution.policy.needs.past_slots import has_slot
from execution.policy.sentences import ended_as
from execution.policy.timing import DAY
from execution.policy.verdicts import End, Wait


@dataclass
class Occurrence:
    """One slot or start of the needed entry, with its run and that run's repairs. With none, it is still to come."""

    at: datetime
    at_night: bool
    runs: list[Run] = field(default_factory=list)


class SameDate(NeedCheck):
    def __init__(self, run: Run, need: Need, facts: Facts) -> None:
        super().__init__(run, need, facts)
        origin = _slot_behind(self.origin, facts)
        self.is_in_window = order.is_in_window(origin, self.timing)
        self.day = order.date_in_night(origin, self.timing)
        self.at = run.due or run.created

    def verdict(self) -> End | Wait | None:
        lanes = self._lanes()
        verdicts = [verdict for (_, company), its in lanes.items() if (verdict := self._of_lane(company, its))]
        if end := first_end(verdicts):
            return end
        if lacking := self._lacking({company for group, company in lanes if not group}, has_any=bool(lanes)):
            return self._for_a_file(lacking) or End(State.BLOCKED, lacking)
        return verdicts[0] if verdicts else None

    def slots(self) -> list[NeededSlot]:
        found = []
        for (group, company), occurrences in (lanes := self._lanes()).items():
            meant, runs = self._meant(occurrences)
            run, due = deciding_run(runs), None if meant.at_night else meant.at
            day = run.date if run else self.timing.today(due) if due else self.day
            found.append(NeededSlot(self.need, group, company, day, due, run, is_to_come=not run))
        if lacking := self._lacking({company for group, company in lanes if not group}, has_any=bool(lanes)):
            may_come = bool(self._for_a_file(lacking))
            its = companies_of(needed, "", self.timing) if (needed := self.needed) else [""]
            own = [each for each in its if concerns(self.run.company, each)] or [self.run.company]
            found += [
                NeededSlot(self.need, "", company, self.day, is_to_come=may_come)
                for company in own
                if ("", company) not in lanes
            ]
        return found

    def _for_a_file(self, lacking: Cause) -> Wait | None:
        """One may still arrive, until the date or its night is over."""
        needed, now = self.needed, self.facts.now
        if lacking.code != Code.NEED_NOT_DUE or not (needed and needed.arrivals and needed.is_valid_on(self.day)):
            return None
        if self.day < min(self.timing.today(now), self.timing.tonight(now)):
            return None
        wait = self.wait(None, self.day)
        return replace(wait, cause=wait.cause.with_details(file=True))

    def _lanes(self) -> dict[tuple[str, str], list[Occurrence]]:
        # Cursors first: a slot's run is stored in the commit that moves its cursor, so one of the two is seen.
        coming = [(each, list(self._to_come(each))) for each in self.facts.schedules_of(self.code)]
        found: dict[tuple[str, str], dict[object, Occurrence]] = defaultdict(dict)
        for other in self.facts.runs_of(self.code, self.day, self.day + DAY * self.is_in_window, self.run.company):
            if self._is_of_its_date(other) and not self.is_other_work(other):
                new = Occurrence(other.due or self._night_moment(other.created), other.due is None)
                found[other.group, other.company].setdefault(other.due, new).runs.append(other)
        for other in [] if found else self._late_files():
            found[other.group, other.company].setdefault(other.due, Occurrence(other.created, False)).runs.append(other)
        for schedules, occurrences in coming:
            for company in schedules.companies if occurrences else ():
                if concerns(self.run.company, company):
                    for each in occurrences:
                        found[schedules.group, company].setdefault(None if each.at_night else each.at, each)
        return {lane: sorted(its.values(), key=lambda each: (each.at, each.at_night)) for lane, its in found.items()}

    def _late_files(self) -> list[Run]:
        """For a repair, the next date's files stand in where none came on its own."""
        if not (self.origin.repair_of_id and (needed := self.needed) and needed.arrivals):
            return []
        later = self.facts.runs_of(self.code, self.day + DAY, self.timing.today(self.facts.now), self.run.company)
        files = [other for other in later if other.arrival_id]
        first = min((other.date for other in files), default=None)
        return [other for other in files if other.date == first]

    def _is_of_its_date(self, other: Run) -> bool:
        window = self.timing.window
        if not (self.is_in_window and window and other.due and window.is_open(other.due)):
            return other.date == self.day
        return window.night_of(other.due) == self.day or (not other.slot and other.date == self.day)

    def _night_moment(self, taken: datetime) -> datetime:
        """Where the other's night slot stands among its timed ones. For a run of the same night it is the one meant."""
        return self.at if self.night or self.is_in_window else taken

    def _to_come(self, schedules: Schedules) -> Iterator[Occurrence]:
        timing, has_been_taken = self.timing, self.has_been_taken(schedules.definition.category)
        if not has_been_taken and schedules.nights_ahead(self.day, self.day, timing.tonight(self.facts.now)):
            # However overdue it is, it will be taken after this run's own time.
            yield Occurrence(self._night_moment(max(timing.night_begins(self.day), self.at + TICK)), True)
        after, until = timing.end_of(self.day - DAY), timing.end_of(self.day)
        if self.is_in_window and timing.window:
            after, until = (
                max(after, timing.window.closes(self.day - DAY) - TICK),
                max(until, timing.window.closes(self.day) - TICK),
            )
        ahead = schedules.timed_ahead(after, until)
        if (slot := next(ahead, None)) and slot.due:
            yield Occurrence(slot.due, False)

    def _meant(self, occurrences: list[Occurrence]) -> tuple[Occurrence, list[Run]]:
        """With its own runs, and the later ones that could make it good."""
        if file := undone_file(other for each in occurrences for other in each.runs):
            return Occurrence(file.due or file.created, False, [file]), [file]
        occurrences = [each for each in occurrences if not was_not_tried(each.runs)] or occurrences[-1:]
        meant = max((index for index, each in enumerate(occurrences) if each.at <= self.at), default=0)
        runs = [other for each in occurrences[meant:] for other in each.runs]
        if occurrences[meant].at_night and occurrences[meant].runs and (failed := runs[0].ended):
            # The night slot is sorted as if it were due now, but what came after its end is later all the same.
            earlier = (other for each in occurrences[:meant] for other in each.runs)
            runs += [other for other in earlier if other.created >= failed or self._has_made_good(other, runs[0])]
        return occurrences[meant], runs

    def _has_made_good(self, other: Run, bad: Run) -> bool:
        """No repair runs such a slot again, so nothing may wait for one."""
        return bool(self.origin.repair or bad.state == State.MISSED) and makes_good(other, bad, self.timing)

    def _of_lane(self, company: str, occurrences: list[Occurrence]) -> End | Wait | None:
        meant, runs = self._meant(occurrences)
        if any(other.is_good for other in runs):
            return None
        if unended := [other for other in runs if not other.ended]:
            return self.for_unended(unended, self.day)
        if not meant.runs:
            return self.for_slot_to_come(self.day, company, None if meant.at_night else meant.at)
        if (bad := meant.runs[-1]).is_skipped_by_hand:
            return skipped_with(bad)
        if (needed := self.needed) and not needed.enabled:
            return End(State.BLOCKED, Cause(Code.NEED_DISABLED, other=needed, date=self.day))
        return End(State.BLOCKED, Cause(Code.NEED_FAILED, other=bad, date=self.day, **ended_as(bad)))

    def _has_day_off(self, company: str) -> bool:
        """Its own holiday leaves it nothing to do, while the other companies work."""
        needed = self.needed
        if not (needed and self.timing.companies_apart):
            return False
        own = partial(has_slot, needed, company, self.day, self.day, self.timing)
        return own(skipped=True) and not own(skipped=False)

    def _lacking(self, companies: set[str], *, has_any: bool) -> Cause | None:
        """A run for no company needs the other entry for all of its companies."""
        own = self.run.company
        if has_any and (own or not companies - {""}):
            return None
        if (needed := self.needed) is None:
            return None if has_any else Cause(Code.NEED_DELETED, code=self.code)
        its = companies_of(needed, "", self.timing)
        absent = (company for company in its if company not in {"", *companies} and not self._has_day_off(company))
        if has_any and not (own := next(absent, "")):
            return None
        if not needed.enabled:
            return Cause(Code.NEED_DISABLED, other=needed, date=self.day)
        if own and not {"", own} & set(its):
            return Cause(Code.NEED_NOT_FOR_COMPANY, other=needed, company=own)
        file = bool(needed.arrivals) or None
        return Cause(Code.NEED_NOT_DUE, other=needed, date=self.day, company=own if own in its else "", file=file)


def _slot_behind(run: Run, facts: Facts) -> Run:
    """A start by hand does again what that date's last timed slot did, and so belongs to the same night."""
    if run.slot or run.arrival_id or not (run.due and run.entry_code and facts.timing.window):
        return run
    its = facts.runs_of(run.entry_code, run.date, run.date, run.company)
    slots = {other.due: other for other in its if other.lane == run.lane and other.slot and other.due}
    return slots[latest] if (latest := max((due for due in slots if due <= run.due), default=None)) else run
