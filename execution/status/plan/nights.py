"""An outline of the nights that the forecast has not played: their entries in sequence, sharing the workers.

It shows what is due and decides nothing, since a month of a large site is too much to play while a page waits.
`tests/agreement/test_outline.py` holds its slots equal to the forecast's.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import cached_property

from execution.access.roles import roles_asked
from execution.policy import order
from execution.policy.timing import DAY
from execution.status.estimates import NextNight
from execution.status.forecast import Forecast
from execution.status.plan.bars import Bar, JoinedGroups, Kind, Piece, RunGroup, Work
from execution.status.plan.cohorts import PlanCohort
from execution.status.plan.days import Days


class SameTurn:
    """Works of one turn that come in the same nights. `owed` is the date of their slot, if that is an earlier one."""

    def __init__(self, works: list[Work], turn: int, owed: date | None = None) -> None:
        self.turn, self.owed = turn, owed
        self.run_group = RunGroup([work for work in works if work.companies])
        self.seconds = sum(work.length * work.runs for work in works)
        self.longest = max(work.length for work in works)


# By the category of the night run.
Lineup = dict[str, list[SameTurn]]


class NightOutline:
    def __init__(self, forecast: Forecast, days: Days) -> None:
        self.forecast, self.estimates, self.days, self.now = forecast, forecast.estimates, days, forecast.facts.now
        self.tonight = forecast.timing.tonight(self.now)
        self._lineups: dict[date, Lineup] = defaultdict(lambda: defaultdict(list))
        self._under_way: set[tuple[date, str]] = set()
        self._layouts: dict[tuple[object, ...], tuple[list[Piece], RunGroup]] = {}

    def add_slots(self, cohort: PlanCohort) -> None:
        schedules = cohort.schedules
        if not any(cursor.next_date for cursor, _ in schedules.cursors):
            return
        by_next_night: dict[NextNight, list[Work]] = defaultdict(list)
        for work in cohort.works:
            by_next_night[self.estimates.next_night(work.category, self.now)].append(work)
        for (first, begins), works in by_next_night.items():
            lineup = self._lineup(works)
            for slot in schedules.night_owed(first, begins):
                its = self._lineup(self._untaken(works, slot.key), slot.date, first) if slot.date < first else lineup
                self._join(first, its)
            for slot in schedules.nights_ahead(max(first + DAY, self.days.first), self.days.last, first):
                self._join(slot.date, lineup)

    def add_runs(self, day: date, works: list[Work]) -> None:
        """What is left of the night runs that have begun."""
        lineup = self._lineup(works)
        self._under_way |= {(day, category) for category in lineup}
        self._join(day, lineup)

    def bars(self) -> Iterator[Bar]:
        nights = NightBars(self.forecast)
        for day, lineup in self._lineups.items():
            for category, turns in sorted(lineup.items()):
                is_under_way = (day, category) in self._under_way
                start = self.now if is_under_way else max(self.estimates.night_begins(category, day), self.now)
                # Most nights hold the same entries as another.
                if (key := (category, *turns)) not in self._layouts:
                    pieces = _laid_out(turns, self.estimates.night_workers(category))
                    self._layouts[key] = pieces, JoinedGroups([piece.run_group for piece in pieces])
                pieces, run_group = self._layouts[key]
                if pieces:
                    yield nights.of(day, category, start.timestamp(), pieces, run_group)

    def _lineup(self, works: list[Work], owed: date | None = None, night: date = date.min) -> Lineup:
        """`owed` is the date of their slot, where a later `night` makes it up."""
        equal: dict[tuple[str, int], list[Work]] = defaultdict(list)
        for work in works:
            equal[work.category, work.rank].append(work)
        lineup: Lineup = defaultdict(list)
        for (category, rank), same in equal.items():
            turn = order.turn_for(rank, owed, night) if owed else rank
            lineup[self.estimates.night_run_of(category)].append(SameTurn(same, turn, owed))
        return lineup

    def _join(self, day: date, lineup: Lineup) -> None:
        for category, turns in lineup.items():
            self._lineups[day][category] += turns

    def _untaken(self, works: list[Work], slot: str) -> list[Work]:
        if not (taken := self.forecast.ahead_of_cursors):
            return works
        untaken = []
        for work in works:
            left = [code for code in work.companies if (work.entry, work.group, code, slot) not in taken]
            untaken.append(replace(work, companies=left, runs=work.runs - len(work.companies) + len(left)))
        return [work for work in untaken if work.runs]


class NightBars:
    def __init__(self, forecast: Forecast) -> None:
        self.window = forecast.timing.window

    def of(self, day: date, category: str, start: float, pieces: list[Piece], run_group: RunGroup) -> Bar:
        """The pieces count from `start`."""
        first, last = start + min(piece.start for piece in pieces), start + max(piece.end for piece in pieces)
        bar = Bar(Kind.NIGHT, day, first, last, run_group, day.isoformat(), category=category)
        bar.pieces, bar.offset = pieces, start
        bar.closes = self.window.closes(day).timestamp() if self.window else None
        if bar.overrun and self._asking and any(work.entry in self._asking for work in run_group.works):
            bar.closes, bar.asks_people = None, True
        return bar

    @cached_property
    def _asking(self) -> set[str]:
        return {code for code, _ in roles_asked()}


def _laid_out(turns: list[SameTurn], workers: int) -> list[Piece]:
    by_turn: dict[int, list[SameTurn]] = defaultdict(list)
    for each in turns:
        by_turn[each.turn].append(each)
    at, pieces = 0.0, []
    for _, equal in sorted(by_turn.items()):
        start, at = at, at + max(sum(each.seconds for each in equal) / workers, *(each.longest for each in equal))
        if (run_group := JoinedGroups([each.run_group for each in equal])).runs:
            pieces.append(Piece(start, at, run_group, equal[0].owed))
    return pieces
