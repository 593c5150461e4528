"""What is usual for each entry, by its latest successes: how long it takes, and what it counts."""

import json
from collections.abc import Collection
from statistics import median
from typing import NamedTuple

from django.core.cache import cache
from django.db import connection

DEFAULT = 60.0
SUCCESSES, AMONG = 5, 50
# Only from here on is a count's absence worth a word.
MANY = 100
# For this many entries the asking takes longer than all the rest of a page, so the answer is kept for a while.
KEPT_FROM, KEPT_SECONDS = 1000, 600

SECONDS = {
    "sqlite": "round((julianday(ended) - julianday(started)) * 86400, 3)",
    "postgresql": "cast(extract(epoch from ended - started) as float)",
}
JOINED = {"sqlite": "group_concat", "postgresql": "string_agg"}
# The ORM cannot limit rows per entry without reading them all. The code is compared as a range so that no planner
# walks the whole log by id in search of an entry that never ran.
LATEST = """
    select code, (
        select {joined}(cast(seconds as text) || ',' || counters, ',') from (
            select {seconds} as seconds, counters from (
                select state, started, ended, counters, repair from execution_run
                where entry_code >= code and entry_code <= code order by entry_code desc, id desc limit %s
            ) latest where state = 'succeeded' and started is not null and repair = 0 limit %s
        ) successes
    ) from calendars_entry
"""


class Usual(NamedTuple):
    """By entry code: the median seconds, and the counters that have reached `MANY`."""

    lengths: dict[str, float]
    large_counters: dict[str, set[str]]


def usual(codes: Collection[str] | None = None) -> Usual:
    """For at least these entries, or for all."""
    if codes is not None and len(codes) < KEPT_FROM:
        return _read(list(codes)) if codes else Usual({}, {})
    found: Usual | None = cache.get(__name__)
    if found is None:
        found = _read([])
        if len(found.lengths) >= KEPT_FROM:
            cache.set(__name__, found, KEPT_SECONDS)
    return found


def usual_lengths() -> dict[str, float]:
    """Seconds by entry code, for the entries that have succeeded lately."""
    return usual().lengths


def _read(only: list[str]) -> Usual:
    found = Usual({}, {})
    statement = LATEST.format(joined=JOINED[connection.vendor], seconds=SECONDS[connection.vendor])
    statement += f"where code in ({', '.join(['%s'] * len(only))})" if only else ""
    with connection.cursor() as cursor:
        cursor.execute(statement, [AMONG, SUCCESSES, *only])
        for code, text in cursor.fetchall():
            if values := json.loads(f"[{text or ''}]"):
                found.lengths[code] = max(median(values[::2]), 0.001)
                if large := {name for counters in values[1::2] for name, n in counters.items() if n >= MANY}:
                    found.large_counters[code] = large
    return found
