"""A repair's preview, and starting it. The forecast plays the repair first, and what it would block is left out."""

import copy
from collections.abc import Collection
from datetime import date

from django.db import transaction

from calendars.documents.faults import NotAllowed, Refused
from calendars.models import Site
from calendars.phrases import spelled
from calendars.rights import EVERY_COMPANY, START, Actor, CompanyScope
from execution import clock
from execution.models import Night, Run, State
from execution.models.causes import Cause, Code
from execution.policy.facts import Facts
from execution.policy.nights import runs_of_night
from execution.policy.repair import planning
from execution.policy.repair.earlier_dates import add_earlier_dates
from execution.policy.repair.offers import Offers
from execution.policy.repair.planning import RepairItem, RepairPlan
from execution.policy.timing import Timing
from execution.runs.repair import Repair, store
from execution.status.forecast import Forecast
from execution.status.serving import NightState, Serving

LEFT_OUT = {Code.NEED_FAILED: Code.NEED_LEFT_OUT, Code.LEADING_FAILED: Code.LEADING_LEFT_OUT}


def plan(
    day: date,
    category: str = "",
    confirmed: Collection[int] = (),
    workers: int = 0,
    companies: CompanyScope = EVERY_COMPANY,
) -> RepairPlan:
    """In the order of execution. `confirmed` are the ids of runs that are to run although they need confirming.

    `workers` are those that a command brings. With none, an engine does the work.
    """
    found = planning.candidates(day, category, confirmed, companies)
    of_others = {item.run.pk for item in found.items if category not in ("", item.run.category)}
    add_earlier_dates(found, confirmed)
    _foresee(found, confirmed, _unended_nights(found), workers)
    found.items = [item for item in found.items if item.run.pk not in of_others and item.run.company in companies]
    if offered := [item for item in found.to_confirm if _is_offer(item) and item.run.pk not in confirmed]:
        taken_up = plan(day, category, {*confirmed, *(item.run.pk for item in found.to_confirm)}, workers, companies)
        by_run = {item.run: item for item in taken_up.items}
        for item in offered:
            _withdraw_if_vain(item, by_run.get(item.run, item))
    return found


def plan_for(run: Run, companies: CompanyScope = EVERY_COMPANY, *, confirmed: bool = False) -> RepairItem:
    """What resuming this one run would do."""
    item = planning.candidate(run, confirmed=confirmed)
    found = RepairPlan(run.date, run.category, [item], companies=companies)
    add_earlier_dates(found, [run.pk] * confirmed)
    _foresee(found, [run.pk] * confirmed, set())
    if not item.cause:
        item.first = [each for each in found.new_runs if each is not item.repair]
        item.carried_on = found.carried_on if found.was_interrupted else []
    if _is_offer(item) and not confirmed:
        _withdraw_if_vain(item, plan_for(run, companies, confirmed=True))
    return item


def plan_for_actor(run: Run, actor: Actor, *, confirmed: bool = False) -> RepairItem:
    """As `plan_for`. The right to start one entry does not reach what an interrupted night has left of others."""
    item = plan_for(run, actor.companies, confirmed=confirmed)
    codes = {each.entry_code for each in item.carried_on}
    if codes and not (actor.may_repair_nights or all(actor.may(START, code) for code in codes)):
        item.cause, item.needs_confirming = Cause(Code.NIGHT_INTERRUPTED, beyond_rights=True), False
    return item


def _is_offer(item: RepairItem) -> bool:
    return item.cause is not None and item.cause.code == Code.NEED_CAN_BE_RUN


def _withdraw_if_vain(item: RepairItem, once_confirmed: RepairItem) -> None:
    """No offer is made to run a needed entry first, if the run would be blocked all the same."""
    if once_confirmed.cause:
        item.cause, item.needs_confirming = once_confirmed.cause, once_confirmed.needs_confirming


@transaction.atomic
def carry_out(
    day: date,
    actor: Actor,
    category: str = "",
    confirmed: Collection[int] = (),
    *,
    workers: int = 0,
    shown: str = "",
) -> Repair:
    """Of two calls at once, the second finds nothing left to repair, and the same nights to wait for.

    `shown` is the `digest` of the plan that its user has seen. `workers` is as for `plan`.
    """
    if not actor.may_repair_nights:
        raise NotAllowed(f"{actor.name} does not have the right to repair a night.")
    Site.lock()
    if day > Timing().today(clock.now()):
        raise Refused(f"The night of {spelled(day)} lies in the future, so there is nothing to repair.")
    found = plan(day, category, confirmed, workers, actor.companies)
    if (
        shown
        and found.reruns
        and shown != (plan(day, category, companies=actor.companies) if confirmed else found).digest
    ):
        raise Refused("Nothing was started: what this night has to repair has changed since you looked. Look again.")
    return store(found, _unended_nights(found), actor, for_engines=not workers)


