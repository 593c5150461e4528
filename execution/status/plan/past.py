"""What really ran. Every run is counted, but only so many are read."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date
from functools import cached_property
from typing import NamedTuple

from django.db.models import Case, Count, Max, Min, QuerySet, Subquery, When
from django.db.models.functions import Coalesce

from execution.db.seconds import EpochSeconds
from execution.models import PROBLEMS, Run, SignOff
from execution.status.cohorts import DENSE
from execution.status.manual_waits import manual_waits
from execution.status.plan.bars import Bar, Kind, OneRun, Piece, RunGroup, Work
from execution.status.plan.days import Days, moment
from execution.status.plan.scope import PlanScope

MOST_READ = 8000
# A date with more than its share cannot be drawn whole, so only enough is read to fill its place on the page.
SAMPLE, SAMPLE_IN_A_MONTH, MONTH_FROM_DAYS = 400, 20, 15
MOST_PROBLEMS, MOST_BANDS = 200, 50
RAN = "ran"


class PastRun(NamedTuple):
    """A run that never started stands where it was due, or else where it was given up."""

    id: int
    entry_code: str
    name: str
    group: str
    company: str
    category: str
    rank: int
    state: str
    date: date
    night_id: int | None
    waited: float | None
    start: float
    end: float


class Past:
    """`ended` and `problems` count runs by their date. Of the dates in `cut`, only a part has bars."""

    def __init__(self, scope: PlanScope, days: Days, today: date, still_open: Counter[tuple[str, date]]) -> None:
        self.days, self._open = days, still_open
        self._runs = Run.objects.filter(scope.runs).order_by()
        self._dated = self._runs.filter(date__range=(days.first, days.last))
        self._dates = [day.date for day in days.all if (day.date - today).days <= 1]
        self.ended = _by_date(self._dated)
        for (_, day), count in still_open.items():
            self.ended[day] -= count
        self.problems = _by_date(
            self._runs.filter(state__in=PROBLEMS, date__range=(days.first, days.last)).unrepaired()
        )
        self.cut: set[date] = set()

    def bars(self, dense: list[Work]) -> list[Bar]:
        """`dense` are the entries whose runs are not read one by one."""
        if not self._dates:
            return []
        works = {work.entry: work for work in dense[:MOST_BANDS]}
        bands = list(self._bands(works))
        left = self.ended.copy()
        for band in bands:
            left[band.day] -= band.slots
        rows = {row.id: row for day in self._dates for row in self._read(day, left[day], list(works))}
        if len(self.days.all) < MONTH_FROM_DAYS:
            problems = self._dated.filter(state__in=PROBLEMS).order_by("-id")
            rows |= {row.id: row for row in _rows(problems, MOST_PROBLEMS) + _rows(self._made_up(), MOST_PROBLEMS)}
        return bands + list(self._bars([rows[key] for key in sorted(rows)]))

    def _read(self, day: date, count: int, dense: list[str]) -> list[PastRun]:
        most = MOST_READ // len(self._dates)
        if count > most:
            self.cut.add(day)
            most = min(most, SAMPLE if len(self.days.all) < MONTH_FROM_DAYS else SAMPLE_IN_A_MONTH)
        runs = self._runs.filter(date=day).exclude(ended=None).exclude(entry_code__in=dense)
        return _rows(runs, min(most, count)) if count > 0 else []

    def _made_up(self) -> QuerySet[Run]:
        """Runs for earlier dates that started on these days. No index knows the start, but ids rise with time."""
        latest = Run.objects.filter(date__lt=self.days.first).order_by("-date").values("date")[:1]
        low = Run.objects.filter(date=Subquery(latest)).values("date").annotate(low=Min("id")).values("low")
        high = Run.objects.filter(date__gt=self.days.last).order_by("date").values("id")[:1]
        between = self._runs.filter(id__gte=Subquery(low), id__lte=Coalesce(Subquery(high), 2**62))
        started = between.filter(started__range=(moment(self.days.start), moment(self.days.end)))
        return started.exclude(date__gte=self.days.first).exclude(ended=None)

    def _bands(self, works: dict[str, Work]) -> Iterator[Bar]:
        days = self._dated.filter(entry_code__in=works).values_list("entry_code", "date")
        found = list(days.annotate(Count("id"), Min("id"), Max("id")))
        ends = Run.objects.filter(id__in=[key for row in found for key in row[3:]])
        times = dict(ends.values_list("id", Coalesce("started", "due", "created")))
        for code, day, count, first, last in found:
            if (count := count - self._open[code, day]) > 0 and first in times and last in times:
                its = works[code]
                run_group = RunGroup([Work(code, its.name, "", its.category, [""], its.length)])
                start, end = sorted(times[key].timestamp() for key in (first, last))
                yield Bar(Kind.BAND, day, start, end + its.length, run_group, slots=count, state=RAN)

    def _bars(self, rows: list[PastRun]) -> Iterator[Bar]:
        nights: dict[tuple[int, date], list[Bar]] = defaultdict(list)
        lanes: dict[tuple[str, str, str, date], list[Bar]] = defaultdict(list)
        for row in rows:
            bar = self._bar(row)
            if row.state in PROBLEMS:
                yield bar
            elif row.night_id:
                nights[row.night_id, row.date].append(bar)
            else:
                lanes[row.entry_code or row.name, row.group, row.company, row.date].append(bar)
        problems = Counter((row.night_id, row.date) for row in rows if row.state in PROBLEMS)
        yield from (_night(bars, problems[key]) for key, bars in nights.items())
        for bars in lanes.values():
            yield from [_band(bars)] if len(bars) > DENSE else bars

    @cached_property
    def _manual_waits(self) -> dict[int, float]:
        asked = SignOff.objects.filter(run__ended__gte=moment(self.days.start), asked__lt=moment(self.days.end))
        return {pk: wait.seconds for pk, wait in manual_waits(asked).items()}

    def _bar(self, row: PastRun) -> Bar:
        start, end = row.start, max(row.start, row.end)
        work = Work(row.entry_code, row.name, row.group, row.category, [row.company], end - start, 1, row.rank)
        work.run = row.id
        work.take_off((row.waited or 0) + self._manual_waits.get(row.id, 0))
        return Bar(Kind.TIMED, row.date, start, end, OneRun(work), state=row.state)


def _by_date(runs: QuerySet[Run]) -> Counter[date]:
    return Counter(dict(runs.values_list("date").annotate(runs=Count("*"))))


def _rows(runs: QuerySet[Run], most: int) -> list[PastRun]:
    start = EpochSeconds(Coalesce("started", "due", "ended"))
    end = Case(When(started=None, then=0.0), default=EpochSeconds("ended"))
    return list(map(PastRun._make, runs.values_list(*PastRun._fields[:-2], start, end)[:most]))


def _band(bars: list[Bar]) -> Bar:
    its, length = bars[0].run_group.works[0], sum(bar.end - bar.start for bar in bars) / len(bars)
    run_group = RunGroup([Work(its.entry, its.name, its.group, its.category, its.companies, length)])
    start, end = min(bar.start for bar in bars), max(bar.end for bar in bars)
    return Bar(Kind.BAND, bars[0].day, start, end, run_group, slots=len(bars), state=RAN)


def _night(bars: list[Bar], problems: int) -> Bar:
    bars.sort(key=lambda bar: bar.start)
    works = [bar.run_group.works[0] for bar in bars]
    categories = {work.category for work in works}
    night = Bar(Kind.NIGHT, bars[0].day, bars[0].start, max(bar.end for bar in bars), RunGroup(works), state=RAN)
    night.problems = problems
    night.category = categories.pop() if len(categories) == 1 else ""
    night.pieces = [Piece(bar.start, bar.end, bar.run_group, state=bar.state) for bar in bars]
    return night
