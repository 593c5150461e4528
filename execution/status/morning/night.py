"""One night as a reader may see it: its runs, the span that its report covers, and its slots that have no run."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Any

from django.db.models import BigIntegerField, Q, Subquery
from django.db.models.functions import Coalesce

from calendars.rights import READ_LOG, Actor
from execution.models import Night, Run, State
from execution.models.causes import Code
from execution.models.engine import in_category
from execution.models.lanes import lane_in_words
from execution.models.run_queries import RunQuerySet
from execution.policy.companies import companies_of_part
from execution.policy.due import Schedules
from execution.policy.facts import Facts
from execution.policy.nights import BadRuns, last_night, outermost, own_runs, problems_of
from execution.policy.order import rank_of
from execution.policy.timing import DAY
from execution.status.cohorts import cohorts, slots_with_runs
from execution.status.estimates import SiteEstimates
from execution.status.morning import by_hand
from execution.status.serving import Serving
from execution.status.sight import Sight


@dataclass(frozen=True, order=True, slots=True)
class Untaken:
    """A night slot that has no run yet."""

    rank: int
    entry: str
    group: str
    company: str
    date: date
    name: str
    category: str

    def __str__(self) -> str:
        return lane_in_words(self.name, self.group, self.company)


class OneNight:
    """One date's night, as far as the reader may read the log. With no date, last night."""

    def __init__(self, reader: Actor, day: date | None = None, category: str = "") -> None:
        self.serving = Serving(Facts())
        self.timing, self.now = self.serving.timing, self.serving.now
        self.estimates = SiteEstimates(self.serving)
        self.tonight = self.timing.tonight(self.now)
        self.only = None if reader.may(READ_LOG) else reader.granted(READ_LOG)
        self.companies = reader.companies
        of_entries = in_category(category) & (Q() if self.only is None else Q(entry_code__in=self.only))
        self.readable = of_entries & self.companies.rows()
        self.readable_cursors = of_entries & Sight(reader).cursors
        self.last = last_night(timing=self.timing, is_overdue=self.estimates.is_overdue("", self.tonight, self.now))
        self.day = day or self.last
        self.own_slots = Q(date=self.day, slot=self.day.isoformat())

    @property
    def is_read_whole(self) -> bool:
        return self.only is None and not self.companies.is_limited

    def may_read(self, run: Run) -> bool:
        return (self.only is None or run.entry_code in self.only) and run.company in self.companies

    @property
    def of_its_runs(self) -> Q:
        """For rows that belong to a readable run. The current report has those of any night, and of none."""
        of_entries = Q() if self.only is None else Q(run__entry_code__in=self.only)
        return self.companies.rows("run__company") & of_entries & (Q() if self.is_current else Q(run__date=self.day))

    @cached_property
    def night_runs(self) -> list[Night]:
        return [each for each in self.nights_up_to if each.date == self.day]

    @cached_property
    def nights_up_to(self) -> list[Night]:
        """Its own night runs, and the earlier ones that have not ended."""
        return list(Night.objects.filter(Q(date=self.day) | Q(ended=None), date__lte=self.day).order_by("category"))

    @cached_property
    def running(self) -> list[Run]:
        """All that the log has as running now, of any night or none, whether or not their engine is alive."""
        running = (run for run in self._running_or_resting if run.state == State.RUNNING)
        return sorted(running, key=lambda run: (run.started, run.pk))

    @cached_property
    def held(self) -> list[Run]:
        """The current report has those of any night, and of none."""
        held = (run for run in self._running_or_resting if run.cause_code == by_hand.HELD)
        return sorted(
            (run for run in held if self.is_current or run.date == self.day), key=lambda run: (run.date, run.pk)
        )

    @cached_property
    def _running_or_resting(self) -> list[Run]:
        runs = Run.objects.filter(self.readable)
        # By the index of the runs that wait for people, and not by that of all that are open.
        resting = runs.filter(waits_on__isnull=False, cause_code__in=[by_hand.HELD, Code.WAITS_FOR_FILE])
        return list(runs.running().union(resting.in_states(State.WAITING), all=True))

    @property
    def awaits_files(self) -> bool:
        return any(run.waits_for_a_file for run in self._running_or_resting)

    @cached_property
    def runs_and_calls(self) -> RunQuerySet:
        return own_runs(self.day, night_runs=self.night_runs).filter(self.readable).order_by()

    @property
    def runs(self) -> RunQuerySet:
        """With all their repairs. A called run counts as part of its caller."""
        return self.runs_and_calls.filter(outermost(self.companies))

    @property
    def counted(self) -> RunQuerySet:
        """One for each thing that was due: a run that was repaired counts by its repair."""
        return self.runs.unrepaired()

    @cached_property
    def bad_runs(self) -> BadRuns:
        return problems_of(self.day, self.runs_and_calls, self.timing, self.companies)

    @property
    def made_good(self) -> list[Run]:
        """Those of `counted` that ended badly, and whose work another run has done since, such as a start by hand."""
        bad: list[Any] = self.bad_runs.made_good
        return [run for run in bad if not run.parent_id or run.caller_company not in self.companies]

    @cached_property
    def untaken(self) -> list[Untaken]:
        found = cohorts(self.timing, set(), self.readable_cursors & Q(next_date__lte=self.day))
        taken = slots_with_runs(self.tonight) if found else set()
        return [
            Untaken(rank_of(its), its.code, group, company, day, its.name, its.category)
            for cohort in found
            for day in self._owed(cohort.schedules)
            for _, its, _, group, part in cohort.members
            for company in self.companies.among(companies_of_part(its, group, part, self.timing))
            if not taken or (its.code, group, company, day.isoformat()) not in taken
        ]

    @property
    def is_current(self) -> bool:
        """Whether its report is the one that also tells how things stand now."""
        return self.day >= self.last

    @property
    def eve(self) -> date:
        """The date before the morning that its report is for. Last night can lie days back, as on a Monday."""
        return max(self.day, self.tonight - DAY) if self.is_current else self.day

    @cached_property
    def since(self) -> datetime:
        """Work outside the night run is told of from the end of the night before, so that no day goes untold."""
        window = self.timing.window
        before = window.closes(self.eve - DAY) if window else self.estimates.night_begins("", self.eve - DAY)
        return min(before, self.now - DAY) if self.day == self.last else before

    @property
    def until(self) -> datetime:
        return self.now if self.is_current else self.estimates.night_begins("", self.day + DAY)

    def made_since(self, day: date) -> Q:
        """Bounds a query by id, so that it reads none of the older log. It holds for all runs from that night on."""
        older = Run.objects.filter(date__lt=day - DAY, created__lt=self.timing.end_of(day - 2 * DAY))
        return Q(pk__gt=Coalesce(Subquery(older.order_by("-date").values("pk")[:1]), 0, output_field=BigIntegerField()))

    def has_begun(self, category: str) -> bool:
        return any(night.has_begun_for(category) for night in self.night_runs)

    def _owed(self, schedules: Schedules) -> list[date]:
        category = schedules.definition.category
        # Only the engines open a night again by themselves.
        if schedules.was_saved_late(self.day) and self.estimates.next_night(category, self.now).date > self.day:
            return []
        if self.day == self.tonight:
            return [slot.date for slot in self.estimates.owed(schedules, self.day, self.now)]
        return [slot.date for slot in schedules.nights_ahead(self.day, self.day, self.day)]
