"""Messages that wait to be sent or have been, and the troubles that they tell of."""

from typing import Self

from django.db import models
from django.db.models import Q

from execution import clock
from execution.models.run import Run


class MessageQuerySet(models.QuerySet["Message"]):
    def stuck(self) -> Self:
        return self.filter(state__in=[Message.State.WAITING, Message.State.SENDING, Message.State.FAILED], error__gt="")


class Message(models.Model):
    """A mail to some addresses, or a notification for one apprise URL."""

    class State(models.TextChoices):
        HELD = "held"
        WAITING = "waiting"
        SENDING = "sending"
        SENT = "sent"
        FAILED = "failed"
        WITHHELD = "withheld"

    run = models.ForeignKey("execution.Run", models.SET_NULL, null=True, related_name="messages")
    sender = models.CharField("from", max_length=400)
    # One recipient a line.
    to = models.TextField()
    subject = models.CharField(max_length=300)
    body = models.TextField(blank=True)
    attachments = models.JSONField(default=list)
    # It tells of a problem or a recovery, and may be gathered with others of its kind.
    is_alert = models.BooleanField(default=False)

    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    error = models.TextField(blank=True)
    attempts = models.PositiveIntegerField(default=0)
    created = models.DateTimeField(default=clock.now, db_index=True)
    tried = models.DateTimeField(null=True)
    # When an engine next looks at it. Empty once nothing more is to be done.
    next_try = models.DateTimeField(null=True, default=clock.now)

    objects = MessageQuerySet.as_manager()

    class Meta:
        default_permissions = ("view",)
        permissions = [("send_message", "Can send messages again, or withhold them")]
        indexes = [
            models.Index(fields=["next_try"], condition=Q(next_try__isnull=False), name="open_messages"),
            models.Index(fields=["state", "id"], name="messages_by_state"),
        ]

    def __str__(self) -> str:
        return self.subject

    @property
    def recipients(self) -> list[str]:
        return self.to.splitlines()

    @property
    def shown_to(self) -> str:
        return ", ".join(f"{name.partition('://')[0]}://…" if "://" in name else name for name in self.recipients)


class AlertState(models.Model):
    """A lane's problems since its last success. A task's lane has its name in place of a group."""

    entry_code = models.CharField(max_length=64, blank=True)
    group = models.CharField(max_length=200, blank=True)
    company = models.CharField(max_length=64, blank=True)
    since = models.DateTimeField()
    latest = models.DateTimeField()
    count = models.PositiveBigIntegerField(default=0)
    # A digest of who was to be told, and how.
    audience = models.BigIntegerField(default=0)
    told = models.DateTimeField(null=True)
    night_told = models.DateField(null=True)
    # What has been told: for each state, digests of its causes.
    causes = models.JSONField(default=dict)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["entry_code", "group", "company"], name="one_trouble_per_lane")]

    def __str__(self) -> str:
        return " ".join(filter(None, [self.entry_code, self.group, self.company]))

    @staticmethod
    def lane_of(run: Run) -> dict[str, str]:
        group = run.group if run.entry_code else run.name
        return {"entry_code": run.entry_code, "group": group, "company": run.company}
