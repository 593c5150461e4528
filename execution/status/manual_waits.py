"""How long runs stood at manual steps: their own, or those of the runs that they called."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from django.db.models import QuerySet, Value
from django.db.models.functions import Coalesce

from execution import clock
from execution.models import SignOff, StepLog


class ManualWait(NamedTuple):
    """`steps` are those at which it stood, each as its entry's code and its name."""

    seconds: float
    steps: set[tuple[str, str]]


def manual_waits(sign_offs: QuerySet[SignOff]) -> dict[int, ManualWait]:
    """By id, for the runs that asked these and for their callers.

    A wait lasts until the run goes on. With cron alone, that can be long after the answer.
    """
    logs = StepLog.objects.filter(run__in=sign_offs.values("run"), action="manual")
    end = Coalesce("ended", "run__ended", Value(clock.now()))
    rows = logs.values_list("started", end, "run__entry_code", "name", "run", "run__parent", "run__root")
    spans, steps = defaultdict(list), defaultdict(set)
    for since, until, code, name, *runs in rows:
        for pk in set(filter(None, runs)):
            spans[pk].append((since, until))
            steps[pk].add((code, name))
    return {pk: ManualWait(_seconds_covered(spans[pk]), steps[pk]) for pk in spans}


def _seconds_covered(spans: list[tuple[datetime, datetime]]) -> float:
    """The companies of a called entry wait side by side, and that time counts once."""
    seconds, reached = 0.0, min(spans)[0]
    for since, until in sorted(spans):
        if until > reached:
            seconds += (until - max(since, reached)).total_seconds()
            reached = until
    return seconds
