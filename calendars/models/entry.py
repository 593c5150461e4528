"""Entries and their history.

An entry's definition is one document, in the form that the calendar file has, kept in a revision that never changes.
`Entry` repeats the parts of the current one that lists and foreign keys need. Only `calendars.saving` writes these two
tables. User groups are records of their own: see `group.py`. Only revisions from release 0.1.0 hold `groups`.
"""

import uuid
from functools import cached_property

from django.db import models
from django.db.models.functions import Cast
from django.utils import timezone

from calendars.documents.values import Definition
from calendars.models.group import Group
from calendars.models.json_text import OrderedJSONField


class Revision(models.Model):
    # Processes cache definitions by this key, so it must never come to mean another, even after a restore.
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    entry_code = models.CharField(max_length=64)
    number = models.PositiveIntegerField()
    document = OrderedJSONField()
    deleted = models.BooleanField(default=False)
    created = models.DateTimeField(default=timezone.now)
    author = models.CharField(max_length=150)
    via = models.CharField(max_length=20)
    comment = models.CharField(max_length=200, blank=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["entry_code", "number"], name="revisions_are_numbered")]

    def __str__(self) -> str:
        return f"{self.entry_code}, revision {self.number}"

    @cached_property
    def definition(self) -> Definition:
        return Definition.of(self.document)


class Entry(models.Model):
    code = models.CharField(max_length=64, unique=True)
    revision = models.OneToOneField(Revision, models.PROTECT, related_name="+")
    name = models.CharField(max_length=200)
    category = models.ForeignKey("calendars.Category", models.PROTECT, to_field="code", null=True)
    report = models.ForeignKey("calendars.Report", models.PROTECT, to_field="code", null=True)
    companies = models.ManyToManyField("calendars.Company")
    sequence = models.IntegerField()
    leading = models.BooleanField()
    enabled = models.BooleanField()
    one_off = models.BooleanField()
    has_deadline = models.BooleanField(default=False)
    # The codes of the entries that it needs or calls; NULL for none.
    links = models.JSONField(null=True)

    class Meta:
        verbose_name_plural = "entries"
        ordering = ["-leading", "sequence", "code"]
        indexes = [models.Index(fields=["-leading", "sequence", "code"], name="entries_in_order")]
        permissions = [
            ("write_code", "Can write steps that hold code, commands, SQL, URLs or paths"),
            ("arrange_entry", "Can set category, sequence and leading"),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def definition(self) -> Definition:
        return self.revision.definition

    @property
    def groups(self) -> models.QuerySet[Group]:
        return Group.objects.filter(entry_code=self.code).select_related("revision")

    def definition_with_groups(self) -> Definition:
        if not self.report_id:
            return self.definition
        return self.definition.with_groups(group.revision.definition for group in self.groups)


class Note(models.Model):
    # By code, so that an entry that was deleted and is restored has its notes again.
    entry_code = models.CharField(max_length=64, db_index=True)
    author = models.CharField(max_length=150)
    created = models.DateTimeField(default=timezone.now)
    text = models.TextField(max_length=10_000)

    class Meta:
        ordering = ["-created", "-id"]
        default_permissions = ()

    def __str__(self) -> str:
        return f"Note on {self.entry_code}"


def entries_with_once_per() -> models.QuerySet[Entry]:
    """Found by their text, so it may hold others too. Their definitions decide."""
    text = Cast("revision__document", models.TextField())
    return Entry.objects.alias(text=text).filter(text__contains='"once_per":').order_by()
