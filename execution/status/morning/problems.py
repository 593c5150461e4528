"""Groups the runs that ended badly by their cause, and puts each blocked run under the run that blocked it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import BigIntegerField, Case, Count, Exists, Max, OuterRef, Q, Sum, When
from django.db.models.lookups import IsNull

from calendars.phrases import counted, first_few, spelled
from execution.models import PROBLEMS, Run, State
from execution.models.causes import OVERLAPS, Cause, Code
from execution.models.problems import ProblemLink, ProblemRecord, is_closed, record_of
from execution.models.run_queries import NIGHT_SLOT
from execution.notifications.alerts import SKIPS_IN_A_ROW
from execution.notifications.grouping import cause_key, without_company
from execution.policy import nights
from execution.policy.sentences import as_columns
from execution.policy.timing import DAY
from execution.policy.values.parameters import variant_in_words
from execution.runs.transitions import ENGINE_DIED
from execution.status.morning.night import OneNight

MOST_NAMED, MOST_OUTSIDE, LONGEST_SHOWN = 6, 300, 500
_IS_ONE_OF_A_KIND = Q(catch_up__isnull=False) | Q(variant__isnull=False)
VERBS: dict[str, str] = {
    State.FAILED: "failed",
    State.HANDLED: "failed, and the failure steps ran",
    State.RUNNING: "{} interrupted",
}


@dataclass
class Problem:
    """Runs that ended badly for one reason, and the runs that they blocked."""

    runs: list[Run] = field(default_factory=list)
    blocked: list[Run] = field(default_factory=list)
    # Other runs have done the work since.
    is_over: bool = False
    # Outside the night run, `runs` has only the latest of each lane. `times` counts all, and `latest` is the last end.
    times: int = 0
    latest: datetime | None = None

    @property
    def first(self) -> Run:
        return self.runs[0]

    @property
    def record(self) -> ProblemRecord | None:
        return record_of(self.first)

    @property
    def is_closed(self) -> bool:
        return not self.is_over and is_closed(self.first)

    @property
    def can_be_taken(self) -> bool:
        """An interrupted run has not ended, and an interval's skipped slots leave no work undone."""
        first = self.first
        return bool(first.ended) and not self.is_over and (first.is_problem or first.state != State.SKIPPED)

    @property
    def title(self) -> str:
        first, times = self.first, self.times or len(self.runs)
        verb = VERBS.get(first.state, f"{{}} {first.state}")
        if first.state == State.SKIPPED and not first.is_problem:
            verb += " again and again"
        if len({(run.entry_code, run.name) for run in self.runs}) > 1:
            return f"{counted(times)} {verb.format('were')}, all for one reason"
        how_often = f" ({counted(times)})" if times > 1 else ""
        if first.file_name and len(self.runs) == 1:
            return f"{first} {verb.format('was')}{how_often}"
        return f"{first if len(self.runs) == 1 else first.name} {verb.format('was')}{self._for_what}{how_often}"

    @property
    def _for_what(self) -> str:
        """The values and the caught-up dates that tell its runs apart."""
        dates = [spelled(day) for day in sorted({run.date for run in self.runs if run.catch_up_id and run.due})]
        values = dict.fromkeys(f"“{variant_in_words(run)}”" for run in self.runs[:MOST_OUTSIDE] if run.variant)
        return f" for {first_few(named, 3)}" if (named := [*dates, *values]) else ""

    @property
    def cause(self) -> Cause | None:
        """None for a run that has only its message."""
        return self.first.cause

    @property
    def message(self) -> str:
        return self.first.message

    @property
    def is_plain(self) -> bool:
        """Whether its cause tells all, briefly. A message can also hold further failed reports, or a long error."""
        return bool(self.cause) and len(self.message) <= LONGEST_SHOWN and "\n" not in self.message

    @property
    def repair_failed(self) -> bool:
        return any(run.repair_of_id for run in self.runs)


