"""The waiting runs whose turn it is, for one engine."""

from dataclasses import dataclass, field
from datetime import date, datetime
from functools import lru_cache
from typing import Any

from django.db.models import Exists, OuterRef, Q, Subquery, TextField, UUIDField
from django.db.models.functions import Cast

from calendars.models import Entry, Revision
from execution.access import switches
from execution.db.prepared import Param, Prepared
from execution.models import Engine, Night, Run, State
from execution.models.engine import in_category
from execution.models.interventions import Intervention
from execution.models.run_queries import UNDER_WAY
from execution.policy import order

ALIVE, LIGHT, HEAVY, HELD_NIGHT, UNHELD_NIGHT = range(5)
OF_THE_NIGHT = Q(night=Param("night"))
STANDING = f"""
select {ALIVE}, id, cast(null as bigint) from {Engine._meta.db_table} where id = %s and ended is null
union all select case when heavy then {HEAVY} else {LIGHT} end, id, null from {Run._meta.db_table}
    where engine_id = %s and state = '{State.RUNNING}'
union all select case when holder_id is null then {UNHELD_NIGHT} else {HELD_NIGHT} end, id, gathered_to
    from {Night._meta.db_table} where ended is null and (holder_id = %s or holder_id is null)
"""


@dataclass(frozen=True)
class Scope:
    """What one engine may take. `runs` are the only ones, with their catch-up and their calls, for a single start."""

    engine: Engine
    runs: tuple[int, ...] = ()
    # `Facts.led`, by the time from which it has been kept.
    led: dict[datetime, set[tuple[int, date, str]]] = field(default_factory=dict)


@dataclass(frozen=True)
class Queue:
    """Best first. Each run also has the annotations that `_first` names."""

    runs: list[Any]
    free: int


def look(scope: Scope, most: int, *, to_claim: bool = False) -> Queue:
    """`to_claim` locks the runs, and passes over those that another worker has locked."""
    engine = scope.engine
    reading, standing = switches.read_beside(STANDING, [engine.pk] * 3)
    kinds = [kind for kind, *_ in standing]
    free = engine.workers - kinds.count(LIGHT) - kinds.count(HEAVY)
    if ALIVE not in kinds or free <= 0 or reading.is_copy:
        return Queue([], 0)
    allowed = reading.unpaused
    keeps_one_free = kinds.count(HEAVY) >= order.most_heavy(engine)
    if allowed:
        # A run that has begun is not new work, and finishes during a pause.
        allowed |= UNDER_WAY
    allowed &= Q(heavy=False) if keeps_one_free else Q()
    runs = []
    if engine.kind == Engine.Kind.START:
        runs += _first(allowed & _own(scope.runs), False, most, to_claim).instances()
    elif engine.kind == Engine.Kind.ENGINE:
        runs += _first(allowed & in_category(engine.category) & Q(night=None), False, most, to_claim).instances()
    for kind, night, gathered_to in standing:
        if kind == UNHELD_NIGHT and engine.kind == Engine.Kind.ENGINE:
            # What an interrupted night run had begun holds its lane and its lock, so it is finished here.
            begun = allowed & in_category(engine.category) & UNDER_WAY & OF_THE_NIGHT
            runs += _first(begun, False, most, to_claim).instances(night=night)
        if kind != HELD_NIGHT:
            continue
        in_turn = _first(allowed, True, most, to_claim).instances(night=night)
        in_turn = [run for run in in_turn if gathered_to is None or run.turn <= gathered_to]
        # The sequence decides only what may begin. A lower number may be waiting for the lock of one that has.
        runs += in_turn or _first(allowed & UNDER_WAY & OF_THE_NIGHT, False, most, to_claim).instances(night=night)
    return Queue(sorted(runs, key=order.engine_key)[:most], free)


@lru_cache(10)
def _own(ids: tuple[int, ...]) -> Q:
    of_their_catch_up = Q(catch_up__in=Subquery(Run.objects.filter(pk__in=ids).values("catch_up")))
    is_called = Exists(Run.objects.filter(of_their_catch_up, pk=OuterRef("root")))
    return Q(pk__in=ids) | Q(root__in=ids) | of_their_catch_up | Q(is_called)


@lru_cache(100)
def _first(condition: Q, of_a_night: bool, most: int, to_claim: bool) -> Prepared[Run]:
    runs = Run.objects.queued().filter(condition)
    if of_a_night:
        lowest = Run.objects.holding_their_turn().filter(night=Param("night")).order_by("turn").values("turn")[:1]
        runs = runs.filter(night=Param("night"), turn=Subquery(lowest))
        later = Run.objects.doing_outer_work().filter(pk__gt=OuterRef("pk"))
        runs = runs.annotate(has_later_success=Exists(later.in_states(State.SUCCEEDED)))
    lane = {name: OuterRef(name) for name in ("entry_code", "group", "company")}
    document = Revision.objects.filter(pk=OuterRef("revision")).order_by().values("document")
    annotated = runs.annotate(
        current_revision=Subquery(
            Entry.objects.filter(code=OuterRef("entry_code")).order_by().values("revision"), UUIDField()
        ),
        document_json=Cast(Subquery(document), TextField()),
        has_intervention=Exists(Intervention.objects.filter(date=OuterRef("date"), entry_code=OuterRef("entry_code"))),
        shares_lane=Exists(Run.objects.open().filter(**lane).exclude(pk=OuterRef("pk"))),
    )
    # The night is the same for all. PostgreSQL does not see that of a NULL, and would sort the queue for each claim.
    annotated = annotated.order_by("night_id", *order.QUEUE_ORDER)
    return Prepared(
        lambda: (annotated.select_for_update(skip_locked=True, no_key=True) if to_claim else annotated)[:most]
    )
