"""Which runs a catch-up of a range of dates makes, and in which order. It writes nothing.

Steps see the date and not the slot, so each company runs once for each date on which today's rules give it a slot.
A run that ended badly goes on where it stopped, as in a repair.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from graphlib import TopologicalSorter
from typing import Any, NamedTuple

from calendars.documents.faults import Fault, Refused
from calendars.documents.values import Definition
from calendars.phrases import spelled
from calendars.rights import Actor, CompanyScope
from calendars.saving.links import needing
from execution.models import Run, State, Trigger
from execution.models.causes import Cause, Code
from execution.models.cursor import Pruned
from execution.models.run_queries import concerns
from execution.policy import guards, order
from execution.policy.companies import companies_of
from execution.policy.due import Slot
from execution.policy.facts import Facts
from execution.policy.needs.past_slots import slots_by_rules
from execution.policy.new_runs import new_run
from execution.policy.nights import BadRuns
from execution.policy.repair.planning import Planner
from execution.policy.sentences import as_columns
from execution.policy.timing import DAY
from execution.policy.values import parameters
from execution.policy.values.value import stored_values

MOST_DATES, MOST_RUNS = 1000, 10_000


class Range(NamedTuple):
    """With no company, all. `values` are for the entry's parameters."""

    code: str
    first: date
    last: date
    company: str = ""
    with_dependents: bool = False
    values: Mapping[str, object] | None = None


class LeftOutDates(NamedTuple):
    definition: Definition
    company: str
    date: date
    cause: Cause


@dataclass
class CatchUpPlan:
    """`runs` are not stored, and are in their order. `done` counts what has succeeded."""

    asked: Range
    entries: list[Definition]
    companies: CompanyScope
    runs: list[Run] = field(default_factory=list)
    left_out: list[LeftOutDates] = field(default_factory=list)
    done: int = 0
    # The runs that someone had skipped, and that are now run after all.
    skipped: list[Run] = field(default_factory=list)


def plan(asked: Range, facts: Facts, actor: Actor) -> CatchUpPlan:
    definition = _checked(asked, facts)
    if asked.company:
        actor.require_company(asked.company)
    actor.own_among(companies_of(definition, "", facts.timing), definition.name)
    depths = _depths(definition, with_dependents=asked.with_dependents)
    found = CatchUpPlan(asked, [each for each, _ in depths.values()], actor.companies)
    for each in found.entries:
        _add(found, each, facts)
    if not (found.runs or found.left_out or found.done):
        raise Refused(
            f"{definition.name} has no slot from {spelled(asked.first)} to {spelled(asked.last)}. "
            + (
                "It runs for each file that arrives."
                if definition.arrivals
                else "It can be started for one date at a time."
            )
        )

    def place(run: Run) -> tuple[date, int, int]:
        return run.date, depths[run.entry_code][1], run.rank

    found.runs.sort(key=place)
    turns = {each: number for number, each in enumerate(dict.fromkeys(map(place, found.runs)))}
    waits = as_columns(Cause(Code.WAITS_FOR_CATCH_UP)) | {"ready": False}
    for run in found.runs:
        run.trigger, run.night_id, run.heavy, run.created = Trigger.CATCH_UP, None, True, facts.now
        run.category, run.turn = run.definition.category, order.FIRST_TURN_OF_A_CATCH_UP + turns[place(run)]
        vars(run).update(waits if turns[place(run)] and not run.ended else {})
    return found


def _checked(asked: Range, facts: Facts) -> Definition:
    if (definition := facts.definition_of(asked.code)) is None:
        raise Refused([Fault(("entry",), f"There is no entry {asked.code[:64]!r}.")])
    if asked.last < asked.first:
        raise Refused([Fault(("to",), f"{asked.last} lies before {asked.first}.")])
    if asked.last > facts.timing.today(facts.now):
        raise Refused([Fault(("to",), f"{asked.last} lies in the future.")])
    if (dates := (asked.last - asked.first).days + 1) > MOST_DATES:
        raise Refused([Fault(("from",), f"These are {dates:,} dates, and the limit is {MOST_DATES:,}.")])
    if asked.values and asked.with_dependents:
        raise Refused([Fault(("values",), "Values are for this entry alone, and not for what needs it.")])
    if definition.report:
        raise Refused(f"{definition.name} makes its users' lists, which are ordered again one by one.")
    if not definition.enabled:
        raise Refused(f"{definition.name} cannot be caught up. The entry is disabled.")
    if asked.company and asked.company not in companies_of(definition, "", facts.timing):
        raise Refused([Fault(("company",), f"{definition.name} is not run for {asked.company[:64]!r}.")])
    return definition


