"""What a flow is about: a night, or one entry's runs for a date."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date

from django.db.models import Max

from calendars.documents.faults import NotAllowed, Refused
from calendars.models import Revision
from calendars.phrases import spelled
from calendars.rights import READ_LOG, Actor
from execution.models import Cursor, Run, Trigger
from execution.models.cursor import Pruned
from execution.models.lanes import Lane
from execution.models.run_queries import RunQuerySet, concerns, for_company
from execution.policy.companies import companies_of
from execution.policy.due import Schedules
from execution.policy.needs.check import was_not_tried
from execution.policy.nights import bad_runs, own_runs
from execution.policy.timing import DAY, Timing
from execution.status.cohorts import slots_a_day
from execution.status.flow import occurrence
from execution.status.flow.critical import CriticalPath
from execution.status.flow.facts import dates_by_entry
from execution.status.flow.graph import LACKING, PRUNED, Flow, Key, Node
from execution.status.flow.walk import MOST_NODES, Walk, too_large
from execution.status.forecast import Forecast

# With more runs than this on the way to its date, the forecast takes them to succeed.
MOST_ON_THE_WAY = 5000


def of_entry(actor: Actor, code: str, day: date | None = None, company: str = "", run: Run | None = None) -> Flow:
    """Each lane stands by its latest run for the date, else by its slot to come. `run` chooses among a date's.

    With no company, it holds those too whose own holidays have put the same slot on another date.
    """
    actor.require(READ_LOG, f"read the log of {code}", code)
    if company:
        actor.require_company(company)
    if (latest := Revision.objects.filter(entry_code=code).order_by("number").last()) is None:
        raise Refused(f"There is no entry {code!r}, and there never was.")
    forecast = Forecast(most_runs=2 * MOST_NODES)
    schedules = [
        cohort.schedules_of(member)
        for cohort in forecast.cohorts
        for member in cohort.members
        if member.definition.code == code
    ]
    day = day or _nearest_date(code, schedules, forecast, actor)
    walk = _walk_to(day, forecast)
    stored = [each for each in walk.facts.stored_on(code, day) if concerns(company, each.company)]
    by_lane = defaultdict(list)
    for each in walk.facts.tries.get(Key.of(run), []) if run else stored:
        # A folder's trouble, or a file that came twice, is no work of the date.
        if run or each.arrival_id or each.trigger != Trigger.ARRIVAL:
            by_lane[each.lane].append(each)
    subjects = [walk.of_run(_latest(runs)) for _, its in sorted(by_lane.items()) for runs in _by_file(its)]
    for key in () if run else (key for each in schedules for key in _slots_to_come(each, day, forecast)):
        if key.lane not in by_lane and concerns(company, key.company):
            subjects.append(walk.of_slot_to_come(key))
    if subjects and not (company or run):
        subjects += _of_other_companies(walk, code, day, subjects, schedules)
    subjects = [node for node in subjects if node.key.company in actor.companies]
    if not subjects:
        subjects = list(_without_a_slot(walk, code, day, company))
        own = actor.own_among({node.key.company for node in subjects}, code)
        subjects = [node for node in subjects if node.key.company in own]
    title = " · ".join(filter(None, [latest.definition.name, company, spelled(day)]))
    return _flow(title, day, walk, subjects, actor, is_night=False)


def of_night(actor: Actor, day: date | None = None, category: str = "", company: str = "") -> Flow:
    """What the night runs of that date took or will take. By default, the night under way or else the next."""
    if not actor.may_for_some(READ_LOG):
        raise NotAllowed(f"{actor.name} does not have the right to read the log.")
    forecast = Forecast(most_runs=2 * MOST_NODES)
    day, timing = day or forecast.serving.tonight, forecast.timing
    own = own_runs(day, category).filter(for_company(company), actor.companies.rows()).exclude(entry_code="")
    rows = list(own.values_list("pk", "entry_code", "date")[: MOST_NODES + 1])
    to_come = [
        Key(member.definition.code, member.group, each, day)
        for cohort in forecast.cohorts
        if cohort.schedules.nights_ahead(day, day, forecast.serving.tonight)
        for member in cohort.members
        if category in ("", member.definition.category)
        for each in actor.companies.among(member.companies(timing))
        if concerns(company, each)
    ]
    if len(rows) + len(to_come) > MOST_NODES:
        raise too_large()
    walk = _walk_to(day, forecast)
    walk.facts.read(dates_by_entry([*(row[1:] for row in rows), *((key.entry, day) for key in to_come)]))
    taken = (Key.of(run) for pk, *_ in sorted(rows) if (run := walk.facts.stored.get(pk)))
    subjects = [walk.of_run(_latest(walk.facts.tries[key])) for key in taken]
    subjects += map(walk.of_slot_to_come, to_come)
    title = " · ".join(filter(None, [f"Night of {spelled(day)}", category and f"category {category}", company]))
    return _flow(title, day, walk, list(dict.fromkeys(subjects)), actor, is_night=True)


def _of_other_companies(walk: Walk, code: str, day: date, found: list[Node], schedules: list[Schedules]) -> list[Node]:
    its, slotted = walk.facts.with_groups(code), {node.key.lane for node in found if _has_a_slot(node)}
    dates = occurrence.other_dates(its, day, slotted, walk.facts.timing) if its and slotted else {}
    to_come = {
        (key.lane, other): key
        for other in set(dates.values())
        for each in schedules
        for key in _slots_to_come(each, other, walk.forecast)
    }
    nodes = []
    for lane, other in sorted(dates.items()):
        if runs := [run for run in walk.facts.stored_on(code, other) if run.lane == lane]:
            nodes.append(walk.of_run(_latest(runs)))
        elif key := to_come.get((lane, other)):
            nodes.append(walk.of_slot_to_come(key))
        elif (state := _state_with_no_run(code, other)) == PRUNED or _has_run_before(lane, other):
            nodes.append(walk.without_a_run(Key(*lane, other), state))
    return [node for node in nodes if node not in found]


def _by_file(runs: list[Run]) -> list[list[Run]]:
    found = defaultdict(list)
    for run in runs:
        found[Key.of(run).file].append(run)
    return list(found.values())


def _has_a_slot(node: Node) -> bool:
    return not node.run or any(run.slot for run in node.tries)


def _has_run_before(lane: Lane, day: date) -> bool:
    """A company that came later owes no run."""
    return Run.objects.filter(entry_code=lane[0], group=lane[1], company=lane[2], date__lt=day).exists()


def _state_with_no_run(code: str, day: date) -> str:
    return PRUNED if Pruned.objects.filter(entry_code=code, through__gte=day).exists() else LACKING


def _walk_to(day: date, forecast: Forecast) -> Walk:
    if (days := (day - forecast.serving.tonight).days) > 2:
        most, timing = forecast.sampling.most_a_day, forecast.timing
        a_day = sum(
            min(max(slots_a_day(cohort.schedules, forecast.began), 1), most)
            * sum(len(member.companies(timing)) for member in cohort.members)
            for cohort in forecast.cohorts
        )
        if days * max(a_day, 10) > MOST_ON_THE_WAY:
            forecast.skip_to(day)
    return Walk(forecast)


def _latest(runs: list[Run]) -> Run:
    return ([run for run in runs if not run.ended][:1] or [run for run in runs if not was_not_tried([run])] or runs)[-1]


def _slots_to_come(schedules: Schedules, day: date, forecast: Forecast) -> Iterator[Key]:
    """Its night slot, or else its next timed one."""
    timing = forecast.timing
    timed = schedules.timed_ahead(timing.end_of(day - DAY), timing.end_of(day))
    if slot := next(iter(schedules.nights_ahead(day, day, forecast.serving.tonight)), None) or next(timed, None):
        for company in schedules.companies:
            yield Key(schedules.definition.code, schedules.group, company, slot.date, slot.due)


def _nearest_date(code: str, schedules: list[Schedules], forecast: Forecast, actor: Actor) -> date:
    """That of its first open run or latest problem, else today if it has run today, else its next or its last."""
    runs, timing = Run.objects.filter(actor.companies.rows(), entry_code=code), forecast.timing
    today = timing.today(forecast.began)
    if unended := min(runs.open().values_list("date", flat=True), default=None):
        return unended
    if problem := _date_of_problem(runs, schedules, timing):
        return problem
    last: date | None = runs.aggregate(last=Max("date"))["last"]
    cursors: list[Cursor] = [cursor for each in schedules for cursor, _ in each.cursors]
    coming = [max(cursor.next_date, forecast.serving.tonight) for cursor in cursors if cursor.next_date]
    coming += [max(timing.today(cursor.next_at), today) for cursor in cursors if cursor.next_at]
    return today if last == today else min(coming, default=last or today)


def _date_of_problem(runs: RunQuerySet, schedules: list[Schedules], timing: Timing) -> date | None:
    """Of an open problem on the latest date that one of its lanes has had."""
    served = {(each.group, company) for each in schedules for company in each.companies}
    rows = runs.order_by().values_list("group", "company").annotate(Max("date"))
    latest = {(group, company): day for group, company, day in rows if not served or (group, company) in served}
    bad = bad_runs(runs.filter(date__in=set(latest.values())), timing).open
    return max((run.date for run in bad if latest.get((run.group, run.company)) == run.date), default=None)


def _without_a_slot(walk: Walk, code: str, day: date, company: str) -> Iterator[Node]:
    """They show what a run for that date would need."""
    its = walk.facts.definition_of(code)
    companies = companies_of(its, "", walk.facts.timing) if its else [""]
    if company and not {"", company} & set(companies):
        raise Refused(f"{code} does not run for the company {company!r}.")
    state = _state_with_no_run(code, day)
    for each in (each for each in companies if concerns(company, each)):
        node = walk.without_a_run(Key(code, "", each, day), state)
        node.played = walk.stand_in(node.key)
        yield node


def _flow(title: str, day: date, walk: Walk, subjects: list[Node], actor: Actor, *, is_night: bool) -> Flow:
    walk.follow(subjects, is_night=is_night)
    CriticalPath(walk, is_night=is_night).mark(subjects)
    nodes = _in_order(list(walk.nodes.values()))
    flow = Flow(title, day, walk.facts.timing.zone, subjects, nodes, is_night)
    flow.has_skipped = walk.forecast.facts.is_assumed_done(day - 2 * DAY)
    if actor.companies.is_limited or not actor.may(READ_LOG):
        _withhold(flow, actor)
    return flow


def _in_order(nodes: list[Node]) -> list[Node]:
    """Each after what it needs, and otherwise by date and turn."""
    ordered: dict[Node, None] = {}
    stack = sorted(nodes, key=lambda node: (node.key.date, node.played.rank if node.played else 0, node.key[:3]))[::-1]
    place, seen = {node: index for index, node in enumerate(stack)}, set()
    while stack:
        if (node := stack[-1]) in seen:
            ordered[stack.pop()] = None
        else:
            seen.add(node)
            stack += sorted((other for other in node.before if other not in seen), key=place.__getitem__)
    return list(ordered)


def _withhold(flow: Flow, actor: Actor) -> None:
    granted = None if actor.may(READ_LOG) else set(actor.granted(READ_LOG))

    def is_readable(node: Node) -> bool:
        return (granted is None or node.key.entry in granted) and node.key.company in actor.companies

    def kept(nodes: list[Node]) -> list[Node]:
        return list(filter(is_readable, nodes))

    flow.withheld = len(flow.needed) - len(kept(flow.needed))
    flow.nodes, flow.subjects = kept(flow.nodes), kept(flow.subjects)
    for node in flow.nodes:
        node.needs, node.calls = kept(node.needs), kept(node.calls)
        node.held_by, node.caller = (
            other if other and is_readable(other) else None for other in (node.held_by, node.caller)
        )
