"""What a plan is made of."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from execution.models import State
from execution.models.lanes import user_of_group

MOST_LENGTHS = 4


@dataclass(slots=True)
class Work:
    """What one slot of an entry or user group sets off: `runs` runs, of which those for `companies` are shown."""

    entry: str
    name: str
    group: str
    category: str
    companies: list[str]
    length: float
    runs: int = 1
    rank: int = 100
    guessed: bool = False
    run: int | None = None
    slot: str = ""
    owed: date | None = None
    # Where the forecast has it end otherwise than in success.
    ends_as: str = ""
    why: str = ""
    is_problem: bool = False
    is_left_out_by_hand: bool = False
    # It waits for a person or a file, with no worker. `length` leaves that time out.
    rests: bool = False

    def take_off(self, rested: float) -> None:
        if rested:
            self.length, self.rests = max(self.length - rested, 0), True

    @property
    def user(self) -> str:
        return user_of_group(self.group)


class RunGroup:
    """The works that are shown at one slot. All slots of a rule share it, so it is summed up once."""

    def __init__(self, works: list[Work]) -> None:
        self.works = works

    @cached_property
    def runs(self) -> int:
        return sum(len(work.companies) for work in self.works)

    @cached_property
    def seconds(self) -> float:
        return sum(work.length * len(work.companies) for work in self.works)

    @cached_property
    def not_succeeding(self) -> list[Work]:
        return [work for work in self.works if work.ends_as]

    @cached_property
    def rests(self) -> bool:
        return any(work.rests for work in self.works)

    @cached_property
    def longest(self) -> float:
        return max((work.length for work in self.works), default=0)

    @cached_property
    def lengths(self) -> list[tuple[float, float]]:
        """How many runs take how long. Many lengths are merged into a few, keeping their total."""
        runs: Counter[float] = Counter()
        for work in self.works:
            runs[work.length] += len(work.companies)
        rising = sorted(runs)
        size = -(-len(rising) // MOST_LENGTHS) or 1
        classes = (rising[index : index + size] for index in range(0, len(rising), size))
        return [(alike[-1], sum(each * runs[each] for each in alike) / alike[-1]) for alike in classes if alike[-1]]


class OneRun(RunGroup):
    """A week has thousands of these, and there is nothing to sum up."""

    def __init__(self, work: Work) -> None:
        self.works, self.runs, self.not_succeeding, self.rests = [work], 1, [], work.rests
        self.seconds = self.longest = work.length
        self.lengths = [(work.length, 1)]


class JoinedGroups(RunGroup):
    """Several groups as one, without going through their works again."""

    def __init__(self, groups: list[RunGroup]) -> None:
        self.groups = [group for group in groups if group.runs]
        self.runs = sum(group.runs for group in self.groups)
        self.seconds = sum(group.seconds for group in self.groups)
        self.not_succeeding, self.rests = [], False

    @cached_property
    def works(self) -> list[Work]:  # type: ignore[override]
        return [work for group in self.groups for work in group.works]


class Kind(StrEnum):
    TIMED = "timed"
    BAND = "band"
    NIGHT = "night"


class Piece(NamedTuple):
    """A part of a night run. Its times count from the `offset` of its bar, so that like nights can share it."""

    start: float
    end: float
    run_group: RunGroup
    owed: date | None = None
    state: str = ""


@dataclass(slots=True)
class Bar:
    """A group of runs at one slot, at a band of `slots` slots, or in a night run. One with no `state` has no run yet.

    `day` is the day that it counts for, and `key` names its slot. A night run is made of `pieces`, and `closes` is
    the end of its window.
    """

    kind: Kind
    day: date
    start: float
    end: float
    run_group: RunGroup
    key: str = ""
    slots: int = 1
    state: str = ""
    category: str = ""
    closes: float | None = None
    pieces: Sequence[Piece] = ()
    offset: float = 0
    # Of a night that has been: its runs that ended badly, which have bars of their own.
    problems: int = 0
    # It ends after its window, which does not count while people are asked.
    asks_people: bool = False

    @property
    def runs(self) -> int:
        return self.run_group.runs * self.slots

    @property
    def has_ended(self) -> bool:
        return self.state not in ("", State.WAITING, State.RUNNING)

    @property
    def overrun(self) -> float:
        """What is missed at the close ends a second after it, and is no overrun."""
        return self.end - self.closes if self.closes and self.end > self.closes + 1 else 0

    @property
    def will_go_wrong(self) -> bool:
        return any(work.is_problem for work in self.run_group.not_succeeding)

    def at_work(self) -> Iterator[tuple[float, float, RunGroup]]:
        """When each of its parts has workers. A wait for a person or a file is taken to follow the work."""
        for start, end, run_group, _, _ in self.pieces or [Piece(self.start, self.end, self.run_group)]:
            yield self.offset + start, self.offset + (start + run_group.longest if run_group.rests else end), run_group

    def parts(self) -> Iterator["Bar"]:
        """A night run's entries in the order of execution. Any other bar is its own part."""
        if not self.pieces:
            yield self
        for start, end, run_group, owed, state in self.pieces:
            key, begins, ends = owed.isoformat() if owed else self.key, self.offset + start, self.offset + end
            yield Bar(self.kind, self.day, begins, ends, run_group, key, state=state, closes=self.closes)