def _depths(definition: Definition, *, with_dependents: bool) -> dict[str, tuple[Definition, int]]:
    """By code, each entry with the length of its longest chain of needs among them."""
    entries = {definition.code: definition}
    while with_dependents and (more := [each for each in needing(entries) if not each.report]):
        entries |= {each.code: each for each in more}
    needs = {code: (set(each.needed_codes) & entries.keys()) - {code} for code, each in entries.items()}
    depths: dict[str, int] = {}
    for code in TopologicalSorter(needs).static_order():
        depths[code] = max((depths[other] + 1 for other in needs[code]), default=0)
    return {code: (entries[code], depth) for code, depth in depths.items()}


def _add(found: CatchUpPlan, definition: Definition, facts: Facts) -> None:
    code, asked = definition.code, found.asked
    stored = defaultdict(list)
    for run in facts.runs_of(code, asked.first, asked.last, asked.company):
        stored[run.company, run.date].append(run)
    pruned = Pruned.objects.filter(entry_code=code).values_list("through", flat=True).first()
    bad = []
    for company, slot in _slots(definition, asked, found.companies, facts):
        columns = _columns(definition, slot, asked, facts)
        tried = stored[company, slot.date] or stored["", slot.date]
        tried = [run for run in tried if run.variant == columns.get("variant")]
        cause = None
        if any(run.is_good for run in tried):
            found.done += 1
        elif unended := next((run for run in tried if not run.ended), None):
            cause = Cause(Code.UNDER_WAY, other=unended, date=slot.date)
        elif last := _to_go_on_from(tried):
            bad.append(last.pk)
        elif pruned and slot.date <= pruned:
            cause = Cause(Code.PRUNED, through=pruned, code=code, date=slot.date)
        else:
            run = new_run(definition, facts.revision_of(code), "", company, **columns)
            cause = refusal.cause if (refusal := guards.refusal(run, facts)) else None
            found.runs += [] if cause else [run]
        found.left_out += [LeftOutDates(definition, company, slot.date, cause)] if cause else []
        if len(found.runs) + len(bad) > MOST_RUNS:
            raise Refused(f"These are more than {MOST_RUNS:,} runs. Catch up fewer dates, or one company at a time.")
    runs = list(Run.objects.in_bulk(bad).values())
    planner = Planner(runs, BadRuns(runs, []), (), facts)
    for item in map(planner.item, runs):
        if item.cause:
            found.left_out.append(LeftOutDates(definition, item.run.company, item.run.date, item.cause))
        elif item.repair:
            if item.run.state == State.CANCELLED and not (item.run.started or item.run.repair_of_id):
                item.repair.repair_of = None  # Nothing had gone wrong, so stopping this too leaves no problem.
            found.runs.append(item.repair)
            found.skipped += [item.run] if item.run.cause_code == Code.SKIPPED_BY_HAND else []


def _columns(definition: Definition, slot: Slot, asked: Range, facts: Facts) -> dict[str, Any]:
    """With other values than the defaults, a run is work of its own and does not stand for the slot."""
    columns: dict[str, Any] = {"date": slot.date, "due": slot.due, "slot": slot.key, "trigger": Trigger.CATCH_UP}
    if definition.code == asked.code and (asked.values or definition.parameters):
        given = parameters.for_start(definition, asked.values or {}, slot.date)
        if variant := parameters.variant(definition, given, slot.date):
            columns |= {"due": facts.now, "slot": "", "variant": variant, "values": stored_values(given)}
    return columns


def _to_go_on_from(tried: list[Run]) -> Run | None:
    """The last try of the last run that began, or else of the last slot."""
    first = next((run for run in reversed(tried) if run.started), None)
    last = first or next((run for run in reversed(tried) if run.slot), None)
    following = {run.repair_of_id: run for run in tried}
    while last and last.pk in following:
        last = following[last.pk]
    return last


def _slots(definition: Definition, asked: Range, scope: CompanyScope, facts: Facts) -> Iterator[tuple[str, Slot]]:
    """Not those that an engine, or tonight's night run, has still to take."""
    timing, schedules = facts.timing, facts.schedules_of(definition.code)
    tonight = timing.tonight(facts.now)
    for company in scope.among(companies_of(definition, "", timing)):
        if not concerns(asked.company, company):
            continue
        own = [each for each in schedules if company in each.companies]
        untaken = min((at for each in own for _, at in each.timed_rules()), default=order.NEVER)
        coming = {slot.date for each in own for slot in each.nights_ahead(tonight, tonight + DAY, tonight)}
        for day, slot in sorted(slots_by_rules(definition, company, asked.first, asked.last, timing).items()):
            if slot.due < min(untaken, facts.now) if slot.due else day <= tonight and day not in coming:
                yield company, slot
