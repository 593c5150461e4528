"""Which night a night run is for, which is last night, which runs are a night's, and which of them are problems."""

from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Case, Exists, F, Min, OuterRef, Q, QuerySet, Subquery, UUIDField, When
from django.db.models.functions import Coalesce

from calendars.documents.faults import Refused
from calendars.models.entry import entries_with_once_per
from calendars.rights import EVERY_COMPANY, CompanyScope
from execution import clock
from execution.models import PROBLEMS, Cursor, Night, Run, State, StepLog
from execution.models.causes import SKIPS, Code
from execution.models.engine import in_category
from execution.models.problems import is_closed
from execution.models.revisions import definitions_of
from execution.models.run_queries import PROBLEM, RunQuerySet
from execution.policy import order
from execution.policy.making_good import undone_since
from execution.policy.repeats import period_of
from execution.policy.timing import DAY, Timing

CARRY_ON_WITHIN = timedelta(hours=12)
REPAIRABLE = PROBLEM | Q(state=State.STOPPED) | Q(state=State.CANCELLED, repair_of__isnull=False)
REPAIRABLE_STATES = (*PROBLEMS, State.STOPPED, State.SKIPPED, State.CANCELLED)
# A slot of an earlier date that its entry does not make up. Only a repair of that date runs it.
NOT_MADE_UP = Q(state=State.MISSED, cause_code__in=(Code.NOT_MADE_UP, Code.TOO_LATE))
LEFT_OUT_BY_HAND = Q(cause_code__in=SKIPS)
_INTERVALS = Cursor.objects.filter(kind=Cursor.Kind.INTERVAL, removed=False)
_OTHER_SCHEDULES = Cursor.objects.filter(entry_code=OuterRef("entry_code"), removed=False).exclude(
    kind__in=[Cursor.Kind.INTERVAL, Cursor.Kind.STARTUP]
)
HAS_AN_INTERVAL = Q(entry_code__in=_INTERVALS.values("entry_code"))
# `is_interval_run`, for a query of runs that have no night.
HAS_ONLY_INTERVALS = Q(entry_code__in=_INTERVALS.filter(~Exists(_OTHER_SCHEDULES)).values("entry_code"))


class BadRuns(NamedTuple):
    """Runs that ended badly and have no repair: those whose work is still undone, and those that another run did."""

    open: list[Run]
    made_good: list[Run]
    # Their work is undone too, and someone has closed their problem.
    closed: Sequence[Run] = ()


def unfinished_date(category: str, now: datetime) -> date | None:
    unfinished = Night.objects.filter(category=category, ended=None, past=False, repairing=False, parked=None)
    unfinished = unfinished.filter(opened__gte=now - CARRY_ON_WITHIN)
    return unfinished.order_by("date").values_list("date", flat=True).last()


def choose_date(category: str, asked: date | None, timing: Timing, now: datetime) -> date:
    tonight = timing.tonight(now)
    if asked is not None:
        if asked > min(tonight, timing.today(now)):
            raise Refused(f"The night of {asked} lies in the future. It can only be looked at, with a dry run.")
        return asked
    if day := unfinished_date(category, now):
        return day
    if timing.window and not timing.window.is_open(now):
        parked = Night.objects.filter(category=category, ended=None).exclude(parked=None).order_by("date")
        if day := parked.values_list("date", flat=True).last():
            return day
        raise Refused(f"The night window, {timing.window}, is not open. Outside it, name the night's date.")
    return tonight


def opened(night: Night, timing: Timing, now: datetime) -> Night:
    """Set the times of a night that is opened now, or opened again. It is not saved here."""
    night.opened, night.ended, night.parked, night.past = now, None, None, night.date < timing.tonight(now)
    night.closes = timing.window.closes(night.date) if timing.window and not night.past else None
    return night


def is_abandoned(other: Night, by: Night, now: datetime, has_engine: Callable[[str], object]) -> bool:
    """Whether the second night takes over what the first has left waiting. `has_engine` is asked about a category."""
    is_before = other.date == by.date if by.past else other.date <= by.date
    if not is_before or other.pk == by.pk or other.ended or other.holder_id:
        return False
    is_new = not other.parked and other.opened >= now - CARRY_ON_WITHIN
    if is_new and other.repairing and other.for_engines:
        # A repair that no engine will take would hold up this night's runs of the same entries.
        return not has_engine(other.category)
    return not (is_new and (other.for_engines or not other.host))


