"""The processes that execute runs, the night runs that they hold, and what holds them back."""

from datetime import datetime, timedelta
from typing import Self

from django.db import models
from django.db.models import Q

from calendars.phrases import spelled
from execution import clock

# For pages and commands that look once. Recovery does not trust clocks, and watches `beats` instead.
SILENT_FOR = timedelta(seconds=20)


def in_category(category: str) -> Q:
    """What a night run or engine for this category takes: with none, everything."""
    return Q(category=category) if category else Q()


class EngineQuerySet(models.QuerySet["Engine"]):
    def alive(self) -> Self:
        return self.filter(ended=None, seen__gte=clock.now() - SILENT_FOR)

    def standing(self) -> Self:
        """Alive, and there to stay: neither a night run's cluster nor a single start's."""
        return self.alive().filter(kind=Engine.Kind.ENGINE)

    def serving(self, category: str) -> Self:
        return self.standing().filter(category__in=["", category])

    def serve(self, category: str) -> bool:
        return self.serving(category).exists()

    def served_categories(self) -> set[str]:
        """Those of the standing engines. The empty one stands for all."""
        return set(self.standing().values_list("category", flat=True))


class Engine(models.Model):
    """One life of one cluster. Its heartbeat is the lease on everything that it runs and holds."""

    class Kind(models.TextChoices):
        ENGINE = "engine", "Engine"
        NIGHT = "nightrun", "Night run"
        START = "start", "Single start"

    kind = models.CharField(max_length=10, choices=Kind)
    category = models.CharField(max_length=64, blank=True)
    workers = models.PositiveIntegerField()
    user_name = models.CharField("runs system entries as", max_length=150, blank=True)
    interval = models.DurationField("interval in force", null=True)
    host = models.CharField(max_length=255)
    machine = models.CharField(max_length=100)
    process = models.CharField(max_length=50)
    started = models.DateTimeField(default=clock.now)
    seen = models.DateTimeField("last sign of life", default=clock.now)
    beats = models.BigIntegerField(default=0)
    lease_seconds = models.PositiveIntegerField(default=15)
    ended = models.DateTimeField(null=True, db_index=True)
    ending = models.CharField(max_length=200, blank=True)

    objects = EngineQuerySet.as_manager()

    class Meta:
        default_permissions = ("view",)

    def __str__(self) -> str:
        return f"{self.get_kind_display()} on {self.host}" + (f" for {self.category}" if self.category else "")

    @property
    def is_alive(self) -> bool:
        return self.ended is None and self.seen >= clock.now() - SILENT_FOR

    def record(self, text: str) -> None:
        EngineEvent.objects.create(engine=self, text=text)


class EngineEvent(models.Model):
    """Something that an engine did besides its runs."""

    engine = models.ForeignKey(Engine, models.CASCADE, related_name="events")
    at = models.DateTimeField(default=clock.now)
    text = models.TextField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.text


class Night(models.Model):
    """The night run of one date and category. Only its holder claims its runs."""

    date = models.DateField()
    category = models.CharField(max_length=64, blank=True)
    holder = models.ForeignKey(Engine, models.SET_NULL, null=True, related_name="held_nights")
    host = models.CharField(max_length=255, blank=True)
    for_engines = models.BooleanField(default=False)
    # Asked for after its date had passed: it takes that date's night slots and nothing else.
    past = models.BooleanField(default=False)
    # Last opened by a repair: it runs what it holds already, and takes nothing that is due.
    repairing = models.BooleanField(default=False)
    started_by = models.CharField(max_length=200)
    started = models.DateTimeField(default=clock.now)
    # A night that has ended opens again when it is called again.
    opened = models.DateTimeField(default=clock.now)
    closes = models.DateTimeField(null=True)
    # While its holder is still making its runs: the last turn that may begin, as all lower ones are there.
    gathered_to = models.BigIntegerField(null=True)
    # Since when it has had no holder, because all that was left of it waited for people.
    parked = models.DateTimeField(null=True)
    ended = models.DateTimeField(null=True, db_index=True)
    # When it had ended before its first repair opened it again.
    first_ended = models.DateTimeField(null=True)

    class Meta:
        verbose_name = "night run"
        default_permissions = ("view",)
        permissions = [("start_night", "Can start a night run")]
        constraints = [models.UniqueConstraint(fields=["date", "category"], name="one_night_per_date_and_category")]

    def __str__(self) -> str:
        return f"Night run of {spelled(self.date)}" + (f" for category {self.category}" if self.category else "")

    @property
    def has_living_holder(self) -> bool:
        return self.holder is not None and self.holder.is_alive

    def takes(self, category: str) -> bool:
        return self.category in ("", category)

    def has_begun_for(self, category: str) -> bool:
        return bool(self.host or self.repairing) and self.takes(category)


class PauseQuerySet(models.QuerySet["Pause"]):
    def not_over(self) -> Self:
        return self.exclude(until__lte=clock.now())

    def in_force(self) -> Self:
        return self.not_over().filter(Q(is_planned=False) | Q(since__lte=clock.now()))

    def to_come(self) -> Self:
        return self.filter(is_planned=True, since__gt=clock.now()).order_by("since")


class Pause(models.Model):
    """While it is in force, no new run starts in its category, or with none in any."""

    category = models.CharField(max_length=64, blank=True)
    since = models.DateTimeField(default=clock.now)
    until = models.DateTimeField(null=True)
    # One that is not planned holds at once, whatever the clocks say.
    is_planned = models.BooleanField(default=False)
    reason = models.CharField(max_length=500, blank=True)
    by = models.CharField(max_length=150)

    objects = PauseQuerySet.as_manager()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Category {self.category} is paused" if self.category else "All work is paused"

    def has_begun(self, at: datetime) -> bool:
        return not self.is_planned or self.since <= at

    def holds(self, category: str, at: datetime) -> bool:
        return self.category in ("", category) and self.has_begun(at) and not (self.until and self.until <= at)


class LiftedPause(models.Model):
    """A category's latest pause. The slots that it held back are found missed only once it is over."""

    category = models.CharField(max_length=64, blank=True, unique=True)
    since = models.DateTimeField()
    until = models.DateTimeField()
    by = models.CharField(max_length=150)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"A pause of {self.category or 'all work'}"