def of_the_night(night: OneNight) -> list[Problem]:
    """The open ones first."""
    bad = night.bad_runs
    return [*grouped([*bad.open, *bad.closed]), *grouped(bad.made_good, is_over=True)]


def grouped(runs: Iterable[Run], *, is_over: bool = False) -> list[Problem]:
    """The problems with the most runs come first."""
    runs = sorted(runs, key=lambda run: (run.rank, run.pk))
    roots, groups = roots_of(runs), _ByCause(is_over=is_over)
    problems = {run.pk: groups.add(run) for run in runs if roots[run.pk] is run}
    for run in runs:
        if roots[run.pk] is not run:
            problems[roots[run.pk].pk].blocked.append(run)
    return sorted(groups.problems, key=lambda problem: -len(problem.runs) - len(problem.blocked))


def interrupted(night: OneNight) -> list[Problem]:
    """The runs whose engine has died, and that no other engine has accounted for yet."""
    own = {each.pk for each in night.night_runs}
    runs = [run for run in night.running if night.serving.is_interrupted(run)]
    runs = [run for run in runs if night.is_current or run.night_id in own]
    for run in runs:
        vars(run).update(as_columns(Cause(Code.DIED, what=ENGINE_DIED)))
    return grouped(runs)


def outside_the_night(night: OneNight) -> list[Problem]:
    """Those of timed and interval runs, starts by hand and tasks. The open ones first."""
    times = _latest_of_each_lane(night)
    later = Run.objects.like_outer().filter(pk__gt=OuterRef("pk")).in_states(State.SUCCEEDED)
    # An entry's next slot shows that it works again. What is caught up is for its own date alone.
    is_next = Q(catch_up=None, date__gt=OuterRef("date")) & Q(IsNull(OuterRef("catch_up"), True))
    later = later.filter(Q(date=OuterRef("date")) | is_next)
    found = Run.objects.filter(pk__in=times).select_related("problem_link__record")
    runs = [
        run
        for run in found.annotate(has_succeeded=Exists(later)).order_by("-id")
        # An older one is in hand, or has no next slot to do its work. If it is a night's, it is listed with that night.
        if (run.ended and run.ended >= night.since)
        or not (run.has_succeeded or run.is_night_slot or nights.is_timed_in_window(run, night.timing))
    ]
    over = {run.pk for run in runs if run.has_succeeded}
    # A repair covers the timed slots in the window, and for those only a success for the same date counts.
    in_window = (run for run in runs if nights.is_timed_in_window(run, night.timing))
    if covered := {run.pk for run in in_window if run.state != State.SKIPPED}:
        bad = nights.bad_runs(Run.objects.filter(pk__in=covered), night.timing, night.companies)
        over = (over | covered) - {run.pk for run in (*bad.open, *bad.closed)}
    groups = {False: _ByCause(is_over=False), True: _ByCause(is_over=True)}
    roots, problems = roots_of(runs), {}
    heads = [run for run in runs if roots[run.pk] is run or (run.pk in over) != (roots[run.pk].pk in over)]
    for run in heads:
        problem = problems[run.pk] = groups[run.pk in over].add(run)
        problem.times, problem.latest = problem.times + times[run.pk], problem.latest or run.ended
    for run in runs:
        if run.pk not in problems:
            problems[roots[run.pk].pk].blocked.append(run)
    return [*groups[False].problems, *groups[True].problems]


