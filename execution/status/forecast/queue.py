"""The waiting runs of a forecast, and the engines that take them. `engine.queue` asks the database the same."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime

from execution.models import Engine, Night, Pause, Run, State
from execution.policy import order

# The night, the category, whether its runs are heavy, and whether they are under way.
Line = tuple[int | None, str, bool, bool]
Place = tuple[tuple[int, datetime, int], int, Run]


@dataclass(eq=False)
class PlayedEngine:
    row: Engine
    nights: list[Night] = field(default_factory=list)
    # The runs of no night that a repair's command takes, with their calls.
    own: list[Run] = field(default_factory=list)
    busy: int = 0
    busy_with_heavy: int = 0

    def serves(self, category: str) -> bool:
        return self.row.kind == Engine.Kind.ENGINE and self.row.category in ("", category)

    def count(self, run: Run, change: int) -> None:
        self.busy += change
        self.busy_with_heavy += change * run.heavy


class PlayedQueue:
    def __init__(self, pause_of: Callable[[str], Pause | None]) -> None:
        self.pause_of = pause_of
        self.engines: list[PlayedEngine] = []
        self._lines: dict[int | None, dict[Line, list[Place]]] = defaultdict(dict)
        # A run's latest place is the one that counts. Others are dropped as they come to the top.
        self._ticket: dict[int, int] = {}
        self._tickets = 0
        self._open: dict[int, Counter[int]] = defaultdict(Counter)
        self._turns: dict[int, list[int]] = defaultdict(list)
        self._counted: set[int] = set()
        # Each night's open runs, and the nights in which something has happened.
        self.of_night: dict[int, dict[int, Run]] = defaultdict(dict)
        self.changed: set[int] = set()

    def add_engine(self, kind: Engine.Kind, category: str, workers: int) -> PlayedEngine:
        self.engines.append(engine := PlayedEngine(Engine(pk=-1, kind=kind, category=category, workers=workers)))
        return engine

    def engine_for(self, category: str) -> PlayedEngine | None:
        return next((engine for engine in self.engines if engine.serves(category)), None)

    def opened(self, run: Run) -> None:
        if run.night_id:
            self.of_night[run.night_id][run.pk] = run
            self.count_turn(run)
        elif run.parent_id:
            for engine in self.engines:
                if any(each.pk == run.parent_id for each in engine.own):
                    engine.own.append(run)

    def closed(self, run: Run) -> None:
        self.leave(run)
        if run.night_id:
            del self.of_night[run.night_id][run.pk]
            self.count_turn(run)

    def count_turn(self, run: Run) -> None:
        """Call it whenever a run may have begun or ceased to stand aside."""
        if not (night := run.night_id):
            return
        self.changed.add(night)
        holds = run.pk in self.of_night[night] and not (run.aside and (run.wake or not run.ready))
        if holds and run.pk not in self._counted:
            if not self._open[night][run.turn]:
                heapq.heappush(self._turns[night], run.turn)
            self._open[night][run.turn] += 1
            self._counted.add(run.pk)
        elif not holds and run.pk in self._counted:
            self._open[night][run.turn] -= 1
            self._counted.remove(run.pk)

    def enter(self, run: Run) -> None:
        if run.state == State.WAITING and run.ready and not run.wake:
            self._ticket[run.pk] = self._tickets = self._tickets + 1
            line = (night := run.night_id, run.category, run.heavy, bool(run.started or run.parent_id))
            heapq.heappush(self._lines[night].setdefault(line, []), (order.queue_key(run), self._tickets, run))

    def leave(self, run: Run) -> None:
        self._ticket.pop(run.pk, None)

    def queued_in(self, night: int | None) -> list[Run]:
        places = (place for line in self._lines[night].values() for place in line)
        return [run for _, ticket, run in places if self._ticket.get(run.pk) == ticket]

    def lowest_turn(self, night: int) -> int | None:
        turns = self._turns[night]
        while turns and not self._open[night][turns[0]]:
            heapq.heappop(turns)
        return turns[0] if turns else None

    def next_for(self, engine: PlayedEngine, unheld: Iterable[Night]) -> Run | None:
        if engine.busy >= engine.row.workers:
            return None
        may_be_heavy, firsts = engine.busy_with_heavy < order.most_heavy(engine.row), []
        if engine.row.kind == Engine.Kind.ENGINE:
            category = engine.row.category
            firsts.append(self._first(None, category, may_be_heavy, only_under_way=False))
            firsts += (self._first(night.pk, category, may_be_heavy, only_under_way=True) for night in unheld)
        if engine.own:
            engine.own = [run for run in engine.own if not run.ended]
            queued = (run for run in engine.own if run.pk in self._ticket and self._is_unpaused(run))
            firsts.append(min(queued, key=order.queue_key, default=None))
        for night in engine.nights:
            first = self._first(night.pk, "", may_be_heavy, only_under_way=False)
            if first and first.turn != self.lowest_turn(night.pk):
                first = self._first(night.pk, "", may_be_heavy, only_under_way=True)
            firsts.append(first)
        found = list(filter(None, firsts))
        return min(found, key=order.engine_key) if len(found) > 1 else found[0] if found else None

    def _is_unpaused(self, run: Run) -> bool:
        return bool(run.started or run.parent_id) or not self.pause_of(run.category)

    def _first(self, night: int | None, category: str, may_be_heavy: bool, *, only_under_way: bool) -> Run | None:
        best: Place | None = None
        for (_, its_category, is_heavy, is_under_way), line in self._lines[night].items():
            while line and self._ticket.get(line[0][0][2]) != line[0][1]:
                heapq.heappop(line)
            if not line or (best and best < line[0]) or category not in ("", its_category):
                continue
            if (may_be_heavy or not is_heavy) and (is_under_way or not (only_under_way or self.pause_of(its_category))):
                best = line[0]
        return best[2] if best else None
