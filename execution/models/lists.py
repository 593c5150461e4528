"""Saved lists. A list's files lie in one folder of the default storage, and go when its row goes."""

import zlib
from contextlib import suppress

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import models
from django.utils.text import slugify

from calendars.models.json_text import OrderedJSONField
from calendars.phrases import spelled
from execution import clock

# In bytes, as file systems count.
LONGEST_STEM = 120
NOT_PRINTED = "It was not printed."


def stem_for(name: str) -> str:
    """A long name is cut, and ends in a digest that tells it from others."""
    whole = slugify(name, allow_unicode=True).encode()
    if len(whole) <= LONGEST_STEM:
        return whole.decode()
    return f"{whole[:LONGEST_STEM].decode(errors='ignore')}-{zlib.crc32(whole):08x}"


class SavedList(models.Model):
    run = models.ForeignKey("execution.Run", models.CASCADE, related_name="lists", db_index=False)
    is_failure_step = models.BooleanField(default=False)
    position = models.PositiveIntegerField()
    # Nobody's, where a system entry made it with no executing user.
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="saved_lists")
    company = models.CharField(max_length=64, blank=True)
    date = models.DateField()
    name = models.CharField(max_length=200)
    report_name = models.CharField(max_length=200)
    # Pairs of a parameter's label and its value in words, with relative dates worked out.
    values = OrderedJSONField(default=list)
    # Its files' names begin with this. Empty for the lists of release 0.1.0.
    stem = models.CharField(max_length=160, blank=True)
    company_name = models.CharField(max_length=200, blank=True)
    folder = models.CharField(max_length=100)
    # The row comes before the files, so that none is ever without an owner. `rows` is NULL until they are whole.
    rows = models.PositiveBigIntegerField(null=True)
    formats = OrderedJSONField(default=list)
    csv_style = models.CharField(max_length=20, blank=True)
    mailed_to = models.TextField(blank=True)
    printed_on = models.CharField(max_length=200, blank=True)
    # Why the printer did not take it. Unlike the faults in `warnings`, printing it again can mend this.
    print_fault = models.TextField(blank=True, default="")
    warnings = OrderedJSONField(default=list)
    created = models.DateTimeField(default=clock.now, db_index=True)

    class Meta:
        default_permissions = ()
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["run", "is_failure_step", "position"], name="one_list_per_step")]

    def __str__(self) -> str:
        return self.name

    @property
    def spool(self) -> str:
        return f"{self.folder}/rows.spool"

    @property
    def print_warning(self) -> str:
        return self.print_fault and f"{NOT_PRINTED} {self.print_fault}"

    @property
    def all_warnings(self) -> list[str]:
        return list(filter(None, [*self.warnings, self.print_warning]))

    @property
    def subtitle(self) -> str:
        report = "" if self.report_name == self.name else self.report_name
        values = (f"{label}: {text}" for label, text in self.values)
        return " · ".join(
            filter(None, [report, self.company_name or self.company, f"Run for {spelled(self.date)}", *values])
        )

    def file_name(self, format: str) -> str:
        words = [
            self.stem or slugify(self.name, allow_unicode=True)[:40] or "list",
            slugify(self.company)[:20],
            str(self.date),
        ]
        return f"{'-'.join(filter(None, words))}.{format}"

    def file(self, format: str) -> str:
        """Its name in the storage."""
        return f"{self.folder}/{self.file_name(format)}"

    def paths(self) -> list[str]:
        """Absolute paths or, in a storage that has none, names."""
        names = [self.file(format) for format in self.formats]
        with suppress(NotImplementedError):
            return [default_storage.path(name) for name in names]
        return names
