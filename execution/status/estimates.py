"""When this site's night runs begin and how many workers they have, as its latest ones tell."""

from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from statistics import median_low
from typing import NamedTuple

from calendars.rules import clock as wall
from execution.models import Engine, Night
from execution.policy.due import Schedules, Slot
from execution.policy.order import most_heavy
from execution.policy.timing import DAY
from execution.status.serving import NIGHTS_READ, Serving

WORKERS = 4
NIGHT_BEGINS = 22 * 3600
# How long after its usual time a night run is missing: one that cron starts, and one that the engines start.
PATIENCE, PATIENCE_WITH_ENGINES = timedelta(hours=1), timedelta(minutes=5)
NIGHTS_COUNTED = 7


class NextNight(NamedTuple):
    date: date
    begins: datetime


class SiteEstimates:
    def __init__(self, serving: Serving) -> None:
        self.serving, self.timing = serving, serving.timing
        self._starts: dict[str, int] = {}
        self._next_nights: dict[tuple[str, datetime], NextNight] = {}

    @property
    def guesses_night(self) -> bool:
        return not self.timing.window and not self.serving.latest_nights

    def workers(self, category: str = "") -> int:
        engines = (engine for engine in self.serving.standing if not category or engine.category in ("", category))
        return sum(engine.workers for engine in engines) or WORKERS

    @cached_property
    def night_runs(self) -> list[str]:
        """The categories of the night runs that are started from outside. On a new site, one for all."""
        recent = self.serving.recent_nights
        latest = sorted(night.category for night in recent if night.date == recent[0].date)
        if not recent or "" in latest:
            return latest or [""]
        return sorted(self.serving.night_categories - {""}) or latest

    def night_run_of(self, category: str) -> str:
        if self.timing.site.engine_starts_night and self.serving.served:
            return "" if "" in self.serving.served else category
        return category if category in self.night_runs else ""

    def night_workers(self, category: str) -> int:
        if not self.serving.engines_start(category):
            return self._night_workers.get(category, WORKERS)
        return self.engine_workers(category)

    def engine_workers(self, category: str) -> int:
        """How many workers a standing engine gives to a night."""
        engine = next((engine for engine in self.serving.standing if engine.category in ("", category)), None)
        return most_heavy(engine or Engine(kind=Engine.Kind.ENGINE, workers=WORKERS))

    def night_begins(self, category: str, day: date) -> datetime:
        if category not in self._starts:
            self._starts[category] = self._usual_start(category)
        if window := self.timing.window:
            return window.opens(day) + timedelta(seconds=self._starts[category])
        return datetime.fromtimestamp(wall.fixed(self.timing.zone, day, self._starts[category]), UTC)

    def night_begins_for(self, category: str, day: date) -> datetime:
        """When the night run begins that takes this category's entries."""
        return self.night_begins(self.night_run_of(category), day)

    def has_passed(self, category: str, day: date, now: datetime) -> bool:
        """Whether a night run that is started from outside has come, or would have by now if it were coming."""
        days = [night.date for night in self._nights_of(category)]
        return day in days or (bool(days) and self._is_late(category, day, now))

    def is_overdue(self, category: str, day: date, now: datetime) -> bool:
        """Whether that night's run should have begun by now."""
        if day < self.timing.tonight(now):
            return True
        if self.timing.window and self.timing.site.engine_starts_night:
            return now > self.night_begins(category, day) + PATIENCE_WITH_ENGINES
        return bool(self.serving.latest_nights) and self._is_late(category, day, now)

    def next_night(self, category: str, now: datetime) -> NextNight:
        """The next night run that takes the slots of this category's entries."""
        if (category, now) not in self._next_nights:
            its, tonight = self.night_run_of(category), self.timing.tonight(now)
            is_over = not self.serving.engines_start(its) and self.has_passed(its, tonight, now)
            day = tonight + DAY * (is_over and not self._is_gathering(its, tonight))
            self._next_nights[category, now] = NextNight(day, max(self.night_begins(its, day), now))
        return self._next_nights[category, now]

    def owed(self, schedules: Schedules, day: date, now: datetime) -> list[Slot]:
        """The slots that this night runs, if it begins at its usual time, or now where that has passed."""
        return schedules.night_owed(day, max(self.night_begins_for(schedules.definition.category, day), now))

    def _is_late(self, category: str, day: date, now: datetime) -> bool:
        return now > self.night_begins(category, day) + PATIENCE

    def _is_gathering(self, category: str, day: date) -> bool:
        """Whether that night run is there, and has yet to take its slots."""
        its = (night for night in self._nights_of(category) if night.date == day and not night.ended)
        return any(night.gathered_to is not None or not night.host for night in its)

    def _nights_of(self, category: str) -> list[Night]:
        return [night for night in self.serving.latest_nights if night.category == category]

    def _usual_start(self, category: str) -> int:
        """In seconds from the opening of the window, or with none from midnight."""
        own = self._nights_of(category) or self.serving.latest_nights
        if (window := self.timing.window) is None:
            times = [wall.seconds_of(night.started.astimezone(self.timing.zone)) for night in own[:NIGHTS_COUNTED]]
            return median_low(times) if times else NIGHT_BEGINS
        in_time = (night for night in own if window.opens(night.date) <= night.started < window.closes(night.date))
        inside = [night.started - window.opens(night.date) for night in in_time]
        if not inside or self.serving.engines_start(category):
            return 0
        return int(median_low(inside[:NIGHTS_COUNTED]).total_seconds())

    @cached_property
    def _night_workers(self) -> dict[str, int]:
        engines = Engine.objects.filter(kind=Engine.Kind.NIGHT).order_by("-id")[:NIGHTS_READ]
        return dict(list(engines.values_list("category", "workers"))[::-1])
