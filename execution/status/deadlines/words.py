"""Puts deadlines into sentences. The companies and user groups of one slot share one."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from calendars.phrases import first_few, length, shortened
from calendars.rights import EVERY_COMPANY, CompanyScope
from execution.models import Run, State
from execution.models.lanes import user_of_group
from execution.policy.order import NEVER
from execution.policy.sentences import sentence
from execution.status.deadlines.deadline import Deadline, DeadlineState
from execution.status.deadlines.holdups import Holdup, HoldupKind

MOST_NAMED, LONGEST_CAUSE = 5, 300
# A clock time with no date is plain enough this near to now.
NEAR = timedelta(hours=12)


@dataclass(frozen=True)
class LateSlot:
    """`worst` is the deadline of the lane that ends last. `holder` is the stored run that holds it up, if another."""

    worst: Deadline
    name: str
    title: str
    text: str
    holder: Run | None


class DeadlineWords:
    def __init__(
        self,
        zone: ZoneInfo,
        now: datetime,
        readable: Collection[str] | None = None,
        companies: CompanyScope = EVERY_COMPANY,
    ) -> None:
        """`readable` are the entries that may be named, where not all may."""
        self.zone, self.now, self.readable, self.companies = zone, now, readable, companies

    def by_slot(self, late: Iterable[Deadline]) -> list[LateSlot]:
        slots: dict[object, list[Deadline]] = defaultdict(list)
        for each in late:
            slots[each.definition.code, each.slot, each.standing].append(each)
        return [self._late_slot(deadlines) for deadlines in slots.values()]

    def sentence(self, deadline: Deadline, name: str = "It") -> str:
        at, end = self._time(deadline.at), deadline.end and self._time(deadline.end, deadline.at)
        if deadline.standing == DeadlineState.UNKNOWN:
            return f"Its deadline is {at}."
        if not deadline.is_late:
            return f"{name} {'met' if deadline.standing == DeadlineState.MET else 'will meet'} its deadline, {at}."
        if deadline.end and deadline.end <= self.now:
            return f"{name} ended at {end}, after its deadline, {at}."
        if deadline.standing == DeadlineState.MISSED:
            facts = f"{name} was not done by {at}" + (f" and will end about {end}" if self._is_ahead(deadline) else "")
        else:
            facts = f"{name} will end about {end}, after {at}" if end else f"{name} will not be done by {at}"
        if deadline.holdup:
            return f"{facts}, because {self._because(deadline.holdup, deadline)}{self._own_end(deadline)}"
        return f"{facts}. {sentence(deadline.obstacle)}".strip()

    def _late_slot(self, deadlines: list[Deadline]) -> LateSlot:
        worst = max(deadlines, key=lambda each: each.end or NEVER)
        whose = (" ".join(filter(None, [user_of_group(each.group), each.company])) for each in deadlines)
        lanes = first_few(list(dict.fromkeys(filter(None, whose))), MOST_NAMED)
        name = f"{worst.definition.name} ({lanes})" if lanes else worst.definition.name
        verb = "has missed" if worst.standing == DeadlineState.MISSED else "is going to miss"
        holder = worst.holdup.run if worst.holdup else None
        is_other = holder and holder is not worst.run and not holder._state.adding and self._may_name(holder)
        title = f"{name} {verb} its deadline, {self._time(worst.at)}"
        return LateSlot(worst, name, title, self.sentence(worst, name), holder if is_other else None)

    def _because(self, holdup: Holdup, deadline: Deadline) -> str:
        run, since, seconds = holdup.run, holdup.since or self.now, holdup.seconds
        if holdup.kind is HoldupKind.NO_NIGHT_RUN:
            return f"the night run has not begun. It was expected at {self._time(since, deadline.at)}."
        if not self._may_name(run):
            return "another run holds it up."
        who = "it" if run.pk == (deadline.run and deadline.run.pk) else str(run)
        who += f" for {run.date:%a %-d %b}" * (run.date != deadline.date)
        if holdup.kind is HoldupKind.NO_APPROVER:
            return f"{who} needs a sign-off that nobody can approve. Give a user its role and company."
        spent, why = (self.now - since).total_seconds(), self._cause(holdup)
        if holdup.kind is HoldupKind.SLOW and seconds:
            return f"{who} has been running for {_times(spent / seconds)} its usual time."
        if holdup.kind in (HoldupKind.SLOW, HoldupKind.RUNNING):
            usually = f" and usually takes {length(seconds)}" if seconds else ""
            return f"{who} has been running for {length(spent)}{usually}."
        if holdup.kind is HoldupKind.TAKES_LONG:
            return f"{who} begins about {self._time(since, deadline.at)} and takes about {length(seconds or 0)}."
        if holdup.kind is HoldupKind.WAITS:
            return f"{who} is waiting. {why}".strip()
        is_past = run.ended and run.ended <= self.now and not run._state.adding
        ending = ("has failed" if is_past else "will fail") if run.state == State.FAILED else ""
        return f"{who} {ending or ('has ended as ' if is_past else 'will end as ') + run.state}. {why}".strip()

    def _own_end(self, deadline: Deadline) -> str:
        """Where another run is blamed, and this one needs a repair."""
        run, holdup = deadline.stored_run, deadline.holdup
        has_ended = run and run.ended and run.ended <= self.now and holdup and holdup.run.pk != run.pk
        return f" Its own run has ended as {run.state}." if run and has_ended else ""

    def _cause(self, holdup: Holdup) -> str:
        details = holdup.cause.details.values() if holdup.cause else ()
        named = {value.get("entry") for value in details if isinstance(value, dict)}
        may_tell = self.readable is None or named <= set(self.readable)
        return shortened(sentence(holdup.cause), LONGEST_CAUSE) if may_tell else ""

    def _may_name(self, run: Run) -> bool:
        return (self.readable is None or run.entry_code in self.readable) and run.company in self.companies

    def _is_ahead(self, deadline: Deadline) -> bool:
        """The forecast has a run that is over its usual time end at once, which is no more than a hope."""
        return bool(deadline.end and deadline.end > self.now + timedelta(seconds=1))

    def _time(self, at: datetime, beside: datetime | None = None) -> str:
        """An end has its seconds only where it could not be told from the deadline `beside` it."""
        local = at.astimezone(self.zone)
        is_close = bool(beside and abs(at - beside) < timedelta(minutes=1))
        clock = f"{local:%H:%M:%S}" if is_close or (local.second and beside is None) else f"{local:%H:%M}"
        return clock if abs(at - self.now) <= NEAR else f"{clock} on {local:%a %-d %b}"


def _times(ratio: float) -> str:
    rounded = round(ratio, 1) if ratio < 3 else round(ratio)
    return "twice" if rounded == 2 else f"{rounded:,g} times"
