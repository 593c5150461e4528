"""Puts a waiting run to sleep, and wakes it when what it waits for has ended.

Each run also wakes by itself after a while, in case its wait has ended in some other way.
"""

from collections.abc import Collection
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import cycle
from typing import Any

from django.db.models import CharField, Q

from calendars.models import Lock
from execution.access import switches
from execution.db import prepared
from execution.db.prepared import Param, Prepared
from execution.models import Night, Run
from execution.models.interventions import CatchUp
from execution.models.revisions import MOST_AT_ONCE, definition_of
from execution.models.run_queries import concerns, for_company
from execution.policy.exclusion import HeldInLane, next_in_lane
from execution.policy.facts import Facts
from execution.policy.order import QUEUE_ORDER
from execution.policy.resting import callers_of, keys_behind
from execution.policy.sentences import as_columns
from execution.policy.verdicts import LEADING, SEVERAL_NEEDS, Wait, keys_of, lane_key, lock_key, need_key

SHORTEST_SLEEP, LONG_SLEEP = timedelta(seconds=1), timedelta(minutes=5)
RESTING_SLEEP = timedelta(days=30)
_HELD = Run.objects.filter(wake__isnull=False)
# These are asked with the write lock held, at the end of each run that is awaited or for each that must wait.
_ANY_HELD = Prepared(
    lambda: _HELD.filter(held_for__in=[Param(name, CharField()) for name in "abc"]).values_list("pk")[:1]
)
_WITH_SEVERAL_NEEDS = Prepared(
    lambda: _HELD.filter(held_for__startswith=SEVERAL_NEEDS).values_list("pk", "revision", "company")
)
_ENDED = Prepared(
    lambda: Run.objects.filter(pk=Param("id")).select_for_update(skip_locked=True, no_key=True).values_list("ended")
)
_UNENDED_NIGHTS = Prepared(lambda: Night.objects.filter(ended=None).values_list("pk"))
_TO_WAKE = Prepared(
    lambda: _HELD.filter(pk=Param("id")).select_for_update(skip_locked=True, no_key=True).values_list("pk")
)


def hold(run: Run, wait: Wait, now: datetime) -> None:
    columns, own = wait.columns, {"id": run.pk, "state": run.state}
    if run.held_for not in ("", wait.key):
        # It was woken as the next in a line, and is not taking that place.
        wake_next(run, run.held_for)
    if wait.until:
        prepared.update(Run, own, columns | {"held_for": "", "wake": wait.until})
        wake_next(run, lane_key(run.entry_code))
        return
    since = wait.since(run, now)
    if wait.is_hold:
        prepared.update(Run, own, columns | {"held_since": since, "wake": wait.ends or now + RESTING_SLEEP})
        if wait.aside:
            stand_callers_aside(run)
        wake_for_rest()
        return
    # Ever less often, or thousands of waiting runs would starve those behind them.
    if all(map(_will_wake, (wait.on, *wait.or_on))):
        sleep = RESTING_SLEEP if wait.resting else max((now - since) / 2, LONG_SLEEP)
    else:
        sleep = min((now - since) / 2, LONG_SLEEP)
    wake = now + max(sleep, SHORTEST_SLEEP)
    prepared.update(
        Run, own, columns | {"held_since": since, "wake": min(wake, since + run.wait_limit) if wait.limited else wake}
    )
    if wait.for_all:
        _hold_its_peers(run, wake, columns, now)
    if wait.resting and wait.resting.pk != run.waits_on:
        stand_callers_aside(run)
        _HELD.filter(held_for__in=keys_behind(run, Facts()), waits_on=None).unless_locked().update(wake=None)


def stand_callers_aside(run: Run) -> None:
    """The runs that they called have the same turn, and hold it if they must."""
    for caller in callers_of(run, Facts()):
        Run.objects.filter(pk=caller.pk).update(aside=True)


def wake_for_rest() -> None:
    """A run has begun to rest. Any held run may be waiting for it, or for a run that it holds up."""
    _HELD.exclude(held_for="").filter(waits_on=None).unless_locked().update(wake=None)


def wake_those_behind(rested: Run) -> None:
    """Its rest is over. They keep `waits_on` until their next look, which starts their limits afresh."""
    behind = Run.objects.filter(waits_on=rested.pk).exclude(pk=rested.pk).unless_locked()
    behind.update(aside=False, wake=None)


def wake_next_turn(catch_up: int) -> None:
    # Locked first, or the last two runs of a turn could each see the other still open.
    list(CatchUp.objects.select_for_update(no_key=True).filter(pk=catch_up).values_list("pk"))
    unended = Run.objects.open().filter(catch_up=catch_up)
    if (lowest := unended.order_by("ended", "turn").values_list("turn", flat=True).first()) is not None:
        unended.filter(turn=lowest, ready=False, started=None).update(ready=True, **as_columns(None))


