"""How the deadline of one slot or run stands. Every page, mail and command that speaks of one asks here."""

from collections.abc import Collection
from dataclasses import replace
from datetime import date, datetime
from typing import Self

from calendars.documents.values import Definition
from execution.models import Run, State
from execution.models.interventions import Intervention
from execution.policy.deadlines import Deadlines, later_tries
from execution.policy.facts import UNREAD, Facts
from execution.status.deadlines.deadline import Deadline, DeadlineState
from execution.status.deadlines.holdups import Holdup, HoldupKind, Holdups
from execution.status.estimates import SiteEstimates
from execution.status.forecast import Forecast
from execution.status.serving import Serving


class DeadlineCheck:
    def __init__(self, estimates: SiteEstimates, forecast: Forecast | None) -> None:
        self.forecast, self.facts, self.now = forecast, estimates.serving.facts, estimates.serving.now
        self.holdups = forecast and Holdups(forecast)
        self._stored: dict[tuple[str, date], list[Run]] = {}
        self.times = Deadlines(self.facts, self.now, estimates.night_begins_for)

    @classmethod
    def by(cls, forecast: Forecast) -> Self:
        return cls(forecast.estimates, forecast)

    @classmethod
    def by_the_log(cls) -> Self:
        """It knows what has happened, and foresees nothing."""
        return cls(SiteEstimates(Serving(Facts())), None)

    def of_run(self, run: Run) -> Deadline | None:
        """Stored or played. None if it has no deadline."""
        if (span := self.times.of_run(run)) is None:
            return None
        base = Deadline(run.definition, run.group, run.company, run.date, run.due, *span, DeadlineState.UNKNOWN)
        return self._judged(base, run)

    def of_slot(
        self, definition: Definition, group: str, company: str, day: date, due: datetime | None
    ) -> Deadline | None:
        """For a slot that has no run yet."""
        if self.forecast is None or (span := self.times.of_slot(definition, day, due)) is None:
            return None
        base = Deadline(definition, group, company, day, due, *span, DeadlineState.UNKNOWN)
        lane = (definition.code, group, company)
        prediction = self.forecast.of_slot(lane, definition.category, day, due)
        played = (run for run in self.forecast.facts.played_on(definition.code, day) if run.lane == lane)
        if run := next((run for run in played if run.is_scheduled and run.due == due), None):
            return self._judged(base, run) if self.times.of_run(run) else None
        if (asked := self.forecast.facts.intervention_on(lane, day)) and asked.kind != Intervention.Kind.HOLD:
            return None
        if prediction is None or prediction.state == State.SKIPPED:
            return self._standing(base, is_known=False)
        # Nothing takes it, or another slot of a dense schedule was played in its place.
        end = prediction.end if prediction.state == State.SUCCEEDED else None
        obstacle = prediction.cause if prediction.state == State.WAITING else None
        return self._standing(
            replace(base, end=end, obstacle=obstacle), is_known=bool(obstacle or (end and end <= base.at))
        )

    def read_tries(self, runs: Collection[Run]) -> None:
        """In one query, what may have made these runs good."""
        if unread := {(run.entry_code, run.date) for run in runs} - self._stored.keys():
            self._stored |= {key: [] for key in unread}
            codes, days = map(set, zip(*unread, strict=True))
            for run in Run.objects.filter(entry_code__in=codes, date__in=days).defer(*UNREAD):
                if (key := (run.entry_code, run.date)) in unread:
                    self._stored[key].append(run)

    def _of_its_date(self, run: Run) -> list[Run]:
        self.read_tries([run])
        played = self.forecast.facts.played_on(run.entry_code, run.date) if self.forecast else []
        by_id = {each.pk: each for each in (*self._stored[run.entry_code, run.date], *played)}
        return [by_id[pk] for pk in sorted(by_id)]

    def _judged(self, base: Deadline, first: Run) -> Deadline | None:
        tries = [self._settled(first)]
        if tries[0].ended and not tries[0].is_good:
            tries += map(self._settled, later_tries(first, self._of_its_date(first)))
        good = [run for run in tries if run.is_good]
        own = [run for run in tries if not run.ended or run.due == first.due]
        run = min(good, key=lambda run: run.ended or self.now) if good else own[-1]
        if run.is_skipped_by_hand:
            return None
        if not (good or first.slot) and run.ended and run.ended <= min(self.now, base.at):
            return None  # A start that failed in time is told of as a failure, and nothing is due after it.
        deadline = replace(base, run=run, end=run.ended if good else None)
        is_to_come = not run.ended or run.ended > self.now
        if is_to_come and self.holdups and (stuck := self.holdups.lacking_approver(run)):
            late = self._standing(replace(deadline, end=None), is_known=True)
            return late and replace(late, holdup=stuck)
        is_known = bool(run.ended or (self.forecast and self.forecast.of_run(run)))
        # The end of a long backlog is not foreseen, but it is played past the deadline.
        is_known |= bool(self.forecast and run.pk in self.forecast.given_up and self.forecast.facts.now > deadline.at)
        if deadline.end and self.holdups and deadline.end > max(deadline.at, self.now):
            is_known = deadline.end - self.holdups.guessed(run) > deadline.at
        return self._standing(deadline, is_known=is_known)

    def _settled(self, run: Run) -> Run:
        return self.forecast.settle(run) if self.forecast and not run.ended else run

    def _standing(self, deadline: Deadline, *, is_known: bool) -> Deadline | None:
        end, at = deadline.end, deadline.at
        if end and end <= at:
            return replace(deadline, standing=DeadlineState.MET if end <= self.now else DeadlineState.ON_TIME)
        if at < self.now and not self.times.was_in_force(deadline.definition.code, at):
            return None
        if at >= self.now and not is_known:
            return deadline
        standing = DeadlineState.MISSED if at < self.now else DeadlineState.THREATENED
        return replace(deadline, standing=standing, holdup=self._holdup(deadline))

    def _holdup(self, deadline: Deadline) -> Holdup | None:
        run = deadline.run
        if run is None or (deadline.end and deadline.end <= self.now):
            return None
        if self.holdups:
            return self.holdups.of(run)
        return Holdup(HoldupKind.ENDS_BADLY, run, cause=run.cause) if run.ended else None
