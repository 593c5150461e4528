"""Prunes runs, by age and by number, and their output and saved lists."""

from datetime import timedelta
from typing import Any

from django.db.models import Count, Exists, Max, OuterRef, Q

from execution.models import Cursor, Night, Run, SignOff, State, StepLog
from execution.models.lists import SavedList
from execution.models.messages import Message
from execution.models.run_queries import NIGHT_SLOT, PROBLEM, RunQuerySet
from execution.policy.timing import DAY
from execution.retention import marks
from execution.retention.in_hand import runs_in_hand
from execution.retention.needed import still_needed
from execution.retention.sweep import RECENT, Rows, Sweep, delete
from execution.retention.terms import Terms
from execution.runs import sign_offs

KEPT_LONGER = PROBLEM | Q(state=State.STOPPED)
TASK = Q(entry_code="")
LANE_AND_DATE = ("entry_code", "group", "company", "date")
OUTPUT_REMOVED = "[The output is no longer kept.]"


def prune_lists(sweep: Sweep, terms: Terms) -> None:
    for period, whose in terms.periods("keep_lists", field="run__entry_code"):
        old = SavedList.objects.filter(whose, created__lt=sweep.now - period, run__ended__isnull=False)
        sweep.remove("saved lists", old.filter(~_has_mail_to_send("run")).exclude(run__in=_shown_to_people()))


def prune_problems(sweep: Sweep, terms: Terms) -> None:
    for period, whose in terms.periods("keep_runs", "keep_problems"):
        # A repair reads how far the runs before it had come, so they go together, the first one first.
        young_repairs = Run.objects.filter(repair_of=OuterRef("pk"), ended__gte=sweep.now - period)
        old = _free(sweep, terms).filter(
            KEPT_LONGER, whose, _older_than(sweep, period), ~_has_lists(), ~Exists(young_repairs)
        )
        spare = _still_asked_about(sweep, KEPT_LONGER & whose, period)
        while sweep.remove("runs", old, _delete_runs, spare):
            pass


def prune_routine_runs(sweep: Sweep, terms: Terms) -> None:
    for period, whose in terms.periods("keep_runs"):
        is_old = whose & _older_than(sweep, period)
        spare = _still_asked_about(sweep, ~KEPT_LONGER & whose, period) | _making_good(is_old)
        sweep.remove("runs", _free(sweep, terms).filter(~KEPT_LONGER, is_old, ~_has_lists()), _delete_runs, spare)


def prune_by_number(sweep: Sweep, terms: Terms) -> None:
    """Problems are counted apart, so that successes never push one out. An entry's night runs go by age alone."""
    free = _free(sweep, terms).unrepaired().filter(TASK | (Q(night=None) & ~NIGHT_SLOT))
    for code, count in Run.objects.values_list("entry_code").annotate(Count("pk")):
        if count <= (most := terms.of(code).keep_at_most):
            continue
        lanes = Run.objects.filter(entry_code=code).values(*(["group", "company"] if code else ["name"]))
        for lane in lanes.annotate(count=Count("pk")).filter(count__gt=most):
            del lane["count"]
            for kind in (~KEPT_LONGER, KEPT_LONGER):
                runs = kind & Q(entry_code=code, ended__isnull=False, **lane)
                for newest in Run.objects.filter(runs).order_by("-pk").values_list("pk", flat=True)[most : most + 1]:
                    spare = _last_of_each_day(Run.objects.filter(runs))
                    sweep.remove("runs", free.filter(runs, pk__lte=newest), _delete_runs, spare)


def prune_output(sweep: Sweep, terms: Terms) -> None:
    printed = StepLog.objects.exclude(output__in=["", OUTPUT_REMOVED])
    for period, whose in terms.periods("keep_output"):
        old = Run.objects.filter(~KEPT_LONGER, whose, _older_than(sweep, period))
        sweep.remove(
            "outputs",
            old.filter(Exists(printed.filter(run=OuterRef("pk")))),
            lambda runs: printed.filter(run__in=runs).update(output=OUTPUT_REMOVED),
        )


def _free(sweep: Sweep, terms: Terms) -> RunQuerySet:
    """The runs that have ended, and on which nothing rests."""
    recent = Q(ended__gte=sweep.now - RECENT)
    unended = Run.objects.open()
    cursors = Cursor.objects.filter(entry_code=OuterRef("entry_code"), group=OuterRef("group"))
    return Run.objects.filter(
        ~(Q(state=State.SUCCEEDED) & Q(entry_code__in=terms.once_per)),
        ~(recent & (TASK | Q(night__isnull=False))),
        Q(night=None) | ~Exists(Night.objects.filter(pk=OuterRef("night"), ended=None)),
        # A caller that found its called run gone would call again.
        Q(root=None) | ~Exists(unended.filter(pk=OuterRef("root"))),
        # A past night can run a slot that its cursor has yet to reach. Only this row keeps that from running twice.
        ~NIGHT_SLOT | ~Exists(cursors.filter(next_date__lte=OuterRef("date"))),
        ~Exists(unended.filter(repair_of=OuterRef("pk"), repair_of__isnull=False)),
        ~_has_mail_to_send("pk"),
        ~Q(pk__in=_shown_to_people() | runs_in_hand()),
        # Without its repair, a failure would be repaired again.
        repair_of=None,
        ended__isnull=False,
    )


def _shown_to_people() -> set[int]:
    """The runs whose steps and lists an open manual step shows."""
    asking = SignOff.objects.open().select_related("run")
    return {step["run"] for each in asking for step in sign_offs.steps_before(each.run)}


def _has_mail_to_send(run: str) -> Exists:
    return Exists(Message.objects.filter(run=OuterRef(run), next_try__isnull=False))


def _has_lists() -> Exists:
    return Exists(SavedList.objects.filter(run=OuterRef("pk")))


def _older_than(sweep: Sweep, period: timedelta) -> Q:
    """No run that had ended by then has a later date, in any zone. Dates have an index, and ends have none."""
    return Q(ended__lt=sweep.now - period, date__lte=(sweep.now - period + DAY).date())


def _last_of_each_day(runs: Rows) -> set[int]:
    """All that `needs` and leading entries ask of a lane and date."""
    return set(runs.values(*LANE_AND_DATE, "state").annotate(last=Max("pk")).values_list("last", flat=True))


def _still_asked_about(sweep: Sweep, which: Q, period: timedelta) -> set[int]:
    recent = Run.objects.filter(which, ~TASK, date__gte=(sweep.now - RECENT).date())
    spare = _last_of_each_day(recent) if period < RECENT + 2 * DAY else set()
    for needed in still_needed(sweep.now.date()):
        spare |= _last_of_each_day(Run.objects.filter(which, needed, _older_than(sweep, period)))
    return spare


def _making_good(which: Q) -> set[int]:
    """The successes that keep a failure of their lane and date from being repaired."""
    # With the state in the query, SQLite would walk through every success instead of the few old dates.
    old = Run.objects.filter(which, ~TASK).values_list("pk", "state", *LANE_AND_DATE)
    last: dict[tuple[Any, ...], int] = {}
    for row in old.iterator():
        if row[1] == State.SUCCEEDED:
            last[row[2:]] = max(row[0], last.get(row[2:], 0))
    if not last:
        return set()
    problems = Run.objects.filter(KEPT_LONGER, date__lte=max(day for *_, day in last)).values_list(*LANE_AND_DATE)
    return {last[key] for key in problems.distinct() if key in last}


def _delete_runs(runs: Rows) -> int:
    marks.note_removal(runs)
    return delete(runs.only("pk"))
