"""A night slot that has left the log looks like one that never ran. These marks keep it from running again."""

from datetime import date

from django.db.models import Max, QuerySet

from execution.models import Run
from execution.models.cursor import Pruned
from execution.models.run_queries import NIGHT_SLOT


def note_removal(runs: QuerySet[Run]) -> None:
    """Call this in the transaction that deletes them, holding `Site.lock()`, as a night run does while it gathers."""
    latest: dict[str, date] = dict(runs.filter(NIGHT_SLOT).values_list("entry_code").annotate(Max("date")))
    known = dict(Pruned.objects.filter(entry_code__in=latest).values_list("entry_code", "through"))
    marks = [Pruned(entry_code=code, through=max(day, known.get(code) or day)) for code, day in latest.items()]
    Pruned.objects.bulk_create(marks, update_conflicts=True, unique_fields=["entry_code"], update_fields=["through"])
