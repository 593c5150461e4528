"""All that policy may know of the world. The engine reads it from the database, as here.

The forecast has a subclass that adds the runs which it has played. A guard that asks only these methods is
therefore as right in every forecast as it is in the engine.
"""

from collections import defaultdict
from collections.abc import Collection
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import NamedTuple
from uuid import UUID

from django.db.models import CharField, DateField, F, Q, QuerySet

from calendars.documents.values import Definition, split_key
from calendars.models import Entry, Group, Lock, Revision
from execution import clock
from execution.access import offers, switches
from execution.db import prepared
from execution.db.prepared import Param, Prepared
from execution.models import Cursor, Night, Pause, Run, State, Trigger
from execution.models.access import Switches
from execution.models.causes import Cause
from execution.models.engine import LiftedPause
from execution.models.interventions import Intervention
from execution.models.lanes import Lane
from execution.models.revisions import definition_of, lane_definition, lane_definitions
from execution.models.run_queries import NIGHT_SLOT, for_company
from execution.policy.due import Schedules, schedules_of
from execution.policy.timing import Timing

MOST_AHEAD = 10
MOST_NAMED_DAYS = 100
UNREAD = ("message", "counters", "resume_point", "task_document")
# A run that waits for its turn in a night, or for the next window, is in nobody's way. Nor does a catch-up cost a slot.
_DEFERRED = Q(started=None) & (Q(night__isnull=False) | Q(trigger=Trigger.MAKE_UP, wake__isnull=False, held_for=""))
_DEFERRED |= Q(catch_up__isnull=False)
# These are asked with the write lock held, for every run that has a lock or shares its lane.
_RUN = Prepared(lambda: Run.objects.filter(pk=Param("id")))
_GROUP = Prepared(
    lambda: Group.objects.filter(entry_code=Param("code", CharField()), key=Param("key", CharField())).values_list(
        "revision"
    )
)
_AHEAD_IN_LANE = Prepared(
    lambda: (
        Run.objects.open()
        .filter(
            entry_code=Param("code", CharField()),
            group=Param("group", CharField()),
            company=Param("company", CharField()),
        )
        .filter(Q(started__isnull=False) | Q(pk__lt=Param("id")) | Q(date__lt=Param("date", DateField())))
        .exclude(ready=False, started=None)
        .values_list("pk")[:MOST_AHEAD]
    )
)
# With its literal, SQLite can match it to the unique index.
_HOLDER = f"""
select id from {Run._meta.db_table} where "lock" = %s and ended is null and started is not null and not ("lock" = '')
"""
_BEFORE_AT_LOCK = Prepared(
    lambda: (
        Run.objects.queued()
        .filter(lock=Param("lock", CharField()), turn__lt=Param("turn"), category=Param("category", CharField()))
        .values_list("pk", "night")[:MOST_AHEAD]
    )
)
_INTERVENTIONS = Prepared(lambda: Intervention.objects.filter(date=Param("date", DateField())))
_PLACES = Prepared(lambda: Lock.objects.filter(code=Param("code", CharField())).values_list("at_once"))
_BEHIND_RESTS = Prepared(
    lambda: Run.objects.filter(waits_on__isnull=False, aside=False).values_list("night", "turn", "waits_on")
)
_UNDER_WAY_OF_ONE = Prepared(lambda: _under_way(Q(entry_code=Param("code", CharField()))))


class Saved(NamedTuple):
    at: datetime
    revision: UUID
    deleted: bool


