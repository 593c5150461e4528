"""The morning report, which the home page, the mail and the command all present."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

from calendars.phrases import counted
from calendars.rights import Actor
from execution.models import SignOff, State
from execution.notifications.long_waits import LongWait, long_waits
from execution.status.deadlines.late import late_slots
from execution.status.deadlines.words import LateSlot
from execution.status.morning import by_hand, flags, problems
from execution.status.morning.absence import absences
from execution.status.morning.awaited import AwaitedFile, awaited_files
from execution.status.morning.earlier import EarlierNight, earlier_nights
from execution.status.morning.figures import TO_RUN, Figures
from execution.status.morning.flags import Outlier
from execution.status.morning.night import OneNight
from execution.status.morning.periods import Lapse, lapses
from execution.status.morning.problems import Problem
from execution.status.serving import NightState
from execution.status.to_dos import Waiting, waiting

# The `started_by` of the demo's made-up nights and runs.
SAMPLE = "the demo's sample history"


@dataclass(frozen=True)
class MorningReport:
    night: OneNight
    figures: Figures
    absences: list[tuple[str, str]]
    problems: list[Problem]
    others: list[Problem]
    interrupted: list[Problem]
    waits: list[LongWait]
    lapses: list[Lapse]
    earlier: list[EarlierNight]
    flags: list[Outlier]
    sign_offs: list[Waiting]
    awaited: list[AwaitedFile]
    closed: list[Problem]
    # Only after `with_deadlines`, since they take a forecast.
    late: Sequence[LateSlot] = ()

    @classmethod
    def of(cls, reader: Actor, day: date | None = None) -> Self:
        night = OneNight(reader, day)
        figures = Figures(night)
        own = problems.of_the_night(night) if figures.may_have_problems else []
        others = problems.outside_the_night(night)
        return cls(
            night,
            figures,
            absences(night, figures),
            [each for each in own if not each.is_closed],
            [each for each in others if not each.is_closed],
            problems.interrupted(night),
            _readable_waits(night),
            lapses(night),
            earlier_nights(night),
            flags.of_the_night(night),
            waiting(SignOff.objects.filter(night.of_its_runs)),
            awaited_files(night),
            [each for each in (*own, *others) if each.is_closed],
        )

    def with_deadlines(self) -> Self:
        return replace(self, late=late_slots(self.night.only, self.night.companies)) if self.night.is_current else self

    @property
    def made_good(self) -> int:
        return sum(each.is_over for each in (*self.problems, *self.others))

    @property
    def troubles(self) -> int:
        """How many problems are open, not counting those of earlier nights."""
        kinds: tuple[Sized, ...] = (
            self.absences,
            self.problems,
            self.others,
            self.interrupted,
            self.waits,
            self.lapses,
        )
        return sum(map(len, kinds)) - self.made_good

    @property
    def has_open_earlier(self) -> bool:
        return any(each.is_open for each in self.earlier)

    @property
    def is_sample(self) -> bool:
        return any(each.started_by == SAMPLE for each in self.night.night_runs)

    @property
    def tone(self) -> str:
        if self.troubles or self.has_open_earlier:
            return "bad"
        if self.made_good or self.closed or self.night.held or self.flags or self.earlier or self.late:
            return "warn"
        return "good" if self.figures.due and not (self.figures.open or self.figures.counts[TO_RUN]) else "plain"

    @property
    def verdict(self) -> str:
        """The whole report in a sentence or two."""
        if self.absences:
            return f"{self.absences[0][0]}."
        findings = self._findings() or self._without_problems()
        return (
            f"{findings}{self._about_earlier_nights()}.{self._about_people()}{self._about_files()}{self._about_holds()}"
        )

    def _findings(self) -> str:
        outside = sum(not each.is_over and not each.first.night_id for each in (*self.others, *self.interrupted))
        where = " outside the night run" if self.troubles == outside else ""
        odd = f"{counted(len(self.flags))} that succeeded but {'looks' if len(self.flags) == 1 else 'look'} wrong"
        findings = [
            counted(self.troubles, "problem") + where if self.troubles else "",
            counted(len(self.late), "deadline") + " threatened or missed" if self.late else "",
            odd * bool(self.flags),
        ]
        found = list(filter(None, findings))
        return ", and ".join(filter(None, [", ".join(found[:-1]), *found[-1:]]))

    def _without_problems(self) -> str:
        figures = self.figures
        if figures.open and figures.open == figures.counts[by_hand.HELD]:
            return f"No {'open ' * bool(self.made_good or self.closed)}problem so far"
        if figures.open:
            states = set(map(self.night.serving.state_of, self.night.night_runs)) - {NightState.ENDED}
            if states == {NightState.ASKED_FOR}:
                return "The night waits for an engine to take it"
            how = "is under way"
            if states == {NightState.PARKED}:
                is_unanswered = any(map(self.night.serving.waits_for_people, self.night.night_runs))
                how = "waits for people" if is_unanswered else "waits for an engine or the next night run"
                how = "waits for what is held" if figures.counts[by_hand.HELD] else how
            return f"The night {how}, with no {'open ' * bool(self.made_good or self.closed)}problem so far"
        if self.closed:
            return f"No open problems: {counted(len(self.closed), 'was', 'were')} closed"
        if self.made_good:
            return f"{counted(self.made_good, 'problem has', 'problems have')} been made good"
        if figures.counts[TO_RUN]:
            has_run = figures.due > figures.counts[TO_RUN]
            return "No problems, and some is still to run" if has_run else "The night run has not begun yet"
        if not figures.due:
            return "Nothing was due in this night"
        if hand := [f"{term.count:,} {term.label}" for term in figures.terms if term.key in by_hand.LABELS]:
            return f"No problems{' in this night' * bool(self.earlier)}, with {', '.join(hand)}"
        if figures.counts[State.SUCCEEDED] < figures.due:
            return "No problems in this night" if self.earlier else "No problems"
        return "The night was repaired: everything has succeeded" if figures.repaired else "Everything succeeded"

    def _about_people(self) -> str:
        count = sum(len(each.sign_offs) for each in self.sign_offs)
        return f" {counted(count, 'manual step has', 'manual steps have')} no answer yet." if count else ""

    def _about_files(self) -> str:
        return f" {counted(len(self.awaited), 'run waits', 'runs wait')} for a file." if self.awaited else ""

    def _about_holds(self) -> str:
        return f" {counted(len(self.night.held), 'run is', 'runs are')} held." if self.night.held else ""

    def _about_earlier_nights(self) -> str:
        if not self.earlier:
            return ""
        still_open = sum(each.is_open for each in self.earlier)
        nights = counted(still_open or len(self.earlier), "earlier night has", "earlier nights have")
        joint = "." if self.troubles or self.flags or self.late else ", but"
        return f"{joint} {nights} {'open problems' if still_open else 'slots that were not made up'}"


def _readable_waits(night: OneNight) -> list[LongWait]:
    """A holder whose log the reader may not read is left out."""
    waits = long_waits(night.readable) if night.is_current else []
    return [
        wait if wait.holder is None or night.may_read(wait.holder) else replace(wait, holder=None, holder_is_idle=False)
        for wait in waits
    ]