@transaction.atomic
def resume(run: Run, actor: Actor, *, confirmed: bool = False) -> Repair:
    actor.require_company(run.company)
    actor.require(START, f"resume {run.label}", run.entry_code)
    Site.lock()
    item = plan_for_actor(run, actor, confirmed=confirmed)
    if item.cause:
        raise Refused(f"{run} was not resumed. {item.why}")
    for needed in item.first:
        actor.require(START, f"start {needed.entry_code}", needed.entry_code)
    return store(RepairPlan(run.date, run.category, [item]), set(), actor, for_engines=True)


def _unended_nights(found: RepairPlan) -> set[int]:
    if not found.still_open or found.companies.is_limited:
        return set()
    unended = runs_of_night(found.day, found.category).open().exclude(night=None)
    return set(unended.order_by().values_list("night", flat=True).distinct())


def _foresee(found: RepairPlan, confirmed: Collection[int], unended: set[int], workers: int = 0) -> None:
    _leave_out_other_companies(found)
    if not (found.reruns or unended):
        return
    offers = Offers()
    while True:
        played = {id(run): copy.copy(run) for run in found.new_runs}
        forecast = Forecast.of_repair(list(played.values()), unended, workers=workers)
        for run in played.values():
            forecast.settle(run)
        # An entry that is run first may lack a need of its own.
        wanted = [item for item in found.reruns if item.run.pk in confirmed]
        if not [item for item in wanted if offers.add_to(item, played)]:
            break
        _leave_out_other_companies(found)
    left_out = {item.run.pk for item in found.items if item.cause}
    for item in (reruns := found.reruns):
        item.forecast = run = played[id(item.repair)]
        if run.state == State.BLOCKED and run.cause and forecast.root_of(run).cause_code != Code.WAIT_LIMIT:
            offered = [] if item.first else offers.for_run(item.repair or run, run)
            item.needs_confirming = bool(offered) and all(each.company in found.companies for each in offered)
            item.cause = _why_left_out(item, run.cause, forecast.blocker_of(run), left_out)
    # One that is now left out may have held others up, or what was to run first for it may have let them through.
    waits_too_long = any(run.cause_code == Code.WAIT_LIMIT for run in played.values())
    if any(item.cause and (item.first or waits_too_long or played[id(item.repair)].held_since) for item in reruns):
        _foresee(found, confirmed, unended, workers)
    elif any(run.night_id for run in forecast.stored_open):
        _add_carried_on(found, unended, forecast)


def _leave_out_other_companies(found: RepairPlan) -> None:
    """A limited user runs nothing for other companies, or for none.

    What a run needs first may be for no company. And a night that is opened for a repair takes all its waiting runs.
    """
    if not found.companies.is_limited:
        return
    interrupted = [pk for pk, state in _idle_nights(Serving(Facts())).items() if state == NightState.INTERRUPTED]
    of_others = Run.objects.open().filter(night__in=interrupted).exclude(found.companies.rows())
    shared_nights = set(of_others.order_by().values_list("night", flat=True).distinct())
    for item in found.reruns:
        if foreign := next((run for run in (item.run, *item.first) if run.company not in found.companies), None):
            item.cause, item.first = Cause(Code.NEED_LEFT_OUT, other=foreign.definition), []
        elif any(run and run.night_id in shared_nights for run in (*item.first, item.repair)):
            item.cause, item.first = Cause(Code.NIGHT_INTERRUPTED, for_others=True), []


def _idle_nights(serving: Serving) -> dict[int, NightState]:
    states = {night.pk: serving.state_of(night) for night in Night.objects.filter(ended=None)}
    return {pk: state for pk, state in states.items() if state in (NightState.INTERRUPTED, NightState.PARKED)}


def _add_carried_on(found: RepairPlan, unended: set[int], forecast: Forecast) -> None:
    """A night that is opened for one repair takes all its waiting runs, whatever their category or date."""
    opened = unended | {run.night_id for run in found.new_runs if not run.ended}
    idle = {pk: state for pk, state in _idle_nights(forecast.serving).items() if pk in opened}
    waiting = Run.objects.open().filter(found.companies.rows(), state=State.WAITING, parent=None, night__in=idle)
    found.was_interrupted = any(idle[run.night_id or 0] == NightState.INTERRUPTED for run in waiting)
    found.carried_on = sorted(map(forecast.settle, waiting), key=lambda run: (run.turn, run.pk))


def _why_left_out(item: RepairItem, cause: Cause, blocker: Run | None, left_out: set[int]) -> Cause:
    if item.needs_confirming:
        return Cause(Code.NEED_CAN_BE_RUN, other=cause.details["other"], date=cause.details["date"])
    is_rerun = blocker and blocker.state == State.BLOCKED and blocker._state.adding
    if blocker and cause.code in LEFT_OUT and (is_rerun or blocker.pk in left_out):
        return Cause(LEFT_OUT[cause.code], other=(is_rerun and blocker.repair_of) or blocker)
    return cause