def last_night(category: str = "", timing: Timing | None = None, *, is_overdue: bool = False) -> date:
    """The latest night that has begun, or should have. `is_overdue` says that tonight's run should have by now."""
    timing, now = timing or Timing(), clock.now()
    tonight = timing.tonight(now)
    latest = _night_runs(category).filter(date__lte=tonight).order_by("-date").values_list("date", flat=True).first()
    if latest == tonight:
        return tonight
    owed = Cursor.objects.filter(in_category(category)).aggregate(first=Min("next_date"))["first"] or date.max
    is_in_window = bool(timing.window and timing.window.is_open(now))
    is_first_ever = latest is None and (owed == tonight or (owed > tonight and is_in_window))
    if is_first_ever or (is_overdue and owed <= tonight):
        return tonight
    # With no window, a date on which no night slot was due is no night.
    return latest if latest and not timing.window and owed >= tonight else tonight - DAY


def latest_night_runs(category: str = "") -> list[Night]:
    """Last night's or, if it had none, those of the last night that had. Only those that began in their own night."""
    begun = _night_runs(category).filter(past=False).exclude(host="", repairing=False)
    return list(begun.filter(date=Subquery(begun.order_by("-date").values("date")[:1])).order_by("opened"))


def runs_of(night: Night) -> RunQuerySet:
    """What the night runs of its date took in its category, also one for all categories, or for one."""
    return Run.objects.filter(_taken_on(night.date), in_category(night.category))


def own_runs(day: date, category: str = "", night_runs: Sequence[Night] | None = None) -> RunQuerySet:
    """What that date's night runs took, and what a later one made up or recorded for that date."""
    return Run.objects.filter(_own(day, night_runs), in_category(category))


def runs_of_night(day: date, category: str = "", timing: Timing | None = None) -> RunQuerySet:
    """What a repair covers: the night's own runs, and the timed slots in its window."""
    which = _own(day)
    if window := (timing or Timing()).window:
        in_window = Q(date__range=(day - DAY, day + 2 * DAY), due__gte=window.opens(day), due__lt=window.closes(day))
        which |= in_window & Q(night=None) & ~Q(slot="")
    return Run.objects.filter(which, in_category(category))


def outermost(companies: CompanyScope) -> Q:
    """The runs that count by themselves. A called one is part of its caller, unless the reader cannot see that."""
    return Q(parent=None) | ~companies.rows("parent__company")


def went_badly(night: Night, companies: CompanyScope = EVERY_COMPANY) -> bool:
    """Whether it has an open problem, or dropped a slot of an earlier date that nothing has made good."""
    runs, timing = own_runs(night.date, night.category), Timing()
    # A ruined night has very many, and its latest few usually settle the question.
    latest = bad_runs(runs, timing, companies, most=200)
    if latest.open or (runs.in_states(*REPAIRABLE_STATES)[200:].exists() and bad_runs(runs, timing, companies).open):
        return True
    return bool(dropped_by(night, timing, companies))


def dropped_by(night: Night, timing: Timing, companies: CompanyScope = EVERY_COMPANY) -> list[Run]:
    """What interrupted nights had left waiting, this one recorded as missed, and nothing has made good."""
    earlier = Night.objects.filter(Q(ended=None) | Q(ended__gte=night.started), date__lt=night.date)
    if night.past or not (ids := list(earlier.values_list("pk", flat=True))):
        return []
    meanwhile = Q(created__lt=night.started, ended__range=(night.started, night.ended or clock.now()))
    dropped = Q(cause_code=Code.NOT_MADE_UP) | Q(cause_code=Code.WINDOW_CLOSED, night__closes__lt=night.started)
    runs = Run.objects.filter(meanwhile, dropped, in_category(night.category), night__in=ids)
    return bad_runs(runs, timing, companies).open


def problems_of(day: date, runs: RunQuerySet, timing: Timing, companies: CompanyScope = EVERY_COMPANY) -> BadRuns:
    """Among these runs of that night. A slot of an earlier date that it dropped is a problem of that date."""
    return bad_runs(runs.exclude(NOT_MADE_UP & Q(date__lt=day)), timing, companies)


def bad_runs(
    runs: RunQuerySet, timing: Timing, companies: CompanyScope = EVERY_COMPANY, most: int | None = None
) -> BadRuns:
    """In the order in which they were made. `most` reads only so many of the latest.

    A called run is left out where its caller failed because of it. Of several failures of one lane and date, the
    last stands for all.
    """
    rows = runs.in_states(*REPAIRABLE_STATES).filter(REPAIRABLE, companies.rows()).unrepaired().annotate(**_evidence())
    rows = rows.defer("counters", "resume_point", "task_document", "wait_limit").select_related("problem_link__record")
    # The sum keeps SQLite from walking the log by id.
    found: list[Any] = list(rows.order_by((F("id") + 0).desc())[:most])[::-1]
    latest = {
        run.work: run  # A later one takes its place.
        for run in found
        if run.caller_company not in companies or not _is_callers(run)
    }
    done, closed = _done_in_period(list(latest.values())), list[Run]()
    bad = BadRuns([], [], closed)
    for run in sorted(latest.values(), key=lambda run: run.pk):
        is_done = run.pk in done or run.has_later_success or _succeeded_in_between(run, timing)
        if is_done or not run.is_skipped_since:
            (bad.made_good if is_done else closed if is_closed(run) else bad.open).append(run)
    return bad


