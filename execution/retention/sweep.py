"""Removes rows in small transactions, and keeps count."""

import time
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from calendars.models import Site
from execution import clock

BATCH, PAGE = 200, 20_000
# What guards, repairs and callers may still ask about.
RECENT = timedelta(days=7)

Rows = QuerySet[Any]


class OutOfTimeError(Exception):
    """The rest is left for the next pruning."""


def delete(rows: Rows) -> int:
    return rows.delete()[1].get(rows.model._meta.label, 0)


@dataclass
class Sweep:
    has_time: Callable[[], bool] = lambda: True
    now: datetime = field(default_factory=clock.now)
    removed: Counter[str] = field(default_factory=Counter)
    is_complete: bool = False

    def remove(self, what: str, rows: Rows, how: Callable[[Rows], int] = delete, spare: Collection[Any] = ()) -> int:
        """The search takes no lock. Each batch is asked for again under the lock, in case it has changed since."""
        page, before = self._page(rows), self.removed[what]
        while page:
            keys = [key for key in page if key not in spare]
            for start in range(0, len(keys), BATCH):
                self._batch(what, rows.filter(pk__in=keys[start : start + BATCH]), how)
            page = self._page(rows.filter(pk__gt=page[-1])) if len(page) == PAGE else []
        return self.removed[what] - before

    @staticmethod
    def _page(rows: Rows) -> list[Any]:
        return list(rows.order_by("pk").values_list("pk", flat=True)[:PAGE])

    def _batch(self, what: str, rows: Rows, how: Callable[[Rows], int]) -> None:
        if not self.has_time():
            raise OutOfTimeError
        with transaction.atomic():
            began = time.monotonic()
            Site.lock()
            count = how(rows.model.objects.filter(pk__in=list(rows.values_list("pk", flat=True))))
        self.removed[what] += count
        # SQLite's waiting writers form no queue. They only ask again, and must find the lock free when they do.
        time.sleep(time.monotonic() - began)

    def __str__(self) -> str:
        counts = ", ".join(f"{what} {count:,}" for what, count in self.removed.items() if count)
        rest = "" if self.is_complete else " The rest is left for the next time."
        return f"Pruned: {counts or 'nothing'}.{rest}"