class Facts:
    """Make one for each decision: it keeps what it has read."""

    is_forecast = False

    def __init__(self, now: datetime | None = None) -> None:
        self.now = now or clock.now()
        # The nights, dates and companies whose leading entries are known to have succeeded.
        self.led: set[tuple[int, date, str]] = set()
        self.revisions: dict[str, UUID | None] = {}
        # The revisions of user groups, by the entry's code and the group's key.
        self._groups: dict[str, dict[str, UUID]] = {}
        self.nights: dict[int, Night] = {}
        self._places: dict[str, int] = {}
        self._histories: dict[str, list[Saved]] = {}
        self._interventions: dict[date, dict[tuple[str, str], Intervention]] = {}

    @cached_property
    def timing(self) -> Timing:
        return Timing()

    # Entries, as they are now.

    def revision_of(self, code: str) -> UUID | None:
        if code not in self.revisions:
            self.revisions[code] = Entry.objects.filter(code=code).values_list("revision", flat=True).first()
        return self.revisions[code]

    def definition_of(self, code: str) -> Definition | None:
        revision = self.revision_of(code)
        return definition_of(revision) if revision else None

    def with_groups(self, code: str) -> Definition | None:
        """The entry with all its user groups."""
        revision, definition = self.revision_of(code), self.definition_of(code)
        if not (revision and definition and definition.report):
            return definition
        self.read_groups([code])
        lanes = lane_definitions((revision, group) for group in self._groups[code].values())
        return definition.with_groups(each.groups[0] for each in lanes.values())

    def lane_as_it_is(self, run: Run) -> Definition | None:
        """The run's entry with its user group. None if either is gone."""
        if (revision := self.revision_of(run.entry_code)) is None:
            return None
        if not run.group:
            return None if (definition := definition_of(revision)).report else definition
        key, tried = split_key(run.group)
        if run.entry_code in self._groups:
            group = self._groups[run.entry_code].get(key)
        else:
            group = next((found for (found,) in _GROUP.rows(code=run.entry_code, key=key)), None)
        if group is None:
            return None
        definition = lane_definition(revision, group, run.group)
        names = [step.name for step in definition.steps_of(run.group)]
        return definition if tried is None or names == [step.name for step in run.main_steps] else None

    def read_groups(self, codes: Collection[str]) -> None:
        """In one query, where many of these entries' groups will be asked about."""
        if unread := set(codes) - self._groups.keys():
            self._groups |= {code: {} for code in unread}
            for code, key, revision in Group.objects.filter(entry_code__in=unread).values_list(
                "entry_code", "key", "revision__uuid"
            ):
                self._groups[code][key] = revision

    def history_of(self, code: str) -> list[Saved]:
        """All of its revisions, oldest first."""
        self.read_histories([code])
        return self._histories[code]

    def read_histories(self, codes: Collection[str]) -> None:
        if unread := set(codes) - self._histories.keys():
            self._histories |= {code: [] for code in unread}
            rows = Revision.objects.filter(entry_code__in=unread).order_by("number")
            for code, at, revision, deleted in rows.values_list("entry_code", "created", "pk", "deleted"):
                self._histories[code].append(Saved(at, revision, deleted))

    def schedules_of(self, code: str) -> list[Schedules]:
        """Its slots that have no run yet."""
        return schedules_of(Cursor.objects.filter(entry_code=code, active=True), self.timing)

    def has_night_schedule(self, code: str) -> bool:
        return any(rule.at_night for each in self.schedules_of(code) for _, rule in each.cursors)

    def leading_to_come(self, day: date) -> list[tuple[str, str]]:
        """The codes and categories of the leading entries with a night slot by that date that has no run yet."""
        return list(Cursor.objects.filter(leading=True, next_date__lte=day).values_list("entry_code", "category"))

    # Runs. Lists are in the order in which the runs were made.

    def run(self, pk: int) -> Run | None:
        return next(iter(_RUN.instances(id=pk)), None)

    def night(self, pk: int) -> Night:
        if pk not in self.nights:
            self.nights[pk] = Night.objects.get(pk=pk)
        return self.nights[pk]

    def runs_of(self, code: str, first: date, last: date, company: str = "", states: Collection[str] = ()) -> list[Run]:
        """With a company, its runs and those for none. With no states, in any."""
        dates = (
            Q(date__in=_days(first, last)) if (last - first).days < MOST_NAMED_DAYS else Q(date__range=(first, last))
        )
        runs = Run.objects.filter(for_company(company), dates, entry_code=code)
        return _by_id(runs.in_states(*states) if states else runs)

    def successful_starts(self, codes: Collection[str], days: Collection[date]) -> list[Run]:
        """By hand or by a program."""
        starts = Run.objects.filter(entry_code__in=codes, date__in=days, slot="", parent=None)
        return _by_id(starts.in_states(State.SUCCEEDED))

    def starts_since(self, run: Run) -> list[Run]:
        """The successful starts of its entry and date that were made after it."""
        if not getattr(run, "has_later_success", True):
            return []
        return [other for other in self.successful_starts([run.entry_code], [run.date]) if other.pk > run.pk]

    def has_night_run(self, run: Run) -> bool:
        """Whether its lane has a night slot for its date, or was called by a night run for it."""
        at_night = NIGHT_SLOT | Q(parent__isnull=False, night__isnull=False)
        return Run.objects.in_lane_of(run).filter(at_night, date=run.date).exists()

    def leading_runs(self, night: date, day: date, company: str = "") -> list[Run]:
        """Those that the night runs of a date took, and those for the dates from `day` to that. Not called ones."""
        runs = Run.objects.filter(for_company(company), rank__lt=0, parent=None)
        nights = list(Night.objects.filter(date=night).values_list("pk", flat=True))
        found = {*_by_id(runs.filter(date__in=_days(day, night))), *_by_id(runs.filter(night__in=nights))}
        return sorted(found, key=lambda run: run.pk)

    def ahead_in_lane(self, run: Run) -> list[Run]:
        """The lane's open runs that have begun, were made earlier, or are for an earlier date. For a new run, all."""
        if not getattr(run, "shares_lane", True):
            return []
        lane = dict(zip(("code", "group", "company"), run.lane, strict=True))
        ids = _AHEAD_IN_LANE.rows(**lane, id=run.pk or 2**62, date=run.date)
        return [other for (pk,) in ids if (other := self.run(pk))]

    def under_way(self, codes: Collection[str]) -> dict[Lane, list[Run]]:
        """By lane, the open runs that a further slot or start would overlap."""
        if len(codes) == 1:
            runs = _UNDER_WAY_OF_ONE.instances(code=next(iter(codes)))
        else:
            runs = list(_under_way(Q(entry_code__in=codes)))
        lanes = defaultdict(list)
        for run in runs:
            lanes[run.lane].append(run)
        return lanes

    def lock_holders(self, run: Run) -> list[Run]:
        """Also those before it in the queue, which other workers are claiming at this very moment."""
        found = sorted(prepared.execute(_HOLDER, [run.lock]).fetchall())
        if len(found) < self.places_of(run.lock):
            before = _BEFORE_AT_LOCK.rows(lock=run.lock, turn=run.turn, category=run.category)
            found += [(pk,) for pk, night in before if night == run.night_id]
        return [other for (pk,) in found if (other := self.run(pk))]

    def called_by(self, run: Run) -> list[Run]:
        """Those that have not ended."""
        return _by_id(Run.objects.open().filter(parent=run.pk))

    def behind_rests(self) -> list[tuple[int | None, int, int]]:
        """The night, turn and `waits_on` of each run that rests or waits behind one, and does not stand aside."""
        return _BEHIND_RESTS.rows()

    def is_assumed_done(self, day: date) -> bool:
        """Only a forecast that begins far ahead passes over dates."""
        return False

    # What operators have asked for.

    def intervention_on(self, lane: Lane, day: date) -> Intervention | None:
        """A company's own comes before that for all companies."""
        (code, _, company), asked = lane, self.interventions_of(day)
        return (asked.get((code, company)) or asked.get((code, ""))) if asked else None

    def interventions_of(self, day: date) -> dict[tuple[str, str], Intervention]:
        """By entry and company."""
        if day not in self._interventions:
            found = _INTERVENTIONS.instances(date=day)
            self._interventions[day] = {(each.entry_code, each.company): each for each in found}
        return self._interventions[day]

    def forget_interventions(self) -> None:
        self._interventions.clear()

    # The site.

    def places_of(self, lock: str) -> int:
        if lock not in self._places:
            self._places[lock] = next((count for (count,) in _PLACES.rows(code=lock)), 1)
        return self._places[lock]

    @property
    def integrations_are_on(self) -> bool:
        return switches.integrations_are_on()

    def lost_right(self, run: Run) -> Cause | None:
        if run.entry_code:
            return offers.lost_right(run.definition, run.user_name, run.company)
        return offers.inactivity(run.user_name)

    @cached_property
    def unrecorded_until(self) -> datetime | None:
        """Up to when a restored or copied database does not know what its original did."""
        return Switches.objects.values_list("unrecorded_until", flat=True).first()

    @cached_property
    def pauses(self) -> list[Pause]:
        """Also those to come, and those that have lately ended by themselves. The longest lasting first."""
        recent = Pause.objects.exclude(until__lt=self.now - timedelta(days=35))
        return list(recent.order_by(F("until").desc(nulls_first=True), "category"))

    def pause_of(self, category: str, at: datetime) -> Pause | None:
        return next((pause for pause in self.pauses if pause.holds(category, at)), None)

    def pause_between(self, category: str, first: datetime, last: datetime) -> dict[str, object]:
        """Details for a cause: the pause that held this category at some time in the span, if any did."""
        pauses: list[Pause | LiftedPause] = [*self.pauses, *self._lifted_pauses]
        for each in pauses:
            if each.category in ("", category) and each.since <= last and (each.until or first) >= first:
                return {"paused_by": each.by, "paused_from": each.since, "paused_until": each.until}
        return {}

    @cached_property
    def _lifted_pauses(self) -> list[LiftedPause]:
        return list(LiftedPause.objects.all())


def is_under_way(run: Run) -> bool:
    """`_DEFERRED` the other way round, for an open run at hand."""
    is_put_off = run.trigger == Trigger.MAKE_UP and run.wake and not run.held_for
    return not run.catch_up_id and (bool(run.started) or not (run.night_id or is_put_off))


def _under_way(which: Q) -> QuerySet[Run]:
    # The last condition always holds. It leads SQLite to the index of open runs, and away from the entry's whole log.
    return Run.objects.open().filter(which, group__gte="").exclude(_DEFERRED)


def _days(first: date, last: date) -> list[date]:
    """Asked for one by one, they let an index that begins with the date serve for its next column too."""
    return [first + timedelta(number) for number in range((last - first).days + 1)]


def _by_id(runs: QuerySet[Run]) -> list[Run]:
    # Sorted here, or the database might walk an entry's whole log by id.
    return sorted(runs.defer(*UNREAD), key=lambda run: run.pk)
