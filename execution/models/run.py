"""The log. States change only through `execution.runs.transitions`."""

from collections.abc import Hashable
from datetime import timedelta
from functools import cache, cached_property
from typing import Any

from django.db import models
from django.db.models import Q
from django.db.models.base import ModelState

from calendars.documents.values import Definition, Document, Step, split_key
from calendars.models.json_text import OrderedJSONField
from calendars.phrases import shortened
from execution import clock
from execution.models.causes import OVERLAPS, SKIPS, WORK_IS_DONE, Cause, Code
from execution.models.lanes import Lane, user_of_group
from execution.models.revisions import lane_definition
from execution.models.run_queries import BEGUN, IN_A_NIGHT, OPEN, QUEUED, UNDER_WAY, RunQuerySet
from execution.models.run_states import PROBLEMS, SCHEDULED, State, Trigger

LEADING_BONUS = 1_000_000
# In `Run.variant`, the file that a run or its caller is for. No parameter can have this name.
ARRIVED = "arrived file"


class Run(models.Model):
    # What it is. The log names things by their codes, so that deleting them leaves it whole. A task has no entry.
    entry_code = models.CharField("entry", max_length=64, blank=True)
    name = models.CharField(max_length=200)
    revision = models.ForeignKey("calendars.Revision", models.PROTECT, null=True, related_name="+", db_index=False)
    group_revision = models.ForeignKey(
        "calendars.GroupRevision", models.PROTECT, to_field="uuid", null=True, related_name="+", db_index=False
    )
    task_document = OrderedJSONField(null=True)
    group = models.CharField(max_length=160, blank=True)
    user_name = models.CharField("user", max_length=150, blank=True)
    company = models.CharField(max_length=64, blank=True)
    category = models.CharField(max_length=64, blank=True)

    # Why it exists.
    trigger = models.CharField("started by", max_length=10, choices=Trigger)
    started_by = models.CharField(max_length=200, blank=True)
    override = models.CharField(max_length=500, blank=True)
    # The parameters that it was given other values for than their defaults, or its file. Each is work of its own.
    variant = OrderedJSONField(null=True)
    date = models.DateField()
    due = models.DateTimeField(null=True)
    slot = models.CharField(max_length=32, blank=True)
    slots = models.PositiveBigIntegerField(default=1)
    night = models.ForeignKey("execution.Night", models.PROTECT, null=True, related_name="runs", db_index=False)
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="called", db_index=False)
    parent_step = models.CharField(max_length=30, blank=True)
    root = models.BigIntegerField(null=True)
    repair = models.PositiveIntegerField(default=0)
    repair_of = models.ForeignKey("self", models.SET_NULL, null=True, related_name="repairs", db_index=False)
    catch_up = models.ForeignKey("execution.CatchUp", models.SET_NULL, null=True, related_name="runs", db_index=False)
    arrival = models.ForeignKey("execution.Arrival", models.SET_NULL, null=True, related_name="runs", db_index=False)

    # When its turn comes: see `policy.order`.
    rank = models.IntegerField(default=100)
    turn = models.BigIntegerField(default=100)
    heavy = models.BooleanField(default=False)
    lock = models.CharField(max_length=64, blank=True)
    # Which of the lock's places it holds once it has begun. No two runs can hold the same one.
    lock_place = models.PositiveIntegerField(default=0)
    ready = models.BooleanField(default=True)
    wake = models.DateTimeField(null=True)
    expires = models.DateTimeField(null=True)
    wait_limit = models.DurationField(default=Definition.wait_limit)
    held_for = models.CharField(max_length=80, blank=True)
    held_since = models.DateTimeField(null=True)
    # The run, this one or another, at whose `manual` or `wait` step or hold it waits. Later turns pass one `aside`.
    waits_on = models.BigIntegerField(null=True)
    aside = models.BooleanField(default=False)

    # How far it has come. `claims` counts the times that a worker took it: only the latest may write.
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    cause_code = models.CharField("cause", max_length=30, blank=True)
    cause_details = OrderedJSONField(null=True)
    message = models.TextField(blank=True)
    warning = models.BooleanField(default=False)
    counters = OrderedJSONField(default=dict)
    values = OrderedJSONField(null=True)
    attempts = models.PositiveIntegerField(default=0)
    resume_point = OrderedJSONField(default=dict)
    claims = models.PositiveIntegerField(default=0)
    engine = models.ForeignKey("execution.Engine", models.SET_NULL, null=True, related_name="runs", db_index=False)
    worker = models.IntegerField(null=True)
    stopped_by = models.CharField(max_length=200, blank=True)
    created = models.DateTimeField(default=clock.now)
    started = models.DateTimeField(null=True)
    ended = models.DateTimeField(null=True)
    # The seconds of its length in which it, or a run that it called, waited for files.
    waited = models.FloatField(null=True)

    objects = RunQuerySet.as_manager()

    class Meta:
        default_permissions = ("view",)
        permissions = [
            ("start_run", "Can start entries"),
            ("stop_run", "Can stop and cancel runs"),
            ("skip_run", "Can skip runs"),
            ("hold_run", "Can hold runs"),
            ("mark_run_done", "Can mark runs as done by hand"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["entry_code", "slot", "group", "company", "repair"],
                condition=~Q(slot=""),
                name="one_run_per_slot",
            ),
            models.UniqueConstraint(
                fields=["entry_code", "group", "company"], condition=BEGUN & ~Q(entry_code=""), name="one_run_per_lane"
            ),
            models.UniqueConstraint(
                fields=["lock", "lock_place"], condition=BEGUN & ~Q(lock=""), name="one_run_per_lock_place"
            ),
            models.CheckConstraint(
                condition=Q(state=State.WAITING, ended__isnull=True, worker__isnull=True)
                | Q(state=State.RUNNING, ended__isnull=True, worker__isnull=False, started__isnull=False)
                | Q(~Q(state__in=[State.WAITING, State.RUNNING]), ended__isnull=False, worker__isnull=True),
                name="state_fits_its_times",
            ),
        ]
        indexes = [
            models.Index(fields=["night", "turn", "due", "id"], condition=QUEUED, name="queued_runs"),
            models.Index(fields=["night", "turn", "due", "id"], condition=QUEUED & UNDER_WAY, name="runs_to_go_on"),
            models.Index(fields=["held_for", "company"], condition=Q(wake__isnull=False), name="held_runs"),
            models.Index(
                fields=["held_for", "night", "turn", "due", "id"], condition=Q(wake__isnull=False), name="runs_in_line"
            ),
            # Only the first of these three serves a query that does not name its leading column, which leaves
            # PostgreSQL fewer to confuse: see `engine.statistics`.
            models.Index(fields=["entry_code", "group", "company"], condition=OPEN, name="open_runs_by_lane"),
            models.Index(fields=["night", "turn"], condition=OPEN & IN_A_NIGHT, name="open_runs_by_turn"),
            models.Index(fields=["lock", "turn"], condition=OPEN & Q(lock__isnull=False), name="open_runs_by_lock"),
            models.Index(fields=["wake"], condition=Q(wake__isnull=False), name="sleeping_runs"),
            models.Index(fields=["waits_on"], condition=Q(waits_on__isnull=False), name="runs_behind_people"),
            models.Index(fields=["expires"], condition=Q(expires__isnull=False), name="expiring_runs"),
            # None of these three may serve for a night's lowest open turn, or SQLite takes it and walks ended runs.
            models.Index(fields=["night"], condition=IN_A_NIGHT, name="runs_by_night"),
            models.Index(fields=["night", "rank"], condition=IN_A_NIGHT & Q(rank__lt=0), name="leading_runs"),
            models.Index(fields=["night", "ended"], condition=IN_A_NIGHT & Q(ended__isnull=False), name="ended_runs"),
            models.Index(fields=["parent"], condition=Q(parent__isnull=False), name="called_runs"),
            models.Index(
                fields=["catch_up", "ended", "turn"], condition=Q(catch_up__isnull=False), name="caught_up_runs"
            ),
            models.Index(fields=["arrival"], condition=Q(arrival__isnull=False), name="runs_of_files"),
            models.Index(fields=["repair_of"], condition=Q(repair_of__isnull=False), name="repairs"),
            models.Index(fields=["engine", "state"], condition=Q(engine__isnull=False), name="runs_by_engine"),
            models.Index(fields=["entry_code", "id"], name="runs_by_entry"),
            models.Index(fields=["entry_code", "date", "company"], name="runs_by_entry_and_date"),
            # The time plan counts a month's runs by any of its filters from this index alone.
            models.Index(fields=["date", "rank", "category", "company", "user_name"], name="runs_by_date"),
            models.Index(fields=["state", "id"], name="runs_by_state"),
        ]

    def __str__(self) -> str:
        return " · ".join(filter(None, [self.name, self.group_user, self.company, self.file_name]))

    @classmethod
    def unsaved(cls, **values: Any) -> "Run":
        """As `Run(**values)`, with foreign keys given by id, in a tenth of the time. A night makes many thousands."""
        run = object.__new__(cls)
        vars(run).update(_plain_defaults(), _state=ModelState(), counters={}, resume_point={})
        vars(run).update(values)
        run.created = values.get("created") or clock.now()
        return run

    @property
    def label(self) -> str:
        """How commands and log files name it."""
        return " ".join(filter(None, [self.entry_code or self.name, self.group_user, self.company, self.file_name]))

    @property
    def file_name(self) -> str:
        """Of the file for which it, or its caller, was made. It is one line, and not too long."""
        name = self.variant.get(ARRIVED, {}).get("file_name") if self.variant else None
        return shortened(name, 80) if name else ""

    @property
    def group_user(self) -> str:
        return user_of_group(self.group)

    @property
    def lane(self) -> Lane:
        return self.entry_code, self.group, self.company

    @property
    def work(self) -> Hashable:
        """Runs that agree in this do the same, since steps see the date and not the slot. Each task is its own."""
        return (self.lane, self.date, str(self.variant)) if self.entry_code else self.pk

    @property
    def remark(self) -> str:
        """For the cause of a run that it holds back: why it never began, where its state does not tell."""
        return self.message if self.state in (State.SKIPPED, State.CANCELLED) else ""

    @property
    def reference(self) -> dict[str, object]:
        """How a cause names it. A run that is only forecast has no page, so its id goes by another key."""
        return {"entry": self.entry_code, "name": str(self), "played" if self._state.adding else "run": self.pk}

    def reference_for(self, waiting: "Run") -> dict[str, object]:
        """For a run that merely stands behind this one. The readers of another company do not learn its file."""
        if waiting.company in ("", self.company) or not self.variant:
            return self.reference
        return self.reference | {"name": " · ".join(filter(None, [self.name, self.group_user, self.company]))}

    @property
    def cause(self) -> Cause | None:
        return Cause(Code(self.cause_code), **self.cause_details or {}) if self.cause_code else None

    def run_named_as(self, detail: str) -> int | None:
        """The id of the stored or played run to which that detail of its cause refers."""
        named = (self.cause_details or {}).get(detail)
        return (named.get("played") or named.get("run")) if isinstance(named, dict) else None

    @property
    def is_scheduled(self) -> bool:
        return self.trigger in SCHEDULED

    @property
    def waits_by_itself(self) -> bool:
        """For a person, a file or the end of its hold, and not behind another run."""
        return self.waits_on is not None and self.waits_on == self.pk

    @property
    def is_at_manual_step(self) -> bool:
        return self.waits_by_itself and self.started is not None and not self.waits_for_a_file

    @property
    def waits_for_a_file(self) -> bool:
        return self.waits_by_itself and self.cause_code == Code.WAITS_FOR_FILE

    @property
    def is_on_hold(self) -> bool:
        return self.waits_by_itself and self.started is None

    @property
    def is_skipped_by_hand(self) -> bool:
        """Itself, or with what it needs."""
        return self.cause_code in SKIPS

    @property
    def awaits_catch_up(self) -> bool:
        return self.catch_up_id is not None and not (self.ready or self.started or self.ended)

    @property
    def is_night_slot(self) -> bool:
        return bool(self.slot) and self.due is None

    @property
    def is_good(self) -> bool:
        """Whether its work is done, by itself or by the run for whose sake it was skipped."""
        return self.state == State.SUCCEEDED or (self.state == State.SKIPPED and self.cause_code in WORK_IS_DONE)

    @property
    def ended_without_success(self) -> bool:
        return bool(self.ended) and self.state != State.SUCCEEDED

    @property
    def is_problem(self) -> bool:
        """`PROBLEM`, for a run at hand."""
        is_overlapped = self.state == State.SKIPPED and self.cause_code in OVERLAPS
        return self.state in PROBLEMS or (is_overlapped and self.is_night_slot)

    @property
    def is_uncertain(self) -> bool:
        """Whether nobody knows if its last main step took effect."""
        return self.state == State.LOST or self.cause_code == Code.UNKNOWN_OUTCOME

    @property
    def leading(self) -> bool:
        return self.rank < 0

    @property
    def definition(self) -> Definition:
        revision_id = self.revision_id
        return (
            lane_definition(revision_id, self.group_revision_id, self.group) if revision_id else self._task_definition
        )

    @cached_property
    def _task_definition(self) -> Definition:
        return Definition.of(self.task_document)

    @property
    def document(self) -> Document:
        """The copy of the definition that it ran, with its user group."""
        if self.revision is None:
            return dict(self.task_document)
        document = dict(self.revision.document)
        if self.group_revision:
            group, tried = self.group_revision.document, split_key(self.group)[1]
            document["groups"] = [group if tried is None else group | {"steps": [group["steps"][tried]]}]
        elif self.group:
            document["groups"] = [document["groups"][self.definition.lanes().index(self.group)]]
        return document

    @property
    def main_steps(self) -> tuple[Step, ...]:
        return self.definition.steps_of(self.group)

    @property
    def duration(self) -> timedelta | None:
        """None for a lost run, whose end is only when it was found to be lost."""
        return (self.ended or clock.now()) - self.started if self.started and self.state != State.LOST else None


@cache
def _plain_defaults() -> dict[str, Any]:
    return {
        field.attname: field.get_default()
        for field in Run._meta.concrete_fields
        if not callable(field.default) or not field.has_default()
    }
