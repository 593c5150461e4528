"""How the last runs of some entries went. A fixed number of queries reads them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, reduce
from operator import or_
from typing import Any

from django.db.models import BigIntegerField, Case, Count, Max, Min, OuterRef, Q, Subquery, When
from django.db.models.functions import Coalesce

from calendars.models import Entry
from calendars.rights import READ_LOG, Actor
from execution.models import Cursor, Run, State
from execution.models.run_queries import RunQuerySet
from execution.policy.companies import companies_of
from execution.policy.facts import Facts
from execution.policy.timing import Timing
from execution.status.morning import by_hand
from execution.status.morning.figures import INTERRUPTED, shown_state
from execution.status.serving import Serving

MOST_BATCHES = 10
# Entries with several lanes share this many runs. Each gets at least one batch.
MOST_READ = 20_000
# SQLite limits the depth of a condition.
AT_ONCE = 200
WORST_FIRST = [
    *(INTERRUPTED, State.LOST, State.FAILED, State.HANDLED, State.BLOCKED, State.MISSED, State.STOPPED),
    *(State.RUNNING, State.WAITING, State.CANCELLED, State.SKIPPED, State.SUCCEEDED),
]
ALIKE = ("entry_code", "date", "slot", "due", "repair", "state", "cause_code", "warning")


@dataclass
class RunsShownAsOne:
    """Runs that are shown as one, such as those of a slot for all companies.

    Each of `kinds` is the latest of its `count` runs that ended alike, with only the fields that say how and when.
    """

    kinds: list[Any]

    @cached_property
    def worst(self) -> Any:
        return min(self.kinds, key=lambda run: (_gravity(run), -run.pk))

    @property
    def count(self) -> int:
        return sum(run.count for run in self.kinds)

    @property
    def like_the_worst(self) -> int:
        return sum(run.count for run in self.kinds if (run.shown, run.hand) == (self.worst.shown, self.worst.hand))


@dataclass
class LastRuns:
    """`batches` are in the order in which they were made. `latest` holds each lane's last run on the latest date."""

    batches: list[RunsShownAsOne] = field(default_factory=list)
    latest: RunsShownAsOne | None = None


def last_runs(entries: Sequence[Entry], actor: Actor, most: int = MOST_BATCHES) -> dict[str, LastRuns]:
    """By code. It is empty for an entry whose log the actor may not read."""
    found = {entry.code: LastRuns() for entry in entries}
    granted = set(found if actor.may(READ_LOG) else actor.granted(READ_LOG))
    readable, facts = [entry for entry in entries if entry.code in granted], Facts()
    shown = shown_state(Serving(facts))
    for start in range(0, len(readable), AT_ONCE):
        some = readable[start : start + AT_ONCE]
        found |= _read(
            Run.objects.filter(actor.companies.rows()),
            _count_lanes(some, facts.timing, actor),
            {each.code for each in some if not each.report_id},
            most,
            shown,
        )
    return found


def _count_lanes(entries: list[Entry], timing: Timing, actor: Actor) -> dict[str, int]:
    """Exact for a system entry. For a user entry it is an estimate, from the groups that have a schedule."""
    cursors = Cursor.objects.filter(entry_code__in=[entry.code for entry in entries if entry.report_id], removed=False)
    groups = dict(cursors.values_list("entry_code").annotate(Count("group", distinct=True)))
    companies = {each.code: actor.companies.among(companies_of(each.definition, "", timing)) for each in entries}
    return {code: groups.get(code, 1) * max(len(its), 1) for code, its in companies.items()}


def _read(runs: RunQuerySet, lanes: dict[str, int], exact: set[str], most: int, shown: Case) -> dict[str, LastRuns]:
    ends = _ends(runs, lanes, most)
    if not ends:
        return {}
    recent = reduce(or_, (Q(entry_code=end.code, id__gte=end.first or 0) for end in ends))
    batches = _batches(runs.filter(recent), shown)
    found, of_latest_date = {}, defaultdict[date, list[str]](list)
    parts = [Q(pk__in=[])]
    for end in ends:
        # The oldest run that was read may have others of its batch before it.
        whole = [batch for batch in batches[end.code] if all(run.first != end.first for run in batch.kinds)]
        found[end.code] = LastRuns(whole[-most:])
        of_all_lanes = (batch for batch in whole if end.code in exact and batch.count >= lanes[end.code])
        complete = [batch for batch in of_all_lanes if batch.worst.date == end.date]
        if complete and complete[-1] is whole[-1]:
            found[end.code].latest = whole[-1]
        elif complete:
            # No older run is the last of its lane, and an interval entry may have a day of very many.
            parts.append(Q(entry_code=end.code, id__gte=min(run.first for run in complete[-1].kinds), date=end.date))
        else:
            of_latest_date[end.date].append(end.code)
    parts += [Q(date=day, entry_code__in=codes) for day, codes in of_latest_date.items()]
    by_lane = runs.filter(reduce(or_, parts)).values("entry_code", "group", "company")
    for run in _kinds(Run.objects.filter(pk__in=by_lane.annotate(last=Max("id")).values("last")), shown):
        latest = found[run.entry_code].latest = found[run.entry_code].latest or RunsShownAsOne([])
        latest.kinds.append(run)
    return found


def _ends(runs: RunQuerySet, lanes: dict[str, int], most: int) -> list[Any]:
    """Of each entry that has run: its latest `date`, and the `first` run to read, or None for all."""
    share = MOST_READ // (sum(count > 1 for count in lanes.values()) or 1)
    by_size = defaultdict(list)
    for code, count in lanes.items():
        by_size[count * max(min(share // count, most), 1)].append(code)
    # Given an equality and a log full of interval runs, PostgreSQL would walk that log by id or date for each entry.
    own = runs.filter(entry_code__gte=OuterRef("code"), entry_code__lte=OuterRef("code"))
    ids, dates = (own.order_by("-entry_code", f"-{name}").values(name) for name in ("id", "date"))
    firsts = (When(code__in=codes, then=Subquery(ids[size : size + 1])) for size, codes in by_size.items())
    rows = Entry.objects.filter(code__in=lanes).annotate(
        first=Case(*firsts, output_field=BigIntegerField()), date=Subquery(dates[:1])
    )
    return [row for row in rows.order_by().values_list("code", "first", "date", named=True) if row.date]


def _batches(runs: RunQuerySet, shown: Case) -> dict[str, list[RunsShownAsOne]]:
    together: dict[tuple[Any, ...], list[Any]] = defaultdict(list)
    for run in sorted(_kinds(runs, shown), key=lambda run: run.first):
        together[run.entry_code, run.date, run.slot, run.due, run.repair, run.alone].append(run)
    batches = defaultdict(list)
    for (code, *_), kinds in together.items():
        batches[code].append(RunsShownAsOne(kinds))
    return batches


def _kinds(runs: RunQuerySet, shown: Case) -> list[Any]:
    alike = runs.values(*ALIKE, shown=shown, hand=by_hand.kind(), alone=Case(When(company="", group="", then="id")))
    rows = alike.annotate(count=Count("*"), first=Min("id"), last=Max("id"), at=Max(Coalesce("started", "created")))
    return [Run.unsaved(id=row["last"], created=row["at"], **row) for row in rows]


def _gravity(run: Any) -> tuple[bool, int, bool, bool]:
    """Lowest for the worst."""
    is_bad = run.is_problem or run.shown in (INTERRUPTED, State.STOPPED)
    return not is_bad, WORST_FIRST.index(State.SUCCEEDED if run.is_good else run.shown), not run.warning, not run.hand
