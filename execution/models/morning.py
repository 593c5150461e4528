from django.db import models

from execution import clock


class MorningMail(models.Model):
    """That one day's morning report has been mailed. Whoever inserts the row sends it."""

    day = models.DateField(unique=True)
    created = models.DateTimeField(default=clock.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Morning report of {self.day}"
