"""The sum of a night: due = succeeded + each other state + still to run."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.db.models import Case, Count, Exists, ExpressionWrapper, Max, Min, OuterRef, Q, Value, When
from django.db.models.fields import BooleanField
from django.db.models.functions import Coalesce

from execution.models import Run, State, Trigger
from execution.models.run_queries import RunQuerySet
from execution.policy.nights import REPAIRABLE_STATES, outermost
from execution.status.morning import by_hand
from execution.status.morning.night import OneNight
from execution.status.serving import Serving

DUE, TO_RUN, REPAIRED, WARNED, INTERRUPTED = "due", "to-run", "repaired", "warned", "interrupted"
MADE_GOOD = "made-good"
STATES = [state for state in State.values if state not in (State.WAITING, State.RUNNING)] + [
    INTERRUPTED,
    State.RUNNING.value,
]
LABELS = {
    DUE: "due",
    **{state: state for state in STATES},
    **by_hand.LABELS,
    MADE_GOOD: "made good",
    TO_RUN: "still to run",
    REPAIRED: "repaired",
    WARNED: "succeeded with a warning",
}


class Batch(NamedTuple):
    """The runs of a night that agree in the first nine fields."""

    category: str
    rank: int
    state: str
    warning: bool
    is_repair: bool
    was_repaired: bool
    is_called: bool
    is_catch_up: bool
    # One of the kinds in `by_hand`, or nothing.
    hand: str
    runs: int
    start: datetime | None
    end: datetime | None


@dataclass(frozen=True)
class Figure:
    key: str
    count: int

    @property
    def label(self) -> str:
        return LABELS[self.key]


class Figures:
    """All are counted in one query, so they add up even while the night is under way."""

    def __init__(self, night: OneNight) -> None:
        batches = _batches(night)
        self.batches = [batch for batch in batches if not batch.is_called]
        self.may_have_problems = any(batch.state in REPAIRABLE_STATES and not batch.was_repaired for batch in batches)
        counted = [batch for batch in self.batches if not batch.was_repaired]
        self.counts = Counter({TO_RUN: len(night.untaken)})
        for batch in counted:
            self.counts[batch.hand or (TO_RUN if batch.state == State.WAITING else batch.state)] += batch.runs
        if self.may_have_problems:
            made_good = Counter(run.state for run in night.made_good) & self.counts
            self.counts.subtract(made_good)
            self.counts[MADE_GOOD] = made_good.total()
        self.due = self.counts.total()
        good = [batch for batch in counted if batch.state == State.SUCCEEDED and not batch.hand]
        self.repaired = sum(batch.runs for batch in good if batch.is_repair)
        self.warned = sum(batch.runs for batch in good if batch.warning)
        self.open = sum(batch.runs for batch in counted if batch.state in (State.WAITING, State.RUNNING))

    @property
    def terms(self) -> list[Figure]:
        keys = [*STATES, MADE_GOOD, *by_hand.LABELS, TO_RUN]
        return [Figure(key, self.counts[key]) for key in keys if self.counts[key] or key in (State.SUCCEEDED, TO_RUN)]

    def __str__(self) -> str:
        return f"{self.due:,} due = {' + '.join(f'{term.count:,} {term.label}' for term in self.terms)}"


def runs_behind(night: OneNight, key: str) -> RunQuerySet:
    """`DUE` and `TO_RUN` also stand for the night's untaken slots."""
    if key == DUE:
        return night.counted
    runs = night.counted.alias(hand=by_hand.kind())
    if key == MADE_GOOD or key in REPAIRABLE_STATES:
        made_good = Q(pk__in=[run.pk for run in night.made_good])
        return runs.filter(made_good) if key == MADE_GOOD else runs.in_states(key).filter(~made_good, hand="")
    if key in by_hand.LABELS:
        return runs.filter(hand=key)
    more = {REPAIRED: Q(repair_of__isnull=False), WARNED: Q(warning=True)}.get(key)
    if key in (INTERRUPTED, State.RUNNING):
        dead = night.serving.interrupted_runs
        return night.counted.running().filter(dead if key == INTERRUPTED else ~dead)
    state = State.SUCCEEDED if more else State.WAITING if key == TO_RUN else key
    return runs.in_states(state).filter(more or Q(), hand="")


def shown_state(serving: Serving) -> Case:
    """A run's state, or `INTERRUPTED` for a running one whose engine has died."""
    return Case(When(serving.interrupted_runs, then=Value(INTERRUPTED)), default="state")


def _batches(night: OneNight) -> list[Batch]:
    rows = night.runs_and_calls.annotate(
        is_called=ExpressionWrapper(~outermost(night.companies), BooleanField()),
        shown=shown_state(night.serving),
        is_repair=ExpressionWrapper(Q(repair_of__isnull=False), BooleanField()),
        was_repaired=Exists(Run.objects.filter(repair_of=OuterRef("pk"))),
        is_catch_up=ExpressionWrapper(Q(trigger=Trigger.CATCH_UP), BooleanField()),
        hand=by_hand.kind(),
    ).values_list("category", "rank", "shown", *Batch._fields[3:9])
    start = Coalesce("started", "ended")
    end = Case(When(state=State.LOST, then=start), default="ended")
    totals = rows.annotate(runs=Count("*"), start=Min(start), end=Max(end))
    return [Batch(*row) for row in totals]