def _latest_of_each_lane(night: OneNight) -> dict[int, int]:
    """By the id of a lane's latest run in each state and with each kind of cause, how many slots ended so."""
    # A slot that the night's repair covers must not be hidden behind a later run that it does not.
    window = night.timing.window
    hours = Q(due__gte=window.opens(night.day), due__lt=window.closes(night.day)) if window else Q(pk=None)
    covered = hours & ~Q(slot="") & ~nights.HAS_ONLY_INTERVALS
    # A task may have been made long before it fails. A log can hold very many of the other three states.
    others = Q(night.made_since(night.day - 7 * DAY), state__in=[State.SKIPPED, State.STOPPED, State.CANCELLED])
    others &= Q(cause_code__in=OVERLAPS) | covered & nights.REPAIRABLE
    ended = Run.objects.filter(
        night.readable, Q(state__in=PROBLEMS) | others, nights.outermost(night.companies), night=None
    )
    in_hand = Q(pk__in=ProblemLink.objects.in_hand().values("run")) if night.is_current else Q()
    stays = Q(state__in=PROBLEMS, problem_link__record__closed=None) & _IS_ONE_OF_A_KIND if night.is_current else Q()
    ended = ended.filter(Q(ended__range=(night.since, night.until)) | in_hand | stays).unrepaired()
    ended = ended.exclude(night.own_slots | NIGHT_SLOT & Q(catch_up__isnull=False))
    columns = ("entry_code", "name", "group", "company", "state", "cause_code")
    # One task's record says nothing of another's.
    record = Case(
        When(_IS_ONE_OF_A_KIND, then="id"),
        When(entry_code="", then="problem_link__record"),
        output_field=BigIntegerField(),
    )
    alike = ended.values_list(*columns, Case(When(covered, then=1), default=0), record)
    latest = alike.annotate(last=Max("id"), times=Sum("slots"), runs=Count("*")).order_by("-last")
    if len(rows := list(latest[:MOST_OUTSIDE])) == MOST_OUTSIDE:
        # Very many failed files must not hide the other problems.
        rows = list(dict.fromkeys([*rows, *latest.filter(arrival=None)[:MOST_OUTSIDE]]))
    counts: Counter[object] = Counter()
    for row in rows:
        counts[row[:5]] += row[-1]
    return {row[-3]: row[-2] for row in rows if row[4] != State.SKIPPED or counts[row[:5]] >= SKIPS_IN_A_ROW}


class _ByCause:
    def __init__(self, *, is_over: bool) -> None:
        self.is_over, self.problems = is_over, list[Problem]()
        self._known: dict[object, Problem] = {}

    def add(self, run: Run) -> Problem:
        key, record = cause_key(run), record_of(run)
        keys = [(run.state, record, key), (run.state, record, without_company(key, run.company))]
        if (problem := self._known.get(keys[0]) or self._known.get(keys[1])) is None:
            self.problems.append(problem := Problem(is_over=self.is_over))
        self._known |= dict.fromkeys(keys, problem)
        problem.runs.append(run)
        return problem


def roots_of(runs: Sequence[Run]) -> dict[int, Run]:
    """By id, the run at the start of the chain that blocked it. For most that is the run itself."""
    known: dict[object, Run] = {run.pk: run for run in runs}
    known |= {(run.entry_code, str(run)): run for run in runs}
    if repairs := {run.work: run for run in runs if run.repair_of_id}:
        # A blocker that has been repaired, and has failed again.
        earlier = Run.objects.in_bulk({_reference(run).get("run") for run in runs} - {None, *known})
        known |= {pk: repairs[run.work] for pk, run in earlier.items() if run.work in repairs}
    roots: dict[int, Run] = {}
    for run in runs:
        chain, root = {run.pk}, run
        while root.pk not in roots and (blocker := _blocker(root, known)) and blocker.pk not in chain:
            if is_closed(blocker) != is_closed(root):
                break
            chain.add(blocker.pk)
            root = blocker
        roots |= dict.fromkeys(chain, roots.get(root.pk, root))
    return roots


def _blocker(run: Run, known: dict[object, Run]) -> Run | None:
    other = _reference(run)
    return known.get(other.get("run") or (other.get("entry"), other.get("name")))


def _reference(run: Run) -> dict[str, Any]:
    """To what blocked it. A cause may give no run's id."""
    details = (run.cause_details or {}) if run.state == State.BLOCKED else {}
    return details.get("other") or details.get("leading") or {}