def is_interval_run(run: Run) -> bool:
    """Its next slot does its work, so no night answers for it."""
    rules = run.definition.schedules_of(run.group)
    return run.night_id is None and bool(rules) and all("every" in rule or "startup" in rule for rule in rules)


def is_timed_in_window(run: Run, timing: Timing) -> bool:
    """Whether it goes by the clock, and a night answers for it all the same."""
    return order.is_in_window(run, timing) and not is_interval_run(run)


def _night_runs(category: str) -> QuerySet[Night]:
    return Night.objects.filter(Q(category__in=["", category]) if category else Q())


def _taken_on(day: date) -> Q:
    return Q(night__in=list(Night.objects.filter(date=day).values_list("pk", flat=True)))


def _own(day: date, night_runs: Sequence[Night] | None = None) -> Q:
    taken = _taken_on(day) if night_runs is None else Q(night__in=night_runs)
    # After a restore, a night slot is recorded without a night run.
    its = Q(night__isnull=False) | Q(slot=day.isoformat())
    # A catch-up has no night, and may be a further try of a timed slot that a night run took.
    same = {name: OuterRef(name) for name in ("entry_code", "date", "slot", "group", "company")}
    tried = Run.objects.filter(**same).annotate(its_night=Coalesce("night_id", 0)).filter(its_night__gt=0)
    return taken | Q(its | Q(repair__gt=0) & ~Q(slot="") & Q(Exists(tried)), date=day)


def _evidence() -> dict[str, Any]:
    """The annotations that `bad_runs` and the three functions below read."""
    tries = Run.objects.doing_outer_work()
    successes = tries.in_states(State.SUCCEEDED)
    once_per = entries_with_once_per().filter(code=OuterRef("entry_code")).values("revision")
    main_steps = StepLog.objects.filter(run=OuterRef("parent"), is_failure_step=False)
    last_step = Subquery(main_steps.order_by("-position").values("position")[:1])
    return {
        "has_later_success": Exists(successes.filter(pk__gt=OuterRef("pk"))),
        "is_skipped_since": Exists(tries.filter(LEFT_OUT_BY_HAND, repair__gt=0, pk__gt=OuterRef("pk"))),
        "last_success": Subquery(successes.order_by("-ended").values("ended")[:1]),
        "once_per_revision": Subquery(once_per, output_field=UUIDField()),
        "caller_state": F("parent__state"),
        "caller_company": F("parent__company"),
        "caller_step": Case(When(parent__isnull=False, then=last_step)),
    }


def _is_callers(run: Any) -> bool:
    """Whether it is part of its caller's problem: called by a failure step, or by the step at which that failed."""
    if not run.parent_id or run.caller_state == State.SUCCEEDED:
        return " failure " in run.parent_step
    is_open = run.caller_state in (State.WAITING, State.RUNNING)
    return is_open or " failure " in run.parent_step or run.parent_step.endswith(f" main {run.caller_step}")


def _succeeded_in_between(run: Any, timing: Timing) -> bool:
    return bool(run.last_success and run.last_success > undone_since(run, timing))


def _done_in_period(runs: Sequence[Any]) -> set[int]:
    """The ids of the runs whose entry is marked `once_per`, and has a success in their period."""
    if not (marked := [run for run in runs if run.once_per_revision and not run.override]):
        return set()
    definitions = definitions_of(run.once_per_revision for run in marked)
    periods = {run: period_of(its, run.date) for run in marked if (its := definitions[run.once_per_revision]).once_per}
    days = [day for period in periods.values() for day in period] or [date.min]
    good = Run.objects.filter(entry_code__in={run.entry_code for run in periods}, date__range=(min(days), max(days)))
    rows = good.in_states(State.SUCCEEDED).values_list("variant", "entry_code", "group", "company", "date")
    successes = {(str(variant), *rest) for variant, *rest in rows}
    return {
        run.pk
        for run, (first, last) in periods.items()
        if any(
            (str(run.variant), *run.lane, first + number * DAY) in successes
            for number in range((last - first).days + 1)
        )
    }
