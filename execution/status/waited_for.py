"""What each run of a forecast waited for last. Followed from run to run, that is the critical path.

On the forecast's clock a run begins at the very instant at which the run that held it back ends.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime
from enum import StrEnum
from typing import NamedTuple

from execution.models import PROBLEMS, Run, State
from execution.models.run_queries import concerns
from execution.policy.facts import UNREAD
from execution.status.forecast import Forecast

MOST_PROBLEMS = 5000


class For(StrEnum):
    """Where several runs end at once, the first of these counts."""

    CALL = "call"
    NEED = "need"
    LANE = "lane"
    LOCK = "lock"
    TURN = "turn"
    WORKER = "worker"


class Waited(NamedTuple):
    what: For
    run: Run


class PlayedWaits:
    """Ask it about runs that the forecast has settled. It may play on between questions."""

    def __init__(self, forecast: Forecast) -> None:
        self.forecast, self.facts = forecast, forecast.facts
        self._ended_at: dict[datetime, list[Run]] = {}
        self._indexed_to: datetime | None = None
        self._problems: dict[date, dict[int, Run]] = {}
        self._first_in_night: dict[tuple[int, datetime], Run | None] = {}

    def last(self, run: Run) -> Waited | None:
        """None if it waits for no other run: it is under way, begins when it is due, or nothing will take it.

        A person's answer takes part of the time of the run that asks for it, so that run is what others wait for.
        """
        began = self.forecast.began
        if run.started and run.started <= began and (called := self._called_last(run)):
            return Waited(For.CALL, called)
        if not run.started:
            return self._kept_from_starting(run)
        if run.started < began or run.started <= run.created:
            return None
        found = (Waited(what, other) for other in self._ending_at(run.started) if (what := relation(run, other)))
        return min(found, key=lambda each: list(For).index(each.what), default=None)

    def chain(self, run: Run) -> Iterator[Waited]:
        """Back to the run that waits for no other."""
        seen = {run.pk}
        while (waited := self.last(run)) and waited.run.pk not in seen:
            yield waited
            seen.add((run := waited.run).pk)

    def _called_last(self, run: Run) -> Run | None:
        under_way = (each for each in self.facts.called.get(run.pk, ()) if each.created <= self.forecast.began)
        return max(under_way, key=lambda each: each.ended or self.facts.now, default=None)

    def _kept_from_starting(self, run: Run) -> Waited | None:
        details = run.cause_details or {}
        named = details.get("other") or details.get("leading")
        pk = run.run_named_as("other") or run.run_named_as("leading")
        if pk and (other := self._named_by(run, pk)):
            return Waited(relation(run, other) or For.TURN, other)
        if named or not run.night_id or run.state not in (State.WAITING, State.MISSED):
            return None
        first = self._at_work_in(run.night_id, run.ended or self.facts.now)
        return Waited(For.TURN if first.turn < run.turn else For.WORKER, first) if first else None

    def _named_by(self, run: Run, pk: int) -> Run | None:
        """Most stored runs that block another are problems of its date, which are read in one query."""
        if pk in self.facts.played:
            return self.facts.played[pk]
        if run.date not in self._problems:
            problems = Run.objects.filter(date=run.date).in_states(*PROBLEMS).defer(*UNREAD)[:MOST_PROBLEMS]
            self._problems[run.date] = {each.pk: each for each in problems}
        return self._problems[run.date].get(pk) or self.facts.run(pk)

    def _at_work_in(self, night: int, at: datetime) -> Run | None:
        if (night, at) not in self._first_in_night:
            own = (run for run in self.facts.played.values() if run.night_id == night and not run.parent_id)
            at_work = (run for run in own if run.started and run.started <= at and not (run.ended and run.ended <= at))
            self._first_in_night[night, at] = min(at_work, key=lambda run: (run.turn, run.pk), default=None)
        return self._first_in_night[night, at]

    def _ending_at(self, at: datetime) -> list[Run]:
        if self._indexed_to is None or at > self._indexed_to:
            self._indexed_to, self._ended_at = self.facts.now, defaultdict(list)
            for run in self.facts.played.values():
                if run.ended and run.started:
                    self._ended_at[run.ended].append(run)
        return self._ended_at.get(at, [])


def relation(run: Run, other: Run) -> For | None:
    """In which way the other run can hold this one back."""
    is_for_its_company = concerns(run.company, other.company)
    if is_for_its_company and other.entry_code in run.definition.needed_codes:
        return For.NEED
    if other.entry_code and other.lane == run.lane:
        return For.LANE
    if run.lock and other.lock == run.lock:
        return For.LOCK
    comes_first = (other.leading and is_for_its_company) or (other.night_id == run.night_id and other.turn < run.turn)
    if run.night_id and other.night_id and comes_first:
        return For.TURN
    return For.WORKER if other.started else None