def wake_for_lock(*, instance: Lock, **_: Any) -> None:
    """It may have more places now."""
    _HELD.filter(held_for=lock_key(instance.code)).unless_locked().update(wake=None)


def wake_those_held_for(ended: Run) -> None:
    lane, lock, others = keys_of(ended)
    if _is_any_held(*others):
        _HELD.filter(for_company(ended.company), held_for__in=others).unless_locked().update(wake=None)
    for key in filter(_is_any_held, (lane, lock)):
        wake_next(ended, key)


def wake_those_with_its_work(succeeded: Run) -> None:
    same = _HELD.in_lane_of(succeeded).filter(date=succeeded.date, waits_on=None)
    same.exclude(held_for__in=["", lane_key(succeeded.entry_code)]).unless_locked().update(wake=None)


def wake_for_edits(codes: Collection[str]) -> None:
    """The runs of edited entries, and those that need them, may have nothing left to wait for."""
    keys = {need_key(code, and_others=is_set) for code in codes for is_set in (False, True)}
    held = _HELD.exclude(held_for="").values_list("pk", "entry_code", "held_for")
    _wake([pk for pk, code, key in held if code in codes or key in keys])


def wake_those_with_further_needs(ended: Run) -> None:
    held = (row for row in _WITH_SEVERAL_NEEDS.rows() if concerns(ended.company, row[2]))
    _wake([pk for pk, revision, _ in held if ended.entry_code in definition_of(revision).needed_codes])


def _wake(ids: list[int]) -> None:
    for start in range(0, len(ids), MOST_AT_ONCE):
        _HELD.filter(pk__in=ids[start : start + MOST_AT_ONCE]).unless_locked().update(wake=None)


def _is_any_held(*keys: str) -> bool:
    return bool(_ANY_HELD.rows(**dict(zip("abc", cycle(keys)))))


def _will_wake(awaited: Run | None) -> bool:
    """Locks that run's row, so that its end comes after this commit and finds the sleeper."""
    return awaited is not None and [ended for (ended,) in _ENDED.rows(id=awaited.pk)] == [None]


def _hold_its_peers(run: Run, wake: datetime, columns: dict[str, object], now: datetime) -> None:
    """Their wait limits run from now too, and not one after another as each one's turn comes."""
    peers = Run.objects.queued().filter(night=run.night_id, date=run.date, company=run.company, rank__gte=0)
    peers = peers.filter(started=None, parent=None).exclude(entry_code="")
    peers.exclude(held_for=LEADING, waits_on=None).unless_locked().update(held_since=now, held_for=LEADING)
    if columns["waits_on"]:
        peers.filter(held_for=LEADING).unless_locked().update(wake=wake, **columns)
        return
    for since, limit in set(peers.filter(held_for=LEADING).values_list("held_since", "wait_limit")):
        if since and since + limit > now:
            alike = peers.filter(held_since=since, wait_limit=limit).unless_locked()
            alike.update(wake=min(wake, since + limit), **columns)


def wake_next(run: Run, key: str) -> None:
    """The first of each night, and of no night, that waits for this run's lane or lock."""
    lane, lock, _ = keys_of(run)
    first: list[int] = []
    if key == lane:
        in_lane = _HELD.filter(held_for=key, group=run.group, company=run.company)
        first = next_in_lane(map(HeldInLane._make, in_lane.values_list(*HeldInLane._fields)))
    elif key == lock:
        unpaused = switches.unpaused()
        for (its_night,) in [(None,), *_UNENDED_NIGHTS.rows()]:
            line = _line_at_a_lock(unpaused, is_of_a_night=its_night is not None)
            first += (pk for (pk,) in line.rows(key=key, night=its_night))
    for pk in first:
        if _TO_WAKE.rows(id=pk):
            prepared.update(Run, {"id": pk}, {"wake": None})


@lru_cache(100)
def _line_at_a_lock(unpaused: Q, *, is_of_a_night: bool) -> Prepared[Run]:
    held = _HELD.filter(held_for=Param("key", CharField()), night=Param("night") if is_of_a_night else None)
    startable = held.filter(unpaused | Q(parent__isnull=False)) if unpaused else held
    return Prepared(lambda: startable.order_by("night_id", *QUEUE_ORDER).values_list("pk")[:1])


def wake_after_gathering() -> None:
    """A night run has just taken its slots. What waited for one of them may have nothing left to wait for."""
    for_a_need = Q(held_for__startswith=need_key(""), waits_on=None)
    _HELD.filter(Q(held_for=LEADING) | for_a_need).unless_locked().update(wake=None)
