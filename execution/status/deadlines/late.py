"""All the deadlines that are threatened or missed just now, whether or not their slots have runs."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import date, datetime, time, timedelta
from itertools import islice

from calendars.documents.values import Definition
from calendars.models import Entry
from calendars.rights import EVERY_COMPANY, CompanyScope
from execution.models import Run, State
from execution.models.lanes import Lane
from execution.models.revisions import definitions_of
from execution.policy.due import TICK, Schedules
from execution.policy.timing import DAY
from execution.status.deadlines.check import DeadlineCheck
from execution.status.deadlines.deadline import Deadline, DeadlineState
from execution.status.deadlines.holdups import HoldupKind
from execution.status.deadlines.words import DeadlineWords, LateSlot
from execution.status.forecast import Forecast

# A slot is watched from this long before it is due, until this long after its deadline.
LOOK_AHEAD, LOOK_BACK = timedelta(hours=12), DAY
# A pause or a missing engine is soon mended, so it threatens only the slots that are this near.
OBSTACLES_COUNT_WITHIN = timedelta(hours=1)
# Of a dense schedule's slots, the latest few stand for all.
MOST_OF_A_LANE = 3
MOST_PLAYED = 50_000


def late_slots(only: Collection[str] | None = None, companies: CompanyScope = EVERY_COMPANY) -> list[LateSlot]:
    """Those whose work is still to be done first, and then by deadline. `only` are the entries that may be read."""
    watched = Entry.objects.filter(has_deadline=True, enabled=True).order_by()
    revisions = dict((watched if only is None else watched.filter(code__in=only)).values_list("code", "revision"))
    if not revisions:
        return []
    forecast = Forecast(most_runs=MOST_PLAYED)
    forecast.facts.revisions |= revisions
    definitions = definitions_of(revisions.values())
    search = _DeadlineSearch(forecast, {code: definitions[revision] for code, revision in revisions.items()})
    late = (each for each in search.deadlines() if each and each.is_late and not search.may_be_mended_in_time(each))
    late = (each for each in late if each.company in companies)
    ordered = sorted(late, key=lambda each: (each.at, each.definition.code, each.slot, each.group, each.company))
    slots = DeadlineWords(forecast.timing.zone, forecast.began, only, companies).by_slot(ordered)
    return sorted(slots, key=lambda slot: bool(slot.worst.end and slot.worst.end <= forecast.began))


class _DeadlineSearch:
    def __init__(self, forecast: Forecast, entries: dict[str, Definition]) -> None:
        self.forecast, self.entries, self.check = forecast, entries, DeadlineCheck.by(forecast)
        self.now, self.timing = forecast.began, forecast.timing
        longest = max(DAY if isinstance(its.deadline, time) else its.deadline or DAY for its in entries.values())
        self.first_day = self.timing.today(self.now - LOOK_BACK - longest) - DAY

    def deadlines(self) -> Iterator[Deadline | None]:
        # All are listed before any is asked about, since playing changes the open runs.
        runs, slots = self._runs(), list(self._slots())
        spans = [(run.entry_code, self.check.times.of_run(run)) for run in runs]
        spans += [(its.code, self.check.times.of_slot(its, day, due)) for its, _, _, day, due in slots]
        self.forecast.facts.read_histories({code for code, span in spans if span and span.until < self.now})
        self.check.read_tries([run for run in runs if run.ended and not run.is_good])
        # Played first, so that the waits are indexed once.
        for run in runs:
            self.forecast.settle(run)
        for its, group, company, day, due in slots:
            self.forecast.of_slot((its.code, group, company), its.category, day, due)
        yield from map(self.check.of_run, runs)
        yield from (self.check.of_slot(*slot) for slot in slots)

    def may_be_mended_in_time(self, deadline: Deadline) -> bool:
        holdup = deadline.holdup
        is_held = deadline.obstacle or (holdup and holdup.kind is HoldupKind.WAITS and holdup.run._state.adding)
        is_far = deadline.since > self.now + OBSTACLES_COUNT_WITHIN
        return bool(is_held) and is_far and deadline.standing == DeadlineState.THREATENED

    def _runs(self) -> list[Run]:
        """Of each slot or start that is open or may be late, the first try that is."""
        unended = [run for run in self.forecast.stored_open if run.entry_code in self.entries]
        known = {run.pk for run in unended}
        ended = Run.objects.in_bulk([pk for pk in self._suspects() if pk not in known]).values()
        firsts: dict[tuple[Lane, date, datetime | None], Run] = {}
        for run in sorted([*unended, *ended], key=lambda run: run.pk):
            if not run.parent_id:
                firsts.setdefault((run.lane, run.date, run.due), run)
        return list(firsts.values())

    def _suspects(self) -> Iterator[int]:
        """The ended runs with a recent deadline, except those that plainly met it."""
        codes = Entry.objects.filter(has_deadline=True).values("code")
        runs = Run.objects.filter(entry_code__in=codes, date__gte=self.first_day).exclude(ended=None)
        rows = runs.values_list("pk", "entry_code", "group", "company", "date", "due", "state", "ended", "parent")
        by_lane: dict[Lane, list[int]] = defaultdict(list)
        for pk, code, group, company, day, due, state, ended, parent in rows:
            its = None if parent else self.entries.get(code)
            if not (its and (span := self.check.times.of_slot(its, day, due))):
                continue
            if span.until > self.now - LOOK_BACK and not (state == State.SUCCEEDED and ended and ended <= span.until):
                by_lane[code, group, company].append(pk)
        return (pk for ids in by_lane.values() for pk in sorted(ids)[-MOST_OF_A_LANE:])

    def _slots(self) -> Iterator[tuple[Definition, str, str, date, datetime | None]]:
        for cohort in self.forecast.cohorts:
            members = [member for member in cohort.members if member.definition.code in self.entries]
            for day, due in self._without_runs(cohort.schedules) if members else ():
                for member in members:
                    its, span = member.definition, self.check.times.of_slot(member.definition, day, due)
                    if not span or span.since > self.now + LOOK_AHEAD or span.until < self.now - LOOK_BACK:
                        continue
                    for company in member.companies(self.timing):
                        if (
                            due
                            or (its.code, member.group, company, day.isoformat()) not in self.forecast.ahead_of_cursors
                        ):
                            yield its, member.group, company, day, due

    def _without_runs(self, schedules: Schedules) -> Iterator[tuple[date, datetime | None]]:
        until = self.now + LOOK_AHEAD
        for slot in schedules.nights_ahead(self.first_day, self.timing.today(until), self.forecast.serving.tonight):
            # One that was saved after its night had begun may still run, but is never missed.
            if not schedules.was_saved_late(slot.date):
                yield slot.date, None
        overdue = {
            at: at.astimezone(rule.zone).date()
            for rule, first in schedules.timed_rules()
            if first <= self.now
            for at in (first, *rule.latest(first - TICK, self.now, MOST_OF_A_LANE))
        }
        yield from ((day, at) for at, day in overdue.items())
        yield from ((slot.date, slot.due) for slot in islice(schedules.timed_ahead(self.now, until), 1))
