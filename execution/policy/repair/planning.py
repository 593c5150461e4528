"""Which runs a repair may run again, and from which step. `status.repair` then asks the forecast what comes of them."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from datetime import date

from django.db.models import Max, Prefetch, Q

from calendars.documents.values import Definition
from calendars.models import Entry
from calendars.phrases import spelled
from calendars.rights import EVERY_COMPANY, CompanyScope
from execution.models import Cursor, Night, Run, State, StepLog
from execution.models.causes import Cause, Code
from execution.models.engine import in_category
from execution.policy import guards
from execution.policy.companies import companies_of
from execution.policy.facts import Facts
from execution.policy.nights import (
    LEFT_OUT_BY_HAND,
    REPAIRABLE,
    REPAIRABLE_STATES,
    BadRuns,
    bad_runs,
    is_interval_run,
    runs_of_night,
)
from execution.policy.repair import progress
from execution.policy.repair.matching import Remainder
from execution.policy.repair.successors import going_on_from, successor
from execution.policy.sentences import sentence


@dataclass
class RepairItem:
    """A run that ended badly. With a `cause` it is left out, and else `repair` is the unsaved run that follows it."""

    run: Run
    cause: Cause | None = None
    repair: Run | None = None
    left: Remainder = field(default_factory=lambda: Remainder(()))
    # Nothing is left to do for it: another run has done its work or is about to, or its entry wants none.
    settled: bool = False
    # It would run if someone confirmed it.
    needs_confirming: bool = False
    # New runs of entries that it needs, and that have none for a date that it asks for.
    first: list[Run] = field(default_factory=list)
    # For a run that is resumed by itself: what its interrupted night has left waiting, and now carries on with.
    carried_on: list[Run] = field(default_factory=list)
    # The repair as the forecast has played it.
    forecast: Run | None = None
    # The latest date after its own for which its work has succeeded.
    later_date: date | None = None
    # That the run which blocked it has been made good. Only the repair's page looks this up.
    unblocked: Cause | None = None

    @property
    def why(self) -> str:
        return sentence(self.cause)

    @property
    def notes(self) -> list[str]:
        if not self.later_date:
            return list(self.left.notes)
        return [
            *self.left.notes,
            f"It has succeeded for {spelled(self.later_date)} since, and may overwrite that work.",
        ]


@dataclass
class RepairPlan:
    day: date
    category: str
    items: list[RepairItem]
    # The night's runs that have not ended, and the entries whose slots no night run has taken.
    still_open: int = 0
    untaken: list[str] = field(default_factory=list)
    # What an interrupted or parked night has left waiting, as the forecast has played it. A repair carries on with it.
    carried_on: list[Run] = field(default_factory=list)
    was_interrupted: bool = False
    companies: CompanyScope = EVERY_COMPANY

    @property
    def reruns(self) -> list[RepairItem]:
        return [item for item in self.items if not item.cause]

    @property
    def digest(self) -> str:
        """Changes with what would run again."""
        return hashlib.sha256(repr(sorted(item.run.pk for item in self.reruns)).encode()).hexdigest()[:16]

    @property
    def new_runs(self) -> list[Run]:
        """By date. Several runs may need the same one first."""
        runs = {id(run): run for item in self.reruns for run in (*item.first, item.repair) if run}
        return sorted(runs.values(), key=lambda run: run.date)

    def sort(self) -> None:
        """Into the order of execution."""
        self.items.sort(key=lambda item: ((item.repair or item.run).turn, item.run.date, item.run.pk))

    @property
    def repeats_steps(self) -> bool:
        return any(item.left.repeats for item in self.reruns)

    @property
    def to_confirm(self) -> list[RepairItem]:
        return [item for item in self.items if item.needs_confirming]

    @property
    def left_out(self) -> list[RepairItem]:
        return [item for item in self.items if item.cause]

    @property
    def is_whole(self) -> bool:
        """Whether the night has nothing left to mend."""
        return not self.still_open and not self.untaken and all(item.settled for item in self.items)


def candidates(
    day: date, category: str = "", confirmed: Collection[int] = (), companies: CompanyScope = EVERY_COMPANY
) -> RepairPlan:
    """In the order of execution. `confirmed` are the ids of runs that may be repeated in spite of a doubt."""
    logs = [Prefetch(f"{'repair_of__' * back}steps", StepLog.objects.defer("output")) for back in range(3)]
    facts = Facts()
    of_the_night = runs_of_night(day, timing=facts.timing).filter(companies.rows())
    bad = of_the_night.in_states(*REPAIRABLE_STATES).filter(REPAIRABLE).unrepaired()
    # Joined, because prefetching a thousand foreign keys is more than SQLite can parse.
    bad = bad.select_related("repair_of__repair_of").prefetch_related(*logs)
    verdicts = bad_runs(of_the_night, facts.timing)
    own = {run.pk for run in (*verdicts.open, *verdicts.made_good)}
    runs = [run for run in bad if run.pk in own and not is_interval_run(run)]
    planner = Planner(runs, verdicts, confirmed, facts)
    items = [planner.item(run, day) for run in runs]
    for item in items:
        if category and item.run.category != category and not item.settled:
            item.cause = Cause(Code.OTHER_CATEGORY, category=category)
    still_open = sum(not is_interval_run(run) for run in of_the_night.filter(in_category(category)).open())
    took_place = Night.objects.filter(date=day).exists()
    plan = RepairPlan(
        day, category, items, still_open, [] if took_place else _untaken(day, category), companies=companies
    )
    plan.sort()
    return plan


def candidate(run: Run, *, confirmed: bool = False) -> RepairItem:
    """What resuming this one run would do."""
    if later := run.repairs.first():
        return RepairItem(run, Cause(Code.REPAIRED, other=later), settled=True)
    if run.cause_code == Code.CANNOT_WATCH:
        return RepairItem(run, Cause(Code.NOTHING_TO_RESUME, state=run.state, no_file=True), settled=True)
    # A file is not taken again by itself, so resuming is the way back for one whose run was left out.
    has_work_left = Q(started__isnull=False, state=State.CANCELLED)
    has_work_left |= Q(arrival__isnull=False) & (Q(state=State.CANCELLED) | LEFT_OUT_BY_HAND)
    if not Run.objects.filter(REPAIRABLE | has_work_left, pk=run.pk).exists():
        return RepairItem(run, Cause(Code.NOTHING_TO_RESUME, state=run.state), settled=True)
    facts = Facts()
    verdicts = bad_runs(Run.objects.filter(pk=run.pk), facts.timing)
    if run.parent and run not in (*verdicts.open, *verdicts.made_good, *verdicts.closed):
        return RepairItem(run, Cause(Code.GOES_WITH_CALLER, other=run.parent))
    return Planner([run], verdicts, [run.pk] if confirmed else [], facts).item(run)


class Planner:
    def __init__(self, runs: list[Run], verdicts: BadRuns, confirmed: Collection[int], facts: Facts) -> None:
        self.confirmed, self.facts = confirmed, facts
        self.made_good = set(verdicts.made_good)
        self.others: dict[Hashable, list[Run]] = defaultdict(list)
        good = Run.objects.filter(Q(state=State.SUCCEEDED) | Q(ended=None), date__in={run.date for run in runs})
        codes = {run.entry_code for run in runs} - {""}
        self.facts.revisions |= Entry.objects.filter(code__in=codes).values_list("code", "revision")
        self.facts.read_groups({run.entry_code for run in runs if run.group})
        for other in good.filter(entry_code__in=codes).defer("message", "counters", "resume_point"):
            self.others[other.work].append(other)
        later = Run.objects.filter(entry_code__in=codes, date__gt=min((run.date for run in runs), default=date.max))
        lanes = later.in_states(State.SUCCEEDED).filter(group="").values_list("entry_code", "group", "company")
        self.latest_success = {row[:3]: row[3] for row in lanes.annotate(Max("date"))}

    def item(self, run: Run, night: date | None = None) -> RepairItem:
        """`night` is the date whose repair asks. With none, someone asks for this very run."""
        if cause := self._done_otherwise(run):
            return RepairItem(run, cause, settled=True)
        if night and run.date < night and run.cause_code in (Code.NOT_MADE_UP, Code.TOO_LATE):
            return RepairItem(run, Cause(Code.DROPPED_BY_ENTRY, date=run.date), settled=True)
        if night and run.state == State.STOPPED:
            return RepairItem(run, Cause(Code.STOPPED_ON_PURPOSE, by=run.stopped_by))
        if run.entry_code and not self.facts.revision_of(run.entry_code):
            return RepairItem(run, Cause(Code.DELETED))
        if (repair := successor(run, self.facts)) is None:
            return RepairItem(run, Cause(Code.GROUP_REMOVED))
        definition = repair.definition
        if run.entry_code and run.company not in companies_of(definition, run.group, self.facts.timing):
            return RepairItem(run, Cause(Code.COMPANY_REMOVED, company=run.company, no_company=not run.company or None))
        if refusal := guards.refusal(repair, self.facts):
            return RepairItem(run, refusal.cause, settled=refusal.is_done)
        left = progress.left_of(run, definition, run.group)
        doubt = self._doubt_after_restore(run, definition) or self._doubt(run, definition, left)
        is_held = doubt is not None and run.pk not in self.confirmed
        item = RepairItem(run, doubt if is_held else None, going_on_from(run, repair), left, needs_confirming=is_held)
        if self.latest_success.get(run.lane, run.date) > run.date:
            item.later_date = self.latest_success[run.lane]
        return item

    def _done_otherwise(self, run: Run) -> Cause | None:
        others = sorted(self.others[run.work], key=lambda other: other.pk)
        if other := next((each for each in others if not each.ended and each.slot in ("", run.slot)), None):
            return Cause(Code.UNDER_WAY, other=other, date=run.date)
        successes = [other for other in others if other.ended] if run in self.made_good else []
        return Cause(Code.DONE_SINCE, other=successes[-1], date=run.date) if successes else None

    def _doubt_after_restore(self, run: Run, definition: Definition) -> Cause | None:
        """Also a failure that the backup holds may have been repaired since."""
        is_older = self.facts.unrecorded_until and run.created <= self.facts.unrecorded_until
        return Cause(Code.UNCONFIRMED, restored=True) if is_older and not definition.safe_to_repeat else None

    def _doubt(self, run: Run, definition: Definition, left: Remainder) -> Cause | None:
        if doubt := progress.doubt_about(run, definition):
            return doubt
        if left.doubt:
            return Cause(Code.UNCONFIRMED, edit=left.doubt)
        for called in progress.called_by_failed_step(run):
            if called.state != State.SUCCEEDED and (repair := successor(called, self.facts)):
                its_left = progress.left_of(called, repair.definition, called.group)
                if doubt := self._doubt(called, repair.definition, its_left):
                    return doubt.with_details(other=called)
        return None


def _untaken(day: date, category: str) -> list[str]:
    due = Cursor.objects.filter(in_category(category), next_date__lte=day)
    return sorted(set(due.values_list("entry_code", flat=True)))
