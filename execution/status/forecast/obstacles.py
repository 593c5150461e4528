"""Why a forecast will never start some work: a pause with no end, or nothing that serves it."""

from datetime import datetime
from functools import cached_property

from execution.access import switches
from execution.models import Cursor, Pause, Run, State
from execution.models.causes import Cause, Code
from execution.status.forecast.facts import PlayedFacts
from execution.status.forecast.nights import PlayedNights
from execution.status.serving import Serving


class Obstacles:
    def __init__(self, facts: PlayedFacts, serving: Serving, began: datetime, *, hopeful: bool) -> None:
        self.facts, self.serving, self.began, self.hopeful = facts, serving, began, hopeful
        self.is_held = bool(switches.hold()) and not hopeful

    def of_run(self, run: Run, nights: PlayedNights) -> Cause | None:
        if run.started or run.parent_id:
            return Cause(Code.COPY_UNDECLARED) if self.is_held else None
        # No night run takes a catch-up, as none takes an interval.
        kind = Cursor.Kind.NIGHT if run.night_id else Cursor.Kind.INTERVAL if run.catch_up_id else Cursor.Kind.TIMED
        night = self.facts.night(run.night_id) if run.night_id else None
        if night and (night.holder_id or (night.parked and nights.queue.engine_for(night.category))):
            return self.lasting_stop(run.category)
        obstacle = self.of_work(run.category, kind, nights)
        return obstacle and ((run.night_id and self.serving.obstacle(run)) or obstacle)

    def of_half_done(self, run: Run) -> Cause | None:
        """For a run that has been played out: why it stays between two steps, if its night was interrupted."""
        is_ready = run.started and run.state == State.WAITING and run.ready and not run.wake
        night = self.facts.night(run.night_id) if is_ready and run.night_id else None
        return self.serving.obstacle(run) if night and not (night.holder_id or night.parked) else None

    def of_work(self, category: str, kind: str, nights: PlayedNights) -> Cause | None:
        if stop := self.lasting_stop(category):
            return stop
        if kind != Cursor.Kind.NIGHT and nights.queue.engine_for(category):
            return None
        if kind != Cursor.Kind.INTERVAL and nights.will_take(category):
            return None
        gap = self.serving.gap(category, kind)
        return gap.cause if gap else Cause(Code.NO_ENGINE, category=category)

    def lasting_stop(self, category: str) -> Cause | None:
        pause = self.pause_of(category)
        return self.serving.stop(category, self.facts.now) if pause and not pause.until else None

    def pause_of(self, category: str) -> Pause | None:
        return next((pause for pause in self.pauses if pause.holds(category, self.facts.now)), None)

    @cached_property
    def pauses(self) -> list[Pause]:
        """An undeclared copy is held as by a pause."""
        if self.is_held:
            return [Pause()]
        return [each for each in self.facts.pauses if not self.hopeful or each.until or not each.has_begun(self.began)]
