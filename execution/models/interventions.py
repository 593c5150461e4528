"""What operators have asked for, beside the calendar."""

from enum import StrEnum

from django.db import models

from calendars.phrases import spelled
from execution import clock


class Recorded(StrEnum):
    """The fields of an intervention's audit record. They are stored, and a closing's record reads them back."""

    DATE = "Date"
    COMPANIES = "Companies"
    VALUES = "Values"
    UNTIL = "Until"
    REASON = "Reason"


class Intervention(models.Model):
    """For an entry's runs of one date: of one company or, with none, of all. Withdrawing it deletes it."""

    class Kind(models.TextChoices):
        SKIP = "skip"
        HOLD = "hold"
        DONE = "done"

    kind = models.CharField(max_length=4, choices=Kind)
    entry_code = models.CharField("entry", max_length=64)
    date = models.DateField()
    company = models.CharField(max_length=64, blank=True)
    until = models.DateTimeField(null=True)
    reason = models.CharField(max_length=500)
    by = models.CharField(max_length=200)
    created = models.DateTimeField(default=clock.now)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["date", "entry_code", "company"], name="one_intervention")]

    def __str__(self) -> str:
        return " · ".join(filter(None, [self.entry_code, self.company, spelled(self.date)]))


class CatchUp(models.Model):
    """A range of dates that is run afterwards. Its runs are all stored at once, and are made ready turn by turn."""

    entry_code = models.CharField("entry", max_length=64)
    first = models.DateField()
    last = models.DateField()
    with_dependents = models.BooleanField(default=False)
    reason = models.CharField(max_length=500, blank=True)
    by = models.CharField(max_length=200)
    created = models.DateTimeField(default=clock.now)
    stopped_by = models.CharField(max_length=200, blank=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Catch-up of {self.entry_code} from {spelled(self.first)} to {spelled(self.last)}"
