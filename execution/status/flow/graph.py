"""The nodes of a flow, and how each stands."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from typing import Any, NamedTuple, Self
from zoneinfo import ZoneInfo

from execution.models import PROBLEMS, Run, SignOff, State, Trigger
from execution.models.causes import Cause, Code
from execution.models.lanes import Lane, user_of_group
from execution.policy.sentences import sentence, will_end
from execution.policy.values.files import CHECKSUM, arrived
from execution.status.forecast import Prediction
from execution.status.morning.figures import INTERRUPTED

# The states of a slot with no run: it is still to come, it never ran, or the log no longer has it.
PENDING, LACKING, PRUNED = "pending", "lacking", "pruned"
SIGN_OFF = "awaits sign-off"
WORDS = {LACKING: "no run", PRUNED: "not in the log"}
HELD, CAUGHT_UP = "held", "caught up"
# What an operator has done to a run, by its cause: once it is so, and while it is only forecast.
BY_HAND: dict[str, tuple[str, str]] = {
    Code.DONE_BY_HAND: ("done by hand", "marked as done"),
    Code.SKIPPED_BY_HAND: ("skipped by hand", "will be skipped"),
    Code.NEED_SKIPPED: ("skipped with its need", "will be skipped"),
    Code.HELD: (HELD, "will be held"),
}
WHY_NO_RUN = {
    PENDING: "It has not run yet.",
    LACKING: "It has no run for this date.",
    PRUNED: "It was due, but the log has no run of it. That may have been pruned.",
}


class Key(NamedTuple):
    """One piece of work, with all its tries. `due` is a timed slot's, and `call` tells the calls of a date apart."""

    entry: str
    group: str
    company: str
    date: date
    due: datetime | None = None
    call: str = ""
    # The name of a file that has arrived, and what tells it from others of that name.
    file: tuple[str, object] = ("", None)

    @classmethod
    def of(cls, run: Run) -> Self:
        call = f"{run.started_by} {run.parent_step.partition(' ')[2]}" if run.parent_id else ""
        file = run.file_name, run.arrival_id or arrived(run).get(CHECKSUM)
        return cls(run.entry_code, run.group, run.company, run.date, run.due if run.slot else None, call, file)

    @property
    def lane(self) -> Lane:
        return self.entry, self.group, self.company

    @property
    def whose(self) -> str:
        return " · ".join(filter(None, [user_of_group(self.group), self.company, self.file[0]]))


