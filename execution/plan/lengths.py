"""How long each entry usually takes: the median of its latest successes."""

from statistics import median

from django.core.cache import cache
from django.db import connection

DEFAULT = 60.0
SUCCESSES, AMONG = 5, 50
# For this many entries the asking takes longer than all the rest of a plan, so the answer is kept for a while.
KEPT_FROM, KEPT_SECONDS = 1000, 600

DIALECTS = {
    "sqlite": ("group_concat(seconds)", "round((julianday(ended) - julianday(started)) * 86400, 3)"),
    "postgresql": ("string_agg(seconds::text, ',')", "extract(epoch from ended - started)"),
}
# The ORM cannot limit rows per entry without reading them all. The code is compared as a range so that no planner
# walks the whole log by id in search of an entry that never ran.
LATEST = """
    select code, (
        select {0} from (
            select {1} as seconds from (
                select state, started, ended from execution_run
                where entry_code >= code and entry_code <= code order by entry_code desc, id desc limit %s
            ) latest where state = 'succeeded' and started is not null limit %s
        ) successes
    ) from calendars_entry
"""


def usual_lengths() -> dict[str, float]:
    """Seconds by entry code, for the entries that have succeeded lately."""
    lengths: dict[str, float] | None = cache.get(__name__)
    if lengths is None:
        with connection.cursor() as cursor:
            cursor.execute(LATEST.format(*DIALECTS[connection.vendor]), [AMONG, SUCCESSES])
            lengths = {code: max(median(map(float, text.split(","))), 0.001) for code, text in cursor if text}
        if len(lengths) >= KEPT_FROM:
            cache.set(__name__, lengths, KEPT_SECONDS)
    return lengths
