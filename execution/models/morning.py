from django.db import models

from calendars.models.json_text import OrderedJSONField
from execution import clock


class MorningMail(models.Model):
    """That one day's morning report has been mailed. Whoever inserts the row sends it."""

    day = models.DateField(unique=True)
    created = models.DateTimeField(default=clock.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Morning report of {self.day}"


class KeptUsual(models.Model):
    """The one row in which a large site's engines keep `plan.lengths.Usual`. It can be made again from the log."""

    taken = models.DateTimeField()
    last_step = models.BigIntegerField()
    lengths = OrderedJSONField()
    large_counters = OrderedJSONField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"What was usual at {self.taken}"
