"""The time by which things are due. Machines that share a PostgreSQL database go by its clock, not by their own."""

import time
from datetime import datetime, timedelta

from django.db import connection
from django.utils import timezone

RECHECK_SECONDS = 5.0
# A smaller difference is the error of measuring it.
NOTICEABLE = timedelta(milliseconds=50)

_offset = timedelta(0)
_checked: tuple[float, float] | None = None


def now() -> datetime:
    if connection.vendor == "postgresql" and _is_stale():
        _measure()
    return timezone.now() + _offset


def _is_stale() -> bool:
    if _checked is None:
        return True
    passed, passed_on_the_wall = time.monotonic() - _checked[0], time.time() - _checked[1]
    return passed > RECHECK_SECONDS or abs(passed - passed_on_the_wall) > NOTICEABLE.total_seconds()


def _measure() -> None:
    global _offset, _checked
    with connection.cursor() as cursor:
        before = timezone.now()
        cursor.execute("select clock_timestamp()")
        (theirs,) = cursor.fetchone()
    after = timezone.now()
    # Going by `after` errs towards late, never early.
    _offset = timedelta(0) if before - NOTICEABLE <= theirs <= after + NOTICEABLE else theirs - after
    _checked = time.monotonic(), time.time()
