"""A forecast's facts, with the log read in a few large queries, since a flow asks about thousands of runs."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import date
from functools import cached_property
from uuid import UUID

from calendars.actions import entries_called
from calendars.documents.needs import LATEST
from calendars.models import Entry
from execution.models import Night, Run
from execution.models.revisions import definitions_of, lane_definitions
from execution.models.run_queries import concerns
from execution.policy.due import Schedules
from execution.policy.facts import Facts, Saved
from execution.policy.timing import DAY
from execution.status.flow.graph import Key
from execution.status.forecast.facts import PlayedFacts

UNREAD = ("counters", "resume_point", "task_document")


class FlowFacts(Facts):
    is_forecast = True

    def __init__(self, ahead: PlayedFacts) -> None:
        super().__init__(ahead.now)
        self.ahead, self.timing = ahead, ahead.timing
        # As the log has them. The forecast changes its own copies.
        self.stored: dict[int, Run] = {}
        self.tries: dict[Key, list[Run]] = defaultdict(list)
        self.called: dict[int, list[Run]] = defaultdict(list)
        self._log: dict[str, dict[date, list[Run]]] = defaultdict(dict)
        self._needed_for_latest: set[str] = set()

    def revision_of(self, code: str) -> UUID | None:
        return self._entries.get(code)

    def history_of(self, code: str) -> list[Saved]:
        return self.ahead.history_of(code)

    def schedules_of(self, code: str) -> list[Schedules]:
        return self.ahead.schedules_of(code)

    def run(self, pk: int) -> Run | None:
        return self.ahead.played.get(pk) or self.stored.get(pk) or super().run(pk)

    def night(self, pk: int) -> Night:
        return self.ahead.nights.get(pk) or super().night(pk)

    def runs_of(self, code: str, first: date, last: date, company: str = "", states: Collection[str] = ()) -> list[Run]:
        days, log, played = _days(first, last), self._log[code], self.ahead.played
        if any(day not in log for day in days):
            self.read(dict.fromkeys(self._needed_for_latest if code in self._needed_for_latest else [code], days))
        runs = [
            run
            for day in days
            for run in (*log[day], *self.ahead.played_on(code, day))
            if concerns(company, run.company) and played.get(run.pk, run) is run
        ]
        return sorted((run for run in runs if not states or run.state in states), key=lambda run: run.pk)

    def stored_on(self, code: str, day: date) -> list[Run]:
        self.read({code: [day]})
        return self._log[code][day]

    def read_for(self, runs: Iterable[Run]) -> None:
        """What these runs are likely to ask about. A wrong guess only costs a query."""
        wanted: dict[str, set[date]] = defaultdict(set)
        for run in {(run.revision_id, run.date): run for run in runs}.values():
            for code in entries_called((*run.definition.steps, *run.definition.failure_steps)):
                wanted[code].add(run.date)
            for need in run.definition.needs:
                if need.span == LATEST:
                    self._needed_for_latest.add(need.entry)
                first, last = (run.date - DAY, run.date) if need.span == LATEST else need.period(run.date)
                if need.span and run.ended and not run.is_good:
                    first = first.replace(day=1)  # A chain of blocked dates is read month by month.
                wanted[need.entry].update(_days(first, last + DAY * bool(run.due)))
        for code in (further := list(wanted)):
            its = self.definition_of(code)
            for other in (*(n.entry for n in its.needs if not n.span), *entries_called(its.steps)) if its else ():
                if not wanted[code] <= wanted[other]:
                    wanted[other] |= wanted[code]
                    further.append(other)
        self.read(wanted)

    def read(self, wanted: Mapping[str, Collection[date]]) -> None:
        """One query for all entries that lack the same dates."""
        alike: dict[frozenset[date], list[str]] = defaultdict(list)
        for code, dates in wanted.items():
            if unread := frozenset(day for day in dates if day not in self._log[code]):
                alike[unread].append(code)
                self._log[code] |= {day: [] for day in unread}
        for days, codes in alike.items():
            self._keep(Run.objects.filter(entry_code__in=codes, date__in=days).defer(*UNREAD))

    def _keep(self, found: Iterable[Run]) -> None:
        runs = sorted(found, key=lambda run: run.pk)
        for run in runs:
            self.stored[run.pk] = run
            self._log[run.entry_code][run.date].append(run)
            self.tries[Key.of(run)].append(run)
            if run.parent_id:
                self.called[run.parent_id].append(run)
        lane_definitions((run.revision_id, run.group_revision_id) for run in runs if run.revision_id)
        if nights := {run.night_id for run in runs if run.night_id} - self.nights.keys():
            self.nights |= Night.objects.in_bulk(nights)

    @cached_property
    def _entries(self) -> dict[str, UUID]:
        revisions = dict(Entry.objects.order_by().values_list("code", "revision"))
        definitions_of(revisions.values())
        return revisions


def dates_by_entry(rows: Iterable[tuple[str, date]]) -> dict[str, set[date]]:
    found = defaultdict(set)
    for code, day in rows:
        found[code].add(day)
    return found


def _days(first: date, last: date) -> list[date]:
    return [first + number * DAY for number in range((last - first).days + 1)]
