"""The facts as a forecast has them: what is stored, with the runs that it plays in place of the open ones."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date, timedelta
from functools import cached_property

from calendars.models import Entry
from execution.models import Run, State
from execution.models.causes import Cause
from execution.models.interventions import Intervention
from execution.models.lanes import Lane
from execution.models.revisions import MOST_AT_ONCE, definitions_of
from execution.models.run_queries import concerns
from execution.policy.due import Schedules
from execution.policy.facts import MOST_AHEAD, UNREAD, Facts, Saved, is_under_way
from execution.status.cohorts import Cohort, Member

RECENT = timedelta(days=62)
Span = tuple[date, date, tuple[str, ...]]


class PlayedFacts(Facts):
    is_forecast = True

    def __init__(self) -> None:
        super().__init__()
        self.cohorts: list[Cohort] = []
        self.played: dict[int, Run] = {}
        # Open runs only, by id.
        self.in_lane: dict[Lane, dict[int, Run]] = defaultdict(dict)
        self.holders: dict[str, dict[int, Run]] = defaultdict(dict)
        self.called: dict[int, list[Run]] = defaultdict(list)
        # The open runs that wait for a person, by id.
        self.resting: dict[int, Run] = {}
        # By run, the seconds for which it or a run that it called waits for people and files.
        self.rested: dict[int, float] = defaultdict(float)
        # The dates that a forecast which begins far ahead has passed over.
        self.skipped = (date.max, date.min)
        self._by_date: dict[str, dict[date, list[Run]]] = defaultdict(dict)
        self._lanes: dict[str, set[Lane]] = defaultdict(set)
        self._leading: list[Run] = []
        self._stored: dict[Span, dict[str, list[Run]]] = defaultdict(dict)
        self._stored_leading: dict[tuple[date, date], list[Run]] = {}
        self._stored_starts: dict[date, dict[str, list[Run]]] = {}
        self._rights: dict[tuple[object, ...], Cause | None] = {}
        # No stored start stands for a slot of this night or a later one.
        self._first_night = self.timing.tonight(self.now)
        self._last_stored_date = self.timing.today(self.now) + timedelta(days=1)

    def add(self, run: Run) -> None:
        self.played[run.pk] = run
        self._by_date[run.entry_code].setdefault(run.date, []).append(run)
        if run.parent_id:
            self.called[run.parent_id].append(run)
        if run.waits_on:
            self.resting[run.pk] = run
        if run.rank < 0 and not run.parent_id:
            self._leading.append(run)
            self.led.clear()
        if not run.ended:
            self._lanes[run.entry_code].add(run.lane)
            self.in_lane[run.lane][run.pk] = run

    def played_on(self, code: str, day: date) -> list[Run]:
        return self._by_date[code].get(day, [])

    def dates_played(self, code: str, last: date) -> list[date]:
        """The latest first."""
        return sorted((day for day in self._by_date[code] if day <= last), reverse=True)

    @cached_property
    def members(self) -> dict[str, dict[tuple[str, str], tuple[Cohort, Member]]]:
        """By entry, and then by group and part."""
        found: dict[str, dict[tuple[str, str], tuple[Cohort, Member]]] = defaultdict(dict)
        for cohort in self.cohorts:
            for member in cohort.members:
                found[member.definition.code][member.group, member.part] = cohort, member
        return found

    def read_revisions(self, runs: Collection[Run]) -> None:
        """Of these runs' entries and those that they need, in one query."""
        self.revisions |= {
            member.definition.code: member.revision for cohort in self.cohorts for member in cohort.members
        }
        ordered = {member.definition.code for cohort in self.cohorts for member in cohort.members if member.group}
        self.read_groups(ordered | {run.entry_code for run in runs if run.group})
        codes = {code for run in runs if run.revision_id for code in (run.entry_code, *run.definition.needed_codes)}
        if unknown := codes - self.revisions.keys():
            entries = Entry.objects.filter(code__in=unknown) if len(unknown) < MOST_AT_ONCE else Entry.objects.all()
            self.revisions |= entries.values_list("code", "revision")

    def schedules_of(self, code: str) -> list[Schedules]:
        return [cohort.schedules_of(member) for cohort, member in self.members.get(code, {}).values()]

    def leading_to_come(self, day: date) -> list[tuple[str, str]]:
        return [
            (member.definition.code, member.definition.category)
            for cohort, member in self._leading_members
            if any(cursor.next_date and cursor.next_date <= day for cursor, _ in cohort.schedules.cursors)
        ]

    def run(self, pk: int) -> Run | None:
        return self.played.get(pk) or super().run(pk)

    def runs_of(self, code: str, first: date, last: date, company: str = "", states: Collection[str] = ()) -> list[Run]:
        runs = [run for run in self._stored_runs(code, (first, last, tuple(states))) if run.pk not in self.played]
        if first == last:
            runs += self.played_on(code, first)
        else:
            runs += [run for day, its in self._by_date[code].items() if first <= day <= last for run in its]
        chosen = (run for run in runs if concerns(company, run.company))
        return sorted((run for run in chosen if not states or run.state in states), key=lambda run: run.pk)

    def successful_starts(self, codes: Collection[str], days: Collection[date]) -> list[Run]:
        played = (run for code in codes for day in days for run in self.played_on(code, day))
        return [*super().successful_starts(codes, days), *filter(_is_successful_start, played)]

    def starts_since(self, run: Run) -> list[Run]:
        if run._state.adding:
            return []
        if run.date < self._first_night and run.date not in self._stored_starts:
            starts = Run.objects.filter(date=run.date, slot="", parent=None).exclude(entry_code="")
            self._stored_starts[run.date] = defaultdict(list)
            for start in starts.in_states(State.SUCCEEDED).defer(*UNREAD):
                self._stored_starts[run.date][start.entry_code].append(start)
        same = [
            *self._stored_starts.get(run.date, {}).get(run.entry_code, ()),
            *self.played_on(run.entry_code, run.date),
        ]
        return [other for other in same if other.pk > run.pk and _is_successful_start(other)]

    def has_night_run(self, run: Run) -> bool:
        same = (other for other in self.runs_of(run.entry_code, run.date, run.date) if other.lane == run.lane)
        return any(other.is_night_slot or (other.parent_id and other.night_id) for other in same)

    def leading_runs(self, night: date, day: date, company: str = "") -> list[Run]:
        if (night, day) not in self._stored_leading:
            self._stored_leading[night, day] = super().leading_runs(night, day) if day <= self._last_stored_date else []
        runs = [run for run in self._stored_leading[night, day] if run.pk not in self.played]
        runs += (
            run
            for run in self._leading
            if day <= run.date <= night or (run.night_id and self.night(run.night_id).date == night)
        )
        return sorted((run for run in runs if concerns(company, run.company)), key=lambda run: run.pk)

    def ahead_in_lane(self, run: Run) -> list[Run]:
        ahead = []
        for other in self.in_lane[run.lane].values():
            if (
                other is not run
                and not other.awaits_catch_up
                and (other.started or run.pk is None or other.pk < run.pk or other.date < run.date)
            ):
                ahead.append(other)
                if len(ahead) == MOST_AHEAD:
                    break
        return ahead

    def under_way(self, codes: Collection[str]) -> dict[Lane, list[Run]]:
        lanes = ((lane, self.in_lane[lane]) for code in codes for lane in self._lanes.get(code, ()))
        return {lane: list(filter(is_under_way, runs.values())) for lane, runs in lanes}

    def lock_holders(self, run: Run) -> list[Run]:
        return [other for _, other in sorted(self.holders[run.lock].items())]

    def called_by(self, run: Run) -> list[Run]:
        return [other for other in self.called[run.pk] if not other.ended]

    def behind_rests(self) -> list[tuple[int | None, int, int]]:
        return [(run.night_id, run.turn, run.waits_on or 0) for run in self.resting.values() if not run.aside]

    def interventions_of(self, day: date) -> dict[tuple[str, str], Intervention]:
        if day < self._last_stored_date - RECENT:
            return super().interventions_of(day)
        return self._recent_interventions[day]

    @cached_property
    def _recent_interventions(self) -> dict[date, dict[tuple[str, str], Intervention]]:
        found: dict[date, dict[tuple[str, str], Intervention]] = defaultdict(dict)
        for each in Intervention.objects.filter(date__gte=self._last_stored_date - RECENT):
            found[each.date][each.entry_code, each.company] = each
        return found

    def is_assumed_done(self, day: date) -> bool:
        return self.skipped[0] <= day <= self.skipped[1]

    def history_of(self, code: str) -> list[Saved]:
        if code not in self._histories:
            self.read_histories({code, *self._needed_for_other_dates})
        return self._histories[code]

    @cached_property
    def integrations_are_on(self) -> bool:
        return super().integrations_are_on

    def lost_right(self, run: Run) -> Cause | None:
        if (key := (run.entry_code, run.user_name, run.company)) not in self._rights:
            self._rights[key] = super().lost_right(run)
        return self._rights[key]

    @cached_property
    def _leading_members(self) -> list[tuple[Cohort, Member]]:
        return [(cohort, member) for cohort in self.cohorts for member in cohort.members if member.definition.leading]

    def _stored_runs(self, code: str, span: Span) -> list[Run]:
        (first, last, states), known = span, self._stored[span]
        if first > self._last_stored_date:
            return []
        if code not in known:
            # A longer span is read entry by entry: few are asked about for it, and each has many runs in it.
            days = (last - first).days
            together = self._looked_up if days <= 1 or states else self._needed_for_other_dates if days <= 8 else []
            codes = {code, *together} - known.keys()
            runs = Run.objects.filter(entry_code__in=codes, date__range=(first, last)).defer(*UNREAD)
            known |= {each: [] for each in codes}
            for run in runs.in_states(*states) if states else runs:
                known[run.entry_code].append(run)
        return known[code]

    @cached_property
    def _looked_up(self) -> list[str]:
        """The entries whose log guards ask about: those that are needed, repaired, started, or succeed once."""
        definitions = definitions_of(filter(None, self.revisions.values())).values()
        codes = {code for its in definitions for code in (*its.needed_codes, *[its.code] * bool(its.once_per))}
        return list(codes | {run.entry_code for run in self.played.values() if not run.is_scheduled})[
            : MOST_AT_ONCE - 100
        ]

    @cached_property
    def _needed_for_other_dates(self) -> list[str]:
        definitions = definitions_of(filter(None, self.revisions.values())).values()
        return list({need.entry for its in definitions for need in its.needs if need.span})[: MOST_AT_ONCE - 100]


def _is_successful_start(run: Run) -> bool:
    return run.state == State.SUCCEEDED and not (run.slot or run.parent_id)
