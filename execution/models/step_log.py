from datetime import timedelta

from django.db import models

from calendars.models.json_text import OrderedJSONField
from execution import clock
from execution.models.run import Run
from execution.models.run_states import State


class StepLog(models.Model):
    """One attempt at one step."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="steps", db_index=False)
    attempt = models.PositiveIntegerField()
    is_failure_step = models.BooleanField()
    position = models.PositiveIntegerField()
    name = models.CharField(max_length=200)
    action = models.CharField(max_length=30)
    state = models.CharField(max_length=10, choices=State, default=State.RUNNING)
    message = models.TextField(blank=True)
    counters = OrderedJSONField(default=dict)
    progress = models.FloatField(null=True)
    output = models.TextField(blank=True)
    started = models.DateTimeField()
    ended = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["run", "attempt", "is_failure_step", "position"], name="one_log_per_attempt"
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def duration(self) -> timedelta:
        return (self.ended or clock.now()) - self.started
