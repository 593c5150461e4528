"""What is usual for each entry, by its latest successes: how long it takes, and what it counts."""

import json
from collections import defaultdict
from datetime import date, timedelta
from functools import cache, cached_property
from statistics import median, median_low
from typing import NamedTuple

from django.db import connection

from calendars.models import Entry
from execution import clock
from execution.models import Engine, SignOff, StepLog
from execution.models.morning import KeptUsual
from execution.status.manual_waits import manual_waits

DEFAULT = 60.0
FIRST_ANSWER, MOST_ANSWERS = 3600.0, 5000
# A wait that is longer than this, and the only one known, says nothing of the next.
LONG_WAIT = 24 * 3600.0
SUCCESSES, AMONG = 5, 50
# Only from here on is a count's absence worth a word.
MANY = 100
# For this many entries the asking takes longer than all the rest of a page, so engines keep the answer.
KEPT_FROM, KEPT_FOR = 1000, timedelta(minutes=30)

SECONDS = {
    "sqlite": "round((julianday(ended) - julianday(started)) * 86400, 3)",
    "postgresql": "cast(extract(epoch from ended - started) as float)",
}
JOINED = {"sqlite": "group_concat", "postgresql": "string_agg"}
# The ORM cannot limit rows per entry without reading them all. The code is compared as a range so that no planner
# walks the whole log by id in search of an entry that never ran.
LATEST = """
    select code, (
        select {joined}(cast(id as text) || ',' || cast(seconds as text) || ',' || counters, ',') from (
            select id, {seconds} - coalesce(waited, 0) as seconds, counters from (
                select id, state, started, ended, waited, counters, repair from execution_run
                where entry_code >= code and entry_code <= code order by entry_code desc, id desc limit %s
            ) latest where state = 'succeeded' and started is not null and repair = 0 limit %s
        ) successes
    ) from calendars_entry
"""


class Usual(NamedTuple):
    """By entry code: the median seconds without waits for files, and the counters that have reached `MANY`."""

    lengths: dict[str, float]
    large_counters: dict[str, list[str]]


def usual() -> Usual:
    kept = KeptUsual.objects.values_list(*Usual._fields).first()
    return Usual(*kept) if kept else _read()


def _read() -> Usual:
    found, excess = Usual({}, {}), cache(_excess_waits)
    with connection.cursor() as cursor:
        statement = LATEST.format(joined=JOINED[connection.vendor], seconds=SECONDS[connection.vendor])
        cursor.execute(statement, [AMONG, SUCCESSES])
        for code, text in cursor.fetchall():
            if values := json.loads(f"[{text or ''}]"):
                lengths = values[1::3]
                if max(lengths) > FIRST_ANSWER:
                    lengths = [seconds - excess().get(pk, 0) for pk, seconds in zip(values[::3], lengths, strict=True)]
                found.lengths[code] = max(median(lengths), 0.001)
                if large := {name for counters in values[2::3] for name, n in counters.items() if n >= MANY}:
                    found.large_counters[code] = sorted(large)
    return found


def _excess_waits() -> dict[int, float]:
    """By run, how much longer than usual it stood at manual steps."""
    usually = cache(AnswerTimes().seconds)
    waits = manual_waits(SignOff.objects.order_by("-id")[:MOST_ANSWERS])
    return {pk: wait.seconds - sum(usually(*step) for step in wait.steps) for pk, wait in waits.items()}


class AnswerTimes:
    """How long people usually take over each manual step, by its latest dates. It reads them when first asked."""

    def seconds(self, code: str, step: str) -> float:
        """The companies of one date are mostly answered together, and count as one wait."""
        waits = [median(times) for times in list(self._latest.get((code, step), {}).values())[:SUCCESSES]]
        return median_low(waits) if waits[1:] or (waits and waits[0] <= LONG_WAIT) else FIRST_ANSWER

    @cached_property
    def _latest(self) -> dict[tuple[str, str], dict[date, list[float]]]:
        found: dict[tuple[str, str], dict[date, list[float]]] = defaultdict(lambda: defaultdict(list))
        rows = SignOff.objects.exclude(answered=None).order_by("-id")[:MOST_ANSWERS]
        for code, day, step, asked, answered in rows.values_list(
            "run__entry_code", "run__date", "name", "asked", "answered"
        ):
            found[code, step][day].append(((answered or asked) - asked).total_seconds())
        return found


def is_due() -> bool:
    if kept := KeptUsual.objects.values_list("taken", "last_step").first():
        return abs(clock.now() - kept[0]) > KEPT_FOR and _last_step() != kept[1]
    return bool(_last_step()) and _is_large()


def keep(_: Engine) -> None:
    if _is_large():
        values = {"taken": clock.now(), "last_step": _last_step(), **_read()._asdict()}
        KeptUsual.objects.update_or_create(values, id=1)
    else:
        KeptUsual.objects.all().delete()


def _last_step() -> int:
    return StepLog.objects.values_list("id", flat=True).last() or 0


def _is_large() -> bool:
    return Entry.objects.order_by()[KEPT_FROM - 1 :].exists()
