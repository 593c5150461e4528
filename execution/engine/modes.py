"""What each kind of engine attends to, besides claiming runs."""

import time
from collections.abc import Callable
from datetime import timedelta

from execution import clock
from execution.access import switches
from execution.engine import night as holding
from execution.models import Cursor, Engine, Night, Run
from execution.models.engine import in_category
from execution.policy.nights import CARRY_ON_WITHIN, runs_of
from execution.policy.people import all_wait_for_people, only_waits_for_people
from execution.policy.timing import Timing
from execution.runs import nights

LOOK_FOR_NIGHTS_EVERY_SECONDS = 1.0


class StandingMode:
    """An engine that runs until it is stopped. It holds the night runs that were asked for, or are its to start."""

    def __init__(self) -> None:
        self.next_look = 0.0

    def __call__(self, engine: Engine) -> bool:
        if time.monotonic() >= self.next_look:
            self.next_look = time.monotonic() + LOOK_FOR_NIGHTS_EVERY_SECONDS
            if switches.hold():
                return False
            self._start_night(engine)
            for night in Night.objects.filter(in_category(engine.category), ended=None).order_by("date", "id"):
                is_asked_for = night.for_engines and night.opened >= clock.now() - CARRY_ON_WITHIN
                if night.holder_id == engine.pk:
                    holding.tend(night)
                elif night.parked:
                    if not only_waits_for_people(night.pk):
                        holding.take(night, engine)
                elif night.holder_id is None and is_asked_for and holding.take(night, engine):
                    engine.record(f"Took: {night}.")
        return False

    def _start_night(self, engine: Engine) -> None:
        timing, now = Timing(), clock.now()
        if not (timing.site.engine_starts_night and timing.window and timing.window.is_open(now)):
            return
        tonight = timing.tonight(now)
        covering = Night.objects.filter(date=tonight, category__in=["", engine.category])
        # A night that has ended opens again for an entry that was saved since.
        due = Cursor.objects.filter(in_category(engine.category), next_date__lte=tonight)
        unended = covering.filter(ended=None, parked=None)
        if unended.exclude(holder=None, for_engines=False, host__gt="").exists():
            return
        # What is left unended was a command's, and was interrupted.
        left = Run.objects.open().filter(in_category(engine.category), night__in=unended)
        if not covering.exists() or due.exists() or left.exists():
            nights.open_night(engine.category, tonight, "an engine, as the window opened", for_engines=True)


class NightMode:
    """One night run. Where another process holds it, this one waits, and takes over if that one's lease lapses."""

    def __init__(self, night: Night, report: Callable[[list[Run]], None], note: Callable[[str], None]) -> None:
        self.night, self.report, self.note = night, report, note
        self.reported: set[int] = set()
        self.looked = night.opened
        self.waits = False

    def __call__(self, engine: Engine) -> bool:
        night = self.night
        night.refresh_from_db()
        if night.holder_id is None and not night.ended:
            holding.take(night, engine)
        if night.holder_id not in (None, engine.pk) and not self.waits:
            self.waits = True
            self.note(f"The {night.holder} has this night. Waiting for it to end.")
        done = bool(night.ended) or (night.holder_id == engine.pk and holding.tend(night))
        self._report(everything=done)
        return done

    def _report(self, *, everything: bool) -> None:
        # A run's end is stored a moment after the time that it bears.
        since, self.looked = self.looked - timedelta(seconds=1), clock.now()
        ended = runs_of(self.night).filter(ended__gte=self.night.opened if everything else since)
        fresh = set(ended.values_list("pk", flat=True)) - self.reported
        self.reported |= fresh
        self.report(sorted(Run.objects.in_bulk(fresh).values(), key=lambda run: (run.ended, run.pk)))


class RepairMode:
    """Holds the nights of a repair until these runs of theirs, and of no night, have ended."""

    def __init__(
        self, held: list[Night], ids: list[int], report: Callable[[list[Run]], None], note: Callable[[str], None]
    ) -> None:
        self.modes = [NightMode(night, lambda _: None, note) for night in held]
        self.unended, self.report = set(ids), report

    def __call__(self, engine: Engine) -> bool:
        self.modes = [mode for mode in self.modes if not mode(engine)]
        later = Run.objects.open().filter(pk__range=(min(self.unended, default=0), max(self.unended, default=0)))
        ended = self.unended - set(later.values_list("pk", flat=True))
        self.report(sorted(Run.objects.in_bulk(ended).values(), key=lambda run: (run.ended, run.pk)))
        self.unended -= ended
        return not self.modes and all_wait_for_people(run for run in later if run.pk in self.unended)
