"""What the nights before last night have left open."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import NamedTuple

from django.db.models import BooleanField, Count, Exists, ExpressionWrapper, F, OuterRef, Q, Subquery
from django.db.models.functions import Coalesce, Lower, TruncTime
from django.db.models.lookups import Exact, GreaterThanOrEqual, In, LessThan

from calendars.models import Entry
from calendars.models.entry import entries_with_once_per
from calendars.phrases import counted, first_few
from execution.models import PROBLEMS, Cursor, Night, Run, State
from execution.models.causes import Code
from execution.models.problems import CLOSED, ProblemLink
from execution.models.run_queries import NIGHT_SLOT, RunQuerySet
from execution.policy import nights
from execution.status.morning import problems
from execution.status.morning.night import OneNight
from execution.status.morning.problems import Problem
from execution.status.serving import NightState

DROPPED_FOR = timedelta(days=7)
# A log can hold very many skipped and cancelled runs, so only these are searched for the few that are problems.
SKIPPED_WITHIN = timedelta(days=30)
MOST_RUNS, MOST_NAMED = 100, 3


class Undone(NamedTuple):
    run: int
    day: date
    # For the others, only `bad_runs` can tell whether they are problems of their own.
    is_certain: bool


@dataclass
class EarlierNight:
    day: date
    problems: list[Problem] = field(default_factory=list)
    # How many further runs ended badly, and were too far back in the log to be read.
    unread: int = 0
    was_interrupted: bool = False
    # How many entries have had no night run from this date on.
    untaken: int = 0
    # How many of its slots a later night run recorded as missed, and did not make up.
    dropped: int = 0

    @property
    def is_open(self) -> bool:
        """Dropped slots alone are what their entries asked for."""
        return bool(self.problems or self.unread or self.was_interrupted or self.untaken)

    @property
    def with_records(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.record]

    @property
    def summary(self) -> str:
        blocked = sum(len(problem.blocked) for problem in self.problems)
        titles = first_few([problem.title for problem in self.problems], MOST_NAMED)
        parts = [
            self.was_interrupted and "Its night run was interrupted.",
            self.untaken and f"No night run has taken {counted(self.untaken, 'entry', 'entries')} from this date on.",
            titles and titles + (f", which blocked {counted(blocked)}." if blocked else "."),
            self.unread and f"{'Besides, ' * bool(titles)}{counted(self.unread)} ended badly.",
            self.dropped and f"{counted(self.dropped, 'slot was', 'slots were')} missed, and not made up.",
        ]
        return " ".join(part for part in parts if part)


def earlier_nights(night: OneNight, most: int = MOST_RUNS) -> list[EarlierNight]:
    """The latest first. Only the current report has them. Beyond the `most` latest, runs are only counted."""
    if not night.is_current:
        return []
    found: dict[date, EarlierNight] = {}

    def on(day: date) -> EarlierNight:
        return found.setdefault(day, EarlierNight(day))

    (undone, dropped), read = _undone(night), set[int]()
    doubtful = [each for each in undone[most:] if not each.is_certain]
    for day, runs in _open_runs(night, [each.run for each in (*undone[:most], *doubtful[:most])]).items():
        on(day).problems = problems.grouped(runs)
        read |= {run.pk for run in runs}
    for run, day, is_certain in undone[most:]:
        if is_certain and run not in read and day < night.day:
            on(day).unread += 1
    for day, count in dropped.items():
        on(day).dropped = count
    # A slot that was saved after its night had begun is never missed.
    behind = Cursor.objects.filter(night.readable_cursors, next_date__lt=night.day).exclude(late_for=F("next_date"))
    for day, count in behind.values_list("next_date").annotate(Count("entry_code", distinct=True)):
        on(day).untaken = count
    for each in night.nights_up_to:
        if each.date < night.day and night.serving.state_of(each) == NightState.INTERRUPTED:
            on(each.date).was_interrupted = True
    return sorted(found.values(), key=lambda each: each.day, reverse=True)


def _still_wanted(night: OneNight) -> RunQuerySet:
    """The runs that may have ended badly, less those of deleted and disabled entries."""
    is_enabled = Exists(Entry.objects.filter(code=OuterRef("entry_code"), enabled=True))
    rare = Q(night.made_since(night.eve - SKIPPED_WITHIN), state__in=[State.SKIPPED, State.CANCELLED])
    runs = Run.objects.filter(night.readable, Q(state__in=[*PROBLEMS, State.STOPPED]) | rare)
    return runs.filter(is_enabled | Q(entry_code=""))


def _undone(night: OneNight) -> tuple[list[Undone], Counter[date]]:
    """The runs that the current report does not show, the latest first; and by date, the slots dropped lately."""
    later = Night.objects.filter(pk=OuterRef("night"), date__gt=OuterRef("date"))
    is_dropped = nights.NOT_MADE_UP & Q(Exists(later))
    lately = Q(ended__gte=night.now - DROPPED_FOR, date__lt=night.day)
    runs = _still_wanted(night).filter(is_dropped & lately | ~is_dropped & _of_earlier_nights(night), nights.REPAIRABLE)
    tries = Run.objects.doing_outer_work()
    settled = tries.filter(CLOSED | Q(Exact(Lower("state"), State.SUCCEEDED)), pk__gt=OuterRef("pk"))
    runs = runs.unrepaired().exclude(CLOSED).filter(~Exists(settled))
    once_per = entries_with_once_per().filter(code=OuterRef("entry_code"))
    is_certain = Q(parent=None) & ~Exists(once_per) & ~Exists(tries.in_states(State.SUCCEEDED))
    flags = (ExpressionWrapper(each, BooleanField()) for each in (is_dropped, is_certain))
    rows = list(runs.values_list("pk", "date", "due", _night_date(), *flags))
    undone = [Undone(pk, _day(night, *dates), certain) for pk, *dates, dropped, certain in rows if not dropped]
    return sorted(undone, reverse=True), Counter(day for _, day, *_, dropped, _ in rows if dropped)


def _open_runs(night: OneNight, ids: list[int]) -> dict[date, list[Run]]:
    """Among these, and those that someone has in hand."""
    in_hand = Run.objects.filter(night.readable, pk__in=ProblemLink.objects.in_hand().values("run"))
    chosen = Run.objects.filter(Q(pk__in=ids) | Q(pk__in=in_hand.filter(_of_earlier_nights(night)).values("pk")))
    by_night = defaultdict(list)
    for run in nights.bad_runs(chosen.annotate(night_date=_night_date()), night.timing, night.companies).open:
        if run.night_id or not run.due or nights.is_timed_in_window(run, night.timing):
            by_night[_day(night, run.date, run.due, vars(run)["night_date"])].append(run)
    return {day: its for day, its in by_night.items() if day < night.day}


def _night_date() -> Subquery:
    return Subquery(Night.objects.filter(pk=OuterRef("night")).order_by().values("date"))


def _day(night: OneNight, own: date, due: datetime | None, taken_on: date | None) -> date:
    """The date whose repair covers a run."""
    return taken_on or (night.timing.tonight(due) if due else own)


def _of_earlier_nights(night: OneNight) -> Q:
    # Coalesced, or the database might go by the nights, and read every run that they took.
    its_night = Coalesce("night_id", 0)
    has_none = Q(Exact(its_night, 0))
    earlier = Night.objects.filter(date__lt=night.day).order_by().values("pk")
    which = Q(In(its_night, Subquery(earlier))) & ~Q(date=night.day) | has_none & NIGHT_SLOT
    if window := night.timing.window:
        time = TruncTime("due", tzinfo=window.zone)
        after, before = Q(GreaterThanOrEqual(time, window.start)), Q(LessThan(time, window.end))
        in_window = after & before if window.start < window.end else after | before
        timed = has_none & Q(ended__lt=night.since) & ~Q(slot="") & ~nights.HAS_ONLY_INTERVALS
        which |= timed & ~Q(cause_code=Code.NOT_MADE_UP) & in_window
    return which
