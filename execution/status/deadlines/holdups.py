"""What to blame for a late run: something that is wrong now on its critical path, or else the longest run on it."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from execution.models import Run, State
from execution.models.causes import Cause
from execution.status.deadlines.approvers import Approvers
from execution.status.forecast import Forecast
from execution.status.waited_for import PlayedWaits

# A run that has passed its usual time by less than this is not called slow.
SLOW_FROM = 1.2
NIGHT_IS_LATE_AFTER = timedelta(minutes=1)


class HoldupKind(Enum):
    SLOW = auto()
    RUNNING = auto()
    WAITS = auto()
    NO_APPROVER = auto()
    ENDS_BADLY = auto()
    NO_NIGHT_RUN = auto()
    TAKES_LONG = auto()


@dataclass(frozen=True)
class Holdup:
    """`since` is when the run or its night began, or should. `seconds` is its usual length, if it has one."""

    kind: HoldupKind
    run: Run
    since: datetime | None = None
    seconds: float | None = None
    cause: Cause | None = None


class PathSummary(NamedTuple):
    """The critical path up to a run. `guessed` are its seconds in runs that have never succeeded."""

    wrong: Holdup | None
    longest: Run | None
    guessed: float


class Holdups:
    def __init__(self, forecast: Forecast) -> None:
        self.forecast, self.now, self.waits = forecast, forecast.began, PlayedWaits(forecast)
        self._paths: dict[int, PathSummary] = {}
        self._approvers = Approvers(forecast)

    def of(self, run: Run) -> Holdup | None:
        wrong, longest, _ = self._path(run)
        if wrong or not (longest and longest.started):
            return wrong
        if longest.started <= self.now and longest.pk in self._begun:
            return Holdup(HoldupKind.RUNNING, longest, longest.started, self.forecast.usual.get(longest.entry_code))
        return Holdup(HoldupKind.TAKES_LONG, longest, longest.started, self._seconds_left(longest))

    def lacking_approver(self, run: Run) -> Holdup | None:
        """The forecast takes every manual step to be approved, also one that nobody can approve."""
        if not self._approvers.are_lacking:
            return None
        waits_on = self._approvers.waited_for_by(run)
        before = (waited.run for waited in self.waits.chain(run))
        stuck = next(filter(self._approvers.has_none, chain([run], filter(None, [waits_on]), before)), None)
        return Holdup(HoldupKind.NO_APPROVER, stuck) if stuck else None

    def guessed(self, run: Run) -> timedelta:
        return timedelta(seconds=self._path(run).guessed)

    def _path(self, run: Run) -> PathSummary:
        if run.pk not in self._paths:
            runs, before = [run], PathSummary(None, None, 0)
            for waited in self.waits.chain(run):
                if waited.run.pk in self._paths:
                    before = self._paths[waited.run.pk]
                    break
                runs.append(waited.run)
            for each in reversed(runs):
                before = self._paths[each.pk] = self._extended(before, each)
        return self._paths[run.pk]

    def _extended(self, path: PathSummary, run: Run) -> PathSummary:
        left = self._seconds_left(run)
        is_longest = path.longest is None or left > self._seconds_left(path.longest)
        is_guess = run.entry_code not in self.forecast.usual
        guessed = min(left, self.forecast.seconds_of(run.entry_code)) * is_guess
        wrong = self._late_night(run) or path.wrong or self._wrong_with(run)
        return PathSummary(wrong, run if is_longest else path.longest, path.guessed + guessed)

    def _seconds_left(self, run: Run) -> float:
        return max((run.ended - max(run.started, self.now)).total_seconds(), 0) if run.started and run.ended else 0

    def _late_night(self, run: Run) -> Holdup | None:
        if not (run.is_night_slot and run._state.adding):
            return None
        estimates = self.forecast.estimates
        begins = estimates.night_begins_for(run.category, run.date)
        nights = self.forecast.serving.recent_nights
        has_begun = any(night.date >= run.date and night.takes(run.category) for night in nights)
        is_late = not (has_begun or estimates.guesses_night) and begins + NIGHT_IS_LATE_AFTER < self.now
        return Holdup(HoldupKind.NO_NIGHT_RUN, run, begins) if is_late else None

    def _wrong_with(self, run: Run) -> Holdup | None:
        stored, usual = self._begun.get(run.pk), self.forecast.usual.get(run.entry_code)
        if run.ended and not run.is_good:
            return Holdup(HoldupKind.ENDS_BADLY, run, cause=run.cause)
        if stored and stored.state == State.WAITING:
            is_for_its_calls = not (stored.ready or stored.wake or stored.waits_by_itself)
            return None if is_for_its_calls else Holdup(HoldupKind.WAITS, run, cause=stored.cause)
        if stored and stored.started:
            is_slow = (self.now - stored.started).total_seconds() > SLOW_FROM * self.forecast.seconds_of(run.entry_code)
            return Holdup(HoldupKind.SLOW, run, stored.started, usual) if is_slow else None
        prediction = None if run.ended else self.forecast.of_run(run)
        return Holdup(HoldupKind.WAITS, run, cause=prediction.cause) if prediction and prediction.cause else None

    @cached_property
    def _begun(self) -> dict[int, Run]:
        """As they are stored: the forecast changes the runs that it plays."""
        return {run.pk: run for run in Run.objects.open().filter(started__isnull=False)}