@dataclass(eq=False)
class Node:
    key: Key
    name: str
    state: str
    # The stored run that tells how it stands, and the one to ask the policy about, which may be only played.
    run: Run | None = None
    played: Run | None = None
    forecast: Prediction | None = None
    tries: list[Run] = field(default_factory=list)
    # The roles that its manual steps ask.
    roles: list[str] = field(default_factory=list)
    sign_offs: list[SignOff] = field(default_factory=list)
    needs: list["Node"] = field(default_factory=list)
    calls: list["Node"] = field(default_factory=list)
    caller: "Node | None" = None
    # How many needs and calls lie between it and what was asked about.
    depth: int = 0
    # An earlier slot of an entry that is in the flow already. What it needed is not followed.
    is_history: bool = False
    # It is here only because a run of the critical path waited for its sequence or its lock.
    is_bystander: bool = False
    is_critical: bool = False
    # On the critical path, what it waited for last before it began.
    held_by: "Node | None" = None

    def __str__(self) -> str:
        return " · ".join(filter(None, [self.name, self.key.whose]))

    @property
    def before(self) -> list["Node"]:
        return [*self.needs, *self.calls]

    @property
    def start(self) -> datetime | None:
        return (self.run and self.run.started) or (self.forecast.start if self.forecast else None)

    @property
    def end(self) -> datetime | None:
        return self.forecast.end if self.forecast else self.run.ended if self.run else None

    @cached_property
    def is_good(self) -> bool:
        return bool(self.run and self.run.is_good)

    @property
    def is_open(self) -> bool:
        return not self.run.ended if self.run else self.state == PENDING

    @cached_property
    def word(self) -> str:
        """Its state for a reader, or how it is going to go wrong."""
        if self.run and self.run.is_at_manual_step:
            return SIGN_OFF
        if self.run and self.run.waits_for_a_file:
            return "waiting for a file"
        if self.state in (PENDING, State.WAITING) and self.forecast and self.forecast.state in PROBLEMS:
            return f"will {will_end(self.forecast.state)}"
        if self.state == PENDING and self.forecast and self.forecast.cause and self.forecast.cause.code in BY_HAND:
            return BY_HAND[self.forecast.cause.code][1]
        return self.logged_word

    @property
    def logged_word(self) -> str:
        """Its state as the log has it, with no forecast."""
        return word_of(self.run) if self.run and self.state != INTERRUPTED else WORDS.get(self.state, self.state)

    @property
    def is_by_hand(self) -> bool:
        """Whether an operator has skipped it, held it or marked it as done, also beforehand."""
        cause = self.run.cause if self.run else self.forecast and self.forecast.cause
        return bool(cause and cause.code in BY_HAND)

    @property
    def is_skipped_by_hand(self) -> bool:
        return bool(self.run and self.run.is_skipped_by_hand)

    @property
    def last_foreseen_cause(self) -> Cause | None:
        """A run that has begun and outlasts the forecast has no prediction, but may have come to wait for something."""
        if self.forecast or not (self.played and self.played.cause):
            return self.forecast.cause if self.forecast else None
        return self.played.cause.with_details(forecast=not self.run or None)

    @property
    def why_no_run(self) -> str:
        return WHY_NO_RUN[self.state]

    @cached_property
    def is_bad(self) -> bool:
        """Whether it has not done its work, and is not going to."""
        if self.is_open:
            return self.state == INTERRUPTED or bool(self.forecast and self.forecast.state in PROBLEMS)
        return not self.is_good and self.state != PRUNED

    def suffers_from(self, other: "Node") -> bool:
        """A skip is passed on only as a skip."""
        if other.is_skipped_by_hand:
            return self.is_skipped_by_hand
        return self.is_bad and (other.is_bad or other.state == PRUNED)

    @property
    def reference(self) -> dict[str, str | None]:
        return {"entry": self.key.entry, "company": self.key.company or None, "date": self.key.date.isoformat()}

    def as_json(self, zone: ZoneInfo) -> dict[str, Any]:
        run = self.run
        times = {"due": self.key.due, "started": run and run.started, "ended": run and run.ended}
        return {
            **self.reference,
            "state": self.state,
            "needs": [other.reference for other in self.needs],
            "calls": [other.reference for other in self.calls],
            "name": self.name,
            "user": user_of_group(self.key.group) or None,
            "run": run and run.pk,
            "tries": [each.pk for each in self.tries],
            "cause": (run and run.cause_code) or None,
            **{name: at and at.astimezone(zone).isoformat() for name, at in times.items()},
            "forecast": self.forecast and self.forecast.as_json(zone),
            "critical": self.is_critical,
            "held_by": self.held_by and self.held_by.reference,
        }


@dataclass
class Flow:
    """`subjects` are what was asked about. `nodes` has them too, and each after what it needs."""

    title: str
    day: date
    zone: ZoneInfo
    subjects: list[Node]
    nodes: list[Node]
    is_night: bool
    # The number of nodes whose log the viewer may not read.
    withheld: int = 0
    # Whether the forecast took all before the eve of `day` to succeed.
    has_skipped: bool = False

    @property
    def needed(self) -> list[Node]:
        return [node for node in self.nodes if not node.is_bystander]

    @property
    def is_open(self) -> bool:
        return any(node.is_open for node in self.nodes)

    @property
    def goes_badly(self) -> bool:
        return any(node.is_bad for node in self.subjects)

    @property
    def end(self) -> datetime | None:
        """None unless each of its subjects ends."""
        ends = [node.end for node in self.subjects]
        return max(filter(None, ends)) if ends and all(ends) else None

    @property
    def why_no_end(self) -> str:
        endless = (node for node in (*self.subjects, *self.nodes) if node.is_open and not node.end)
        found = ((node, node.last_foreseen_cause) for node in endless)
        return next(
            (f"{node}: {sentence(cause)}" for node, cause in found if cause), "It lies beyond the forecast's reach."
        )

    @property
    def has_critical_path(self) -> bool:
        return any(node.is_critical for node in self.nodes)


def word_of(run: Run) -> str:
    if run.cause_code in BY_HAND and (run.ended or run.is_on_hold):
        return BY_HAND[run.cause_code][0]
    return CAUGHT_UP if run.trigger == Trigger.CATCH_UP and run.state == State.SUCCEEDED else run.state


def so_many(count: int, word: str) -> str:
    after_a_number = {WORDS[LACKING]: "with no run", SIGN_OFF: SIGN_OFF if count == 1 else "await sign-off"}
    return f"{count:,} {after_a_number.get(word, word)}"


def summary(words: Iterable[str]) -> str:
    return ", ".join(so_many(count, word) for word, count in Counter(words).most_common())
