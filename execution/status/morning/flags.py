"""Finds the successes that look wrong, without reading every entry's history. `unusual` has the rules."""

import json
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from typing import Any

from django.db import connection
from django.db.models import FloatField, Q, TextField
from django.db.models.expressions import RawSQL
from django.db.models.functions import Cast

from calendars.phrases import length
from execution.models import Run, SignOff, State
from execution.models.run_queries import RunQuerySet
from execution.policy.nights import HAS_AN_INTERVAL
from execution.policy.timing import Timing
from execution.status import lengths
from execution.status.manual_waits import manual_waits
from execution.status.morning.night import OneNight
from execution.status.morning.unusual import (
    LONGER_SECONDS,
    TIMES_AT_A_FIRST_MONTH_END,
    TIMES_LIKE_DAYS,
    OutlierDetector,
    Sample,
)

MOST_JUDGED, MOST_HISTORY = 100, 70
HISTORY = """select * from (
    select {0} as lane, date, {1} as seconds, counters from execution_run
    where entry_code = %s and date < %s and "group" = %s and company = %s
        and lower(state) = 'succeeded' and started is not null and repair_of_id is null
    order by entry_code desc, date desc limit {2}
) lane{0}"""


@dataclass(frozen=True)
class Outlier:
    run: Run
    text: str


def of_the_night(night: OneNight) -> list[Outlier]:
    """Judges the night's own successes, and those of other runs since the night before."""
    first, last = night.timing.today(night.since), night.timing.today(night.until)
    others = Run.objects.filter(night.readable, date__range=(first, last), night=None)
    others = others.filter(ended__range=(night.since, night.until))
    # An interval entry looks for work, and often finds none.
    others = _timed(others).filter(Q(seconds__gt=LONGER_SECONDS) | ~HAS_AN_INTERVAL)
    runs = list(Run.objects.filter(pk__in=_suspects([_timed(night.runs), others])).order_by("rank", "id"))
    detector, judged = OutlierDetector(night.timing), to_judge(runs)
    return [Outlier(run, text) for run in runs if (text := " ".join(detector.remarks(*judged[run.pk])))]


def overruns(runs: list[Run], timing: Timing) -> dict[int, str]:
    """A remark by id, for those of these running runs that are far over their usual time."""
    long = [run for run in runs if run.entry_code and sample_of(run).seconds > LONGER_SECONDS][:MOST_JUDGED]
    detector = OutlierDetector(timing)
    return {
        pk: f"It has been running for {length(sample.seconds)}, and usually takes {length(usual)}."
        for pk, (sample, history) in to_judge(long).items()
        if (usual := detector.overrun(sample, history))
    }


def sample_of(run: Run) -> Sample:
    return Sample(run.date, (run.duration or timedelta()).total_seconds(), run.counters)


def to_judge(runs: list[Run]) -> dict[int, tuple[Sample, list[Sample]]]:
    """By id, each run with its history. One that waited for a person or a file is judged by its counters alone."""
    ids = [run.pk for run in runs if sample_of(run).seconds > LONGER_SECONDS]
    asked = SignOff.objects.filter(Q(run__in=ids) | Q(run__parent__in=ids) | Q(run__root__in=ids))
    waits = manual_waits(asked) if ids else {}
    return {
        run.pk: (Sample(run.date, 0, run.counters) if run.waited or run.pk in waits else sample_of(run), history)
        for run, history in zip(runs, _histories(runs), strict=True)
    }


def _histories(runs: list[Run]) -> list[list[Sample]]:
    """For each run, its lane's successes of earlier dates. One query, which reads no more than it needs."""
    found: list[list[Sample]] = [[] for _ in runs]
    if runs:
        parts = (HISTORY.format(lane, lengths.SECONDS[connection.vendor], MOST_HISTORY) for lane in range(len(runs)))
        values = [value for run in runs for value in (run.entry_code, run.date, run.group, run.company)]
        with connection.cursor() as cursor:
            cursor.execute(" union all ".join(parts), values)
            for lane, day, seconds, counters in cursor.fetchall():
                found[lane].append(Sample(day, seconds, json.loads(counters)))
    return [sorted(history, key=lambda each: each.date, reverse=True) for history in found]


def _timed(runs: RunQuerySet) -> RunQuerySet:
    """The successes, with their seconds. Repairs are left out, as they begin at the failed step."""
    whole = runs.in_states(State.SUCCEEDED).filter(repair_of=None, started__isnull=False).exclude(entry_code="")
    return whole.annotate(seconds=RawSQL(lengths.SECONDS[connection.vendor], [], FloatField()))


def _suspects(sources: list[Any]) -> list[int]:
    """The ids of the runs to judge: all if they are few, else those that differ most from their usual figures."""
    ids = (pk for runs in sources for pk in runs.values_list("pk", flat=True)[: MOST_JUDGED + 1])
    if len(few := list(islice(ids, MOST_JUDGED + 1))) <= MOST_JUDGED:
        return few
    usual, odd = lengths.usual(), list[tuple[float, int]]()
    may_be_odd = Q(seconds__gt=LONGER_SECONDS)
    if usual.large_counters:
        may_be_odd |= Q(text__contains=":0") | Q(text="{}")
    chosen = (runs.annotate(text=Cast("counters", TextField())).filter(may_be_odd) for runs in sources)
    rows = [row for runs in chosen for row in runs.values_list("pk", "entry_code", "seconds", "text")]
    for pk, code, seconds, text in rows:
        if (names := usual.large_counters.get(code)) and not all(map(json.loads(text).get, names)):
            odd.append((TIMES_AT_A_FIRST_MONTH_END, pk))
        elif seconds > LONGER_SECONDS and (times := seconds / usual.lengths.get(code, seconds)) > TIMES_LIKE_DAYS:
            odd.append((times, pk))
    return [pk for _, pk in sorted(odd, reverse=True)[:MOST_JUDGED]]
