"""How a run stands, and what started it."""

from django.db import models


class State(models.TextChoices):
    WAITING = "waiting"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    HANDLED = "handled"
    FAILED = "failed"
    LOST = "lost"
    STOPPED = "stopped"
    CANCELLED = "cancelled"
    SKIPPED = "skipped"
    MISSED = "missed"
    BLOCKED = "blocked"


class Trigger(models.TextChoices):
    SCHEDULE = "schedule", "Its schedule"
    MAKE_UP = "make-up", "Its schedule, made up later"
    STARTUP = "startup", "An engine's start"
    HAND = "hand", "By hand"
    PROGRAM = "program", "A program"
    CALL = "call", "Another entry"
    REPAIR = "repair", "A repair"
    CATCH_UP = "catch-up", "A catch-up"
    ARRIVAL = "arrival", "A file's arrival"


PROBLEMS = (State.FAILED, State.HANDLED, State.LOST, State.BLOCKED, State.MISSED)
SCHEDULED = (Trigger.SCHEDULE, Trigger.MAKE_UP)
