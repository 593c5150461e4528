"""When this site's night runs begin and how many workers they have, as its latest ones tell."""

from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from statistics import median_low

from calendars.rules import clock as wall
from execution.models import Engine, Night
from execution.policy.order import most_heavy
from execution.status.serving import Serving

WORKERS = 4
NIGHT_BEGINS = 22 * 3600
PATIENCE = timedelta(hours=1)
NIGHTS_READ, NIGHTS_COUNTED = 200, 7


class SiteEstimates:
    def __init__(self, serving: Serving) -> None:
        self.serving, self.timing = serving, serving.timing
        self._starts: dict[str, int] = {}

    @property
    def guesses_night(self) -> bool:
        return not self.timing.window and not self._nights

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
        days = [its_day for its, its_day, _ in self._nights if its == category]
        return day in days or (bool(days) and now > self.night_begins(category, day) + PATIENCE)

    def _usual_start(self, category: str) -> int:
        """In seconds from the opening of the window, or with none from midnight."""
        own = [night for night in self._nights if night[0] == category] or self._nights
        if (window := self.timing.window) is None:
            times = [wall.seconds_of(started.astimezone(self.timing.zone)) for _, _, started in own[:NIGHTS_COUNTED]]
            return median_low(times) if times else NIGHT_BEGINS
        inside = [
            started - window.opens(day) for _, day, started in own if window.opens(day) <= started < window.closes(day)
        ]
        if not inside or self.serving.engines_start(category):
            return 0
        return int(median_low(inside[:NIGHTS_COUNTED]).total_seconds())

    @cached_property
    def _nights(self) -> list[tuple[str, date, datetime]]:
        nights = Night.objects.filter(past=False).order_by("-date", "id")[:NIGHTS_READ]
        return list(nights.values_list("category", "date", "started"))

    @cached_property
    def _night_workers(self) -> dict[str, int]:
        engines = Engine.objects.filter(kind=Engine.Kind.NIGHT).order_by("-id")[:NIGHTS_READ]
        return dict(list(engines.values_list("category", "workers"))[::-1])
