"""The pending report: what is still to run by the end of a day, in the order of execution."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import islice
from zoneinfo import ZoneInfo

from calendars.documents.faults import Refused
from calendars.documents.values import Definition
from calendars.rights import EVERY_COMPANY, CompanyScope
from execution.models import Run, State
from execution.models.lanes import user_of_group
from execution.policy import order
from execution.policy.due import ON_TIME, TICK, Schedules, Slot, count_slots
from execution.status.cohorts import DENSE, Cohort
from execution.status.deadlines.check import DeadlineCheck
from execution.status.deadlines.deadline import Deadline
from execution.status.deadlines.words import DeadlineWords
from execution.status.forecast import Forecast, Prediction
from execution.status.forecast.forecast import MOST_RUNS

MOST_ITEMS = 500_000


@dataclass(slots=True)
class PendingItem:
    """A slot that will have a run, or with `run` one that is waiting. `count` slots up to `last` may stand as one."""

    definition: Definition
    entry: str
    group: str
    company: str
    date: date
    due: datetime | None
    count: int = 1
    last: datetime | None = None
    run: Run | None = None
    forecast: Prediction | None = None
    deadline: Deadline | None = None
    # Why its deadline is threatened or missed.
    lateness: str = ""

    @property
    def user(self) -> str:
        return self.run.user_name if self.run else user_of_group(self.group)

    def as_json(self, zone: ZoneInfo) -> dict[str, object]:
        return {
            "entry": self.entry or None,
            "name": self.definition.name,
            "user": self.user or None,
            "company": self.company or None,
            "date": self.date.isoformat(),
            "due": self.due and self.due.astimezone(zone).isoformat(),
            "forecast": self.forecast and self.forecast.as_json(zone),
            "deadline": self.deadline and self.deadline.as_json(zone),
        }


class Pending:
    """`items` are listed without playing anything. `foreseen` plays the forecast as far as some of them need."""

    def __init__(
        self,
        until: date | None = None,
        *,
        user: str = "",
        folded: bool = False,
        most_played: int = MOST_RUNS,
        companies: CompanyScope = EVERY_COMPANY,
    ) -> None:
        """`folded` gives one item for a schedule's timed slots where they are many, as a reader wants them."""
        self.forecast = forecast = Forecast(most_runs=most_played)
        self.timing, self.now, self.folded = forecast.timing, forecast.began, folded
        self.companies = companies
        self.until = until or self.timing.today(self.now)
        self.tonight, self.end = self.timing.tonight(self.now), self.timing.end_of(self.until)
        self._nights: dict[date, datetime] = {}
        coming = (item for cohort in forecast.cohorts for item in self._items(cohort, user))
        items = [*(item for item in self._waiting() if not user or item.user == user), *islice(coming, MOST_ITEMS + 1)]
        if len(items) > MOST_ITEMS:
            raise Refused(f"More than {MOST_ITEMS:,} runs are pending by {self.until}. Choose an earlier date.")
        self.items = sorted(items, key=self._place)

    def foreseen(self, items: Sequence[PendingItem]) -> list[PendingItem]:
        """These items with their forecast and deadline, in the order in which they will begin."""
        for item in items:
            lane = (item.entry, item.group, item.company)
            if item.run:
                item.forecast = self.forecast.of_run(item.run)
            else:
                item.forecast = self.forecast.of_slot(lane, item.definition.category, item.date, item.due)
        self._add_deadlines(items)
        places = [index for index, item in enumerate(items) if item.forecast and item.forecast.start]
        ordered = list(items)
        for index, item in zip(places, sorted((items[index] for index in places), key=_start), strict=True):
            ordered[index] = item
        return ordered

    def _add_deadlines(self, items: Sequence[PendingItem]) -> None:
        check = DeadlineCheck.by(self.forecast)
        words = DeadlineWords(self.timing.zone, self.now, companies=self.companies)
        for item in items:
            if item.run:
                item.deadline = check.of_run(item.run)
            else:
                item.deadline = check.of_slot(item.definition, item.group, item.company, item.date, item.due)
            if item.deadline and item.deadline.is_late:
                item.lateness = words.sentence(item.deadline)

    def _waiting(self) -> Iterator[PendingItem]:
        for run in self.forecast.stored_open:
            if run.company not in self.companies:
                continue
            is_due = run.held_for or not run.wake or run.wake <= self.end
            if run.state == State.WAITING and is_due and (run.ready or run.waits_by_itself or run.awaits_catch_up):
                # The forecast changes the runs that it plays.
                yield PendingItem(
                    run.definition, run.entry_code, run.group, run.company, run.date, run.due, run=copy.copy(run)
                )

    def _items(self, cohort: Cohort, user: str) -> Iterator[PendingItem]:
        members = [member for member in cohort.members if not user or user_of_group(member.group) == user]
        coming = self._slots(cohort.schedules, is_watched=cohort.is_watched) if members else ()
        if not (slots := list(islice(coming, MOST_ITEMS + 1))):
            return
        lanes = [
            (each.definition, each.group, company)
            for each in members
            for company in self.companies.among(each.companies(self.timing))
        ]
        taken = self.forecast.ahead_of_cursors
        for slot in slots:
            for definition, group, company in lanes:
                if slot.due or not taken or (definition.code, group, company, slot.key) not in taken:
                    yield PendingItem(
                        definition, definition.code, group, company, slot.date, slot.due, slot.count, slot.last
                    )

    def _place(self, item: PendingItem) -> tuple[datetime, int, datetime, date, str, str, str]:
        """Overdue slots stand at now, and a night's slots at its beginning: both in the order of their turns."""
        turn = item.run.turn if item.run else order.rank_of(item.definition)
        if item.due:
            at = max(item.run.wake if item.run and item.run.wake and not item.run.held_for else item.due, self.now)
        elif item.run:
            at = self.now
        else:
            at, turn = self._night_begins(max(item.date, self.tonight)), order.turn_for(turn, item.date, self.tonight)
        return at, turn, item.due or at, item.date, item.entry, item.group, item.company

    def _night_begins(self, day: date) -> datetime:
        if day not in self._nights:
            self._nights[day] = max(self.timing.night_begins(day), self.now).astimezone(UTC)
        return self._nights[day]

    def _slots(self, schedules: Schedules, *, is_watched: bool) -> Iterator[Slot]:
        if any(cursor.next_date for cursor, _ in schedules.cursors):
            owed = self.forecast.estimates.owed(schedules, self.tonight, self.now)
            yield from (slot for slot in owed if slot.date <= self.until)
            if self.until > self.tonight:
                ahead = schedules.nights_ahead(self.tonight, self.until, self.tonight)
                yield from (slot for slot in ahead if slot.date > self.tonight)
        if schedules.timed_rules():
            overdue = schedules.timed_due(self.now, self.now - ON_TIME if is_watched else self.now)
            yield from (
                slot
                for slot in overdue
                if slot.state == State.WAITING and (slot.wake or slot.due or self.now) <= self.end
            )
            yield from self._timed_ahead(schedules)

    def _timed_ahead(self, schedules: Schedules) -> Iterator[Slot]:
        ahead = schedules.timed_ahead(self.now, self.end)
        if not self.folded:
            return ahead
        first = list(islice(ahead, DENSE + 1))
        if len(first) <= DENSE:
            return iter(first)
        spans = [(rule, max(self.now, at - TICK)) for rule, at in schedules.timed_rules()]
        last = max(at for rule, after in spans for at in rule.latest(after, self.end))
        return iter([Slot(first[0].date, first[0].due, count=count_slots(spans, self.end), last=last)])


def _start(item: PendingItem) -> datetime:
    return (item.forecast and item.forecast.start) or order.NEVER
