"""Will anything run it? Judged by the engines that are alive, and by the night runs that there have been."""

from datetime import date, datetime, timedelta
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from django.db.models import F, Q

from execution.access import switches
from execution.models import Cursor, Engine, Night, Run, State
from execution.models.causes import Cause, Code
from execution.policy.facts import Facts
from execution.policy.nights import CARRY_ON_WITHIN, runs_of
from execution.policy.timing import DAY

# Long enough for a cron job that rests over a long weekend. One that has left nothing undone may rest for a month.
LATELY, RESTING = timedelta(days=5), timedelta(days=35)
NIGHTS_READ = 200


class NightState(StrEnum):
    ENDED = "ended"
    RUNNING = "running"
    ASKED_FOR = "asked for"
    INTERRUPTED = "interrupted"
    PARKED = "waiting"


class Gap(NamedTuple):
    """On a new site nothing has had its chance yet, so there a gap is not `certain`."""

    cause: Cause
    certain: bool


class Serving:
    """Ask one of these about many runs: it reads the engines and nights once."""

    def __init__(self, facts: Facts) -> None:
        self.facts, self.timing = facts, facts.timing
        self.now, self.tonight = facts.now, facts.timing.tonight(facts.now)

    @cached_property
    def alive(self) -> list[Engine]:
        return list(Engine.objects.alive().order_by("id"))

    @cached_property
    def standing(self) -> list[Engine]:
        return [engine for engine in self.alive if engine.kind == Engine.Kind.ENGINE]

    @cached_property
    def served(self) -> set[str]:
        """The categories of the standing engines. The empty one stands for all."""
        return {engine.category for engine in self.standing}

    @cached_property
    def had_engines(self) -> bool:
        return bool(self.standing) or Engine.objects.filter(kind=Engine.Kind.ENGINE).exists()

    @cached_property
    def had_nights(self) -> bool:
        return bool(self.recent_nights) or Night.objects.exists()

    @cached_property
    def latest_nights(self) -> list[Night]:
        """Those that were opened in their own night: all of the last weeks, and older ones up to `NIGHTS_READ`."""
        nights = Night.objects.filter(past=False).order_by("-date", "id")
        return list(nights.filter(Q(date__gte=self.tonight - RESTING) | Q(pk__in=nights.values("pk")[:NIGHTS_READ])))

    @cached_property
    def recent_nights(self) -> list[Night]:
        """Those of the last weeks that really began. The latest first."""
        begun = (night for night in self.latest_nights if night.host or night.ended or night.repairing)
        return [night for night in begun if night.date >= self.tonight - RESTING]

    @cached_property
    def night_categories(self) -> set[str]:
        """The categories for which something has been starting a night run."""
        lately = {night.category for night in self.recent_nights if night.date >= self.tonight - LATELY}
        resting = {night.category for night in self.recent_nights} - lately
        return lately | {each for each in resting if not (each in self._overdue if each else self._overdue)}

    @cached_property
    def _overdue(self) -> set[str]:
        overdue = Cursor.objects.filter(Q(next_date__lt=self.tonight) | Q(next_at__lt=self.now - DAY))
        return set(overdue.values_list("category", flat=True).distinct())

    def has_engine(self, category: str) -> bool:
        return "" in self.served or category in self.served

    def has_night_runs(self, category: str) -> bool:
        return bool({"", category} & self.night_categories)

    def engines_start(self, category: str) -> bool:
        """Whether that category's night is left to the engines. Cron may still be starting it before them."""
        if not self.timing.site.engine_starts_night:
            return False
        nights = (night for night in self.recent_nights if night.takes(category) and not night.repairing)
        latest = next(nights, None)
        return self.has_engine(category) or not (latest and not latest.for_engines and self.has_night_runs(category))

    def gap(self, category: str, kind: str) -> Gap | None:
        """Why nothing takes that category's slots of this kind of cursor, if that is so."""
        if kind == Cursor.Kind.NIGHT and not self.engines_start(category):
            if self.has_night_runs(category):
                return None
            return Gap(Cause(Code.NO_NIGHT_RUN, category=category), self.had_nights or category in self._overdue)
        if self.has_engine(category):
            return None
        if (
            kind not in (Cursor.Kind.NIGHT, Cursor.Kind.INTERVAL)
            and not self.had_engines
            and self.has_night_runs(category)
        ):
            return None
        certain = self.had_engines or self.had_nights or category in self._overdue
        return Gap(Cause(Code.NO_ENGINE, category=category), certain)

    def stop(self, category: str, at: datetime | None = None) -> Cause | None:
        """Why no new work of that category starts, whatever is running."""
        if switches.hold():
            return Cause(Code.COPY_UNDECLARED)
        if (pause := self.facts.pause_of(category, at or self.now)) is None:
            return None
        return Cause(Code.PAUSED, category=pause.category, by=pause.by, until=pause.until, reason=pause.reason)

    def state_of(self, night: Night) -> NightState:
        if night.ended:
            return NightState.ENDED
        if any(engine.pk == night.holder_id for engine in self.alive):
            return NightState.RUNNING
        # A repair that was asked for after its holder died has no host.
        if night.holder_id and night.host:
            return NightState.INTERRUPTED
        if night.parked:
            return NightState.PARKED if runs_of(night).open().exists() else NightState.ENDED
        is_taken_next = not night.host or (night.for_engines and self.has_engine(night.category))
        if is_taken_next:
            return NightState.ASKED_FOR
        # An engine may have finished the runs that it had begun.
        has_work = night.gathered_to is not None or runs_of(night).open().exists()
        return NightState.INTERRUPTED if has_work else NightState.ENDED

    def waits_for_people(self, night: Night) -> bool:
        """A parked night that has all its answers waits only for an engine or a night run."""
        return bool(night.parked) and any(
            night.takes(category) for day, category in self._behind_people if day == night.date
        )

    @cached_property
    def _behind_people(self) -> set[tuple[date, str]]:
        return set(Run.objects.filter(waits_on__isnull=False).values_list("night__date", "category").distinct())

    def takers(self, run: Run) -> list[Engine]:
        """The living engines that may claim this waiting run."""
        standing = [engine for engine in self.standing if engine.category in ("", run.category)]
        if not run.night_id:
            starts = (engine for engine in self.alive if engine.kind == Engine.Kind.START)
            return standing + [engine for engine in starts if engine.category in ("", run.category)]
        night = self.facts.night(run.night_id)
        if night.holder_id:
            return [engine for engine in self.alive if engine.pk == night.holder_id]
        if run.started or run.parent_id:
            return standing
        return [
            engine
            for engine in standing
            if (night.for_engines or night.parked) and engine.category in ("", night.category)
        ]

    def obstacle(self, run: Run) -> Cause | None:
        """Why nothing is going to look at this waiting run, as things stand."""
        stop = self.stop(run.category)
        if stop and (stop.code == Code.COPY_UNDECLARED or not (run.started or run.parent_id)):
            return stop
        if self.takers(run):
            return None
        night = self.facts.night(run.night_id) if run.night_id else None
        if night and night.parked:
            return Cause(Code.NIGHT_PARKED)
        if night and not night.for_engines:
            return self.interruption(night)
        command = night and nightrun_command(night.date, night.category, repair=self.takes_a_repair(night))
        return Cause(Code.NO_ENGINE, category=night.category if night else run.category, command=command)

    def interruption(self, night: Night) -> Cause:
        details = {"date": night.date, "category": night.category, "repairing": self.takes_a_repair(night) or None}
        return Cause(Code.NIGHT_INTERRUPTED, command=self.command_to_carry_on(night), **details)

    def command_to_carry_on(self, night: Night) -> str:
        """It names the date, since a later night run would drop what this one has left waiting."""
        takes_a_repair = self.takes_a_repair(night)
        if night.for_engines and night.opened >= self.now - CARRY_ON_WITHIN and night.repairing == takes_a_repair:
            return "engine"
        return nightrun_command(night.date, night.category, repair=takes_a_repair)

    def takes_a_repair(self, night: Night) -> bool:
        """Once the window has closed, anything else would record what waits as missed."""
        return night.repairing or bool(night.closes and night.closes <= self.now)

    def is_interrupted(self, run: Run) -> bool:
        """Whether the log has it as running although its engine has died. The next engine records what became of it."""
        return run.state == State.RUNNING and all(engine.pk != run.engine_id for engine in self.alive)

    @property
    def interrupted_runs(self) -> Q:
        """`is_interrupted`, for a query."""
        return Q(state=State.RUNNING) & ~Q(engine__in=[engine.pk for engine in self.alive])

    def lacks_night_runs(self, category: str) -> bool:
        """Whether nothing starts its night runs, or what did has stopped and left an earlier night's slots waiting."""
        if any(night.takes(category) and night.date >= self.tonight - DAY for night in self.recent_nights):
            return False
        if self.gap(category, Cursor.Kind.NIGHT):
            return True
        return not self.engines_start(category) and category in self._left_undone

    @cached_property
    def _left_undone(self) -> set[str]:
        # A slot that was saved after its night had begun is never missed.
        left = Cursor.objects.filter(next_date__lt=self.tonight).exclude(late_for=F("next_date"))
        return set(left.values_list("category", flat=True).distinct())


def nightrun_command(day: date, category: str = "", *, repair: bool) -> str:
    return f"nightrun{' --repair' * repair} --date {day}" + (f" --category {category}" if category else "")
