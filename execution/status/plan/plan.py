"""The plan for some days."""

from collections import defaultdict
from datetime import date, datetime
from functools import cached_property

from execution.models import Night, State
from execution.policy.timing import DAY
from execution.status.cohorts import DENSE, slots_a_day
from execution.status.forecast import Forecast
from execution.status.forecast.forecast import MOST_RUNS
from execution.status.forecast.slots import Sampling
from execution.status.plan.bars import Bar, Kind
from execution.status.plan.cohorts import with_works
from execution.status.plan.days import Day, Days, moment
from execution.status.plan.load import Load
from execution.status.plan.nights import NightOutline
from execution.status.plan.past import Past
from execution.status.plan.pauses import PausedSpan, paused_spans
from execution.status.plan.played import PlayedBars
from execution.status.plan.scope import PlanScope
from execution.status.plan.timed import single_bars, timed_bars

# A job fits between the slots of a band that has no more than one in a quarter of an hour.
GAP = 900
# So many runs take the forecast about a tenth of a second. The slots that follow are only outlined.
MOST_PLAYED = 2000


class Plan:
    """It reaches a day further at each end, since nights run over midnight. `coming` is all that has not ended."""

    def __init__(self, first: date, last: date, scope: PlanScope, *, in_full: bool = False) -> None:
        self.first, self.last, self.scope = first, last, scope
        most_runs = MOST_RUNS if in_full else MOST_PLAYED
        # Pauses and engines that are down have their notices on every page, and would leave the plan empty.
        self.forecast = forecast = Forecast(hopeful=True, most_runs=most_runs, sampling=Sampling(0, DAY))
        self.timing, self.now, self.estimates = forecast.timing, forecast.began, forecast.estimates
        self.today = self.timing.today(self.now)
        self.days = Days(first - DAY, last + DAY, self.timing)
        self._cohorts = with_works(forecast.cohorts, self.timing, scope, forecast.usual)
        self._dense = [cohort for cohort in self._cohorts if slots_a_day(cohort.schedules, self.now) > DENSE]
        self._timed = [list(timed_bars(cohort, self.days, self.now)) for cohort in self._dense]
        stored = {run.pk: run.state for run in forecast.stored_open}
        self._play()
        dense = {(work.entry, work.group) for cohort in self._dense for work in cohort.works}
        self.played = PlayedBars(forecast, stored, dense, scope)
        self._untimed = [
            bar
            for bar in (*self.played.bars(self.days), *self._outline(dense))
            if bar.start < self.days.end and bar.end >= self.days.start
        ]
        self.coming = [*(bar for bars in self._timed for bar in bars), *self._untimed]

    @property
    def shown_days(self) -> list[Day]:
        return self.days.all[1:-1]

    @cached_property
    def doubts(self) -> list[str]:
        """Of which calendars the holidays on these days are not known."""
        in_use = {rule.calendar for cohort in self._cohorts for _, rule in cohort.schedules.cursors if rule.calendar}
        years = range(self.first.year, self.last.year + 1)
        return sorted({each.doubt(year) for each in {self.timing.site_calendar, *in_use} for year in years} - {""})

    @cached_property
    def nights_not_run(self) -> set[date]:
        """The dates with slots that still wait for a night run which should have come."""
        tonight, owed = self.timing.tonight(self.now), set[tuple[str, date]]()
        for cohort in self._cohorts:
            if any(cursor.next_date and cursor.next_date <= tonight for cursor, _ in cohort.schedules.cursors):
                slots = [slot for slot in cohort.schedules.night_due(tonight, self.now) if slot.state != State.SKIPPED]
                categories = {work.category for work in cohort.run_group.works}
                owed |= {(category, slot.date) for category in categories for slot in slots}
        nights = Night.objects.filter(date__range=(self.first, self.last))
        return {
            day
            for category, day in owed
            if self.first <= day <= self.last
            and self.estimates.is_overdue(self.estimates.night_run_of(category), day, self.now)
            and not any(night.date == day and night.has_begun_for(category) for night in nights)
        }

    def is_outlined(self, day: Day) -> bool:
        return self.outlined_from is not None and self.outlined_from.timestamp() < day.end

    @cached_property
    def pauses(self) -> list[PausedSpan]:
        return paused_spans(self.days, self.scope)

    def pauses_between(self, start: float, end: float) -> list[PausedSpan]:
        return [each for each in self.pauses if each.start < end and each.end > start]

    @cached_property
    def past(self) -> Past:
        return Past(self.scope, self.days, self.today, self.played.still_open)

    @cached_property
    def ended(self) -> list[Bar]:
        return self.past.bars([work for cohort in self._dense for work in cohort.run_group.works])

    @cached_property
    def by_day(self) -> dict[date, list[Bar]]:
        bars = defaultdict(list)
        for bar in (*self.ended, *self.coming):
            bars[bar.day].append(bar)
        return bars

    @cached_property
    def load(self) -> Load:
        return self._load([*self.ended, *self.coming])

    def between(self, start: float, end: float) -> list[Bar]:
        bars = (*self.ended, *self.coming)
        inside = (bar for bar in bars if bar.start < end and (bar.end > start or bar.start >= start))
        return sorted(inside, key=lambda bar: bar.start)

    def free_windows(self, seconds: float) -> list[tuple[int, int]]:
        """Those that begin on the days shown. The last may end on the day after."""
        bars = list(self._untimed)
        for cohort, timed in zip(self._dense, self._timed, strict=True):
            for bar in timed:
                bars += single_bars(cohort, bar) if _has_gaps(bar) else [bar]
        free = self._load(bars).free(self.days[self.first].start, self.days.end, seconds)
        return [(start, end) for start, end in free if start < self.days[self.last].end]

    def _load(self, bars: list[Bar]) -> Load:
        return Load(bars, self.days, self.estimates.workers(self.scope.category), self.now.timestamp())

    def _play(self) -> None:
        """Sets `outlined_from`, unless all was played."""
        forecast, end = self.forecast, moment(self.days.end)
        self.outlined_from: datetime | None = None
        if end <= self.now:
            return
        a_day = len(forecast.stored_open) + sum(work.runs for cohort in self._cohorts for work in cohort.works)
        if a_day <= forecast.most_runs:
            forecast.skip_to(self.days.first)
            forecast.play_until(end)
            # One that has begun, or that a person holds up, may end only after these days.
            is_held_up = forecast.facts.resting or any(night.parked for night in forecast.facts.nights.values())
            for run in [run for run in forecast.played if not run.ended and (run.started or is_held_up)]:
                forecast.settle(run)
        if a_day > forecast.most_runs:
            self.outlined_from = forecast.facts.now
        elif forecast.is_spent and self.timing.today(forecast.facts.now) <= self.last:
            # The outline begins after the night that is under way, which would otherwise be drawn by both.
            forecast.most_runs += a_day
            for run in [run for run in forecast.played if run.night_id and not run.ended]:
                forecast.settle(run)
            self.outlined_from = forecast.facts.now

    def _outline(self, dense: set[tuple[str, str]]) -> list[Bar]:
        """The slots that have not been played: each at its time, or in its night's sequence."""
        forecast, bars = self.forecast, list[Bar]()
        is_unplayed = forecast.cohorts_now is forecast.cohorts
        left = (
            self._cohorts if is_unplayed else with_works(forecast.cohorts_now, self.timing, self.scope, forecast.usual)
        )
        nights = NightOutline(forecast, self.days)
        for day, works in self.played.unplayed.items():
            nights.add_runs(day, works)
        for cohort in left:
            nights.add_slots(cohort)
            if (cohort.works[0].entry, cohort.works[0].group) not in dense:
                is_paused = forecast.is_paused_for_good(cohort.works[0].category)
                bars += timed_bars(cohort, self.days, forecast.facts.now, is_paused=is_paused)
        return [*bars, *nights.bars()]


def _has_gaps(bar: Bar) -> bool:
    return bar.kind == Kind.BAND and bar.end - bar.start - bar.run_group.longest > (bar.slots - 1) * GAP - 1
