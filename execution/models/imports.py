from django.db import models

from execution import clock


class ImportedFile(models.Model):
    """A file whose rows an import added to a table. It names its run by number, and so outlives it."""

    # The database, as its URL names it and as it names itself. Either may change while the other stays.
    address = models.TextField()
    identity = models.TextField()
    table = models.TextField()
    digest = models.CharField(max_length=64)
    name = models.TextField()
    run_number = models.BigIntegerField()
    entry_code = models.CharField(max_length=64, blank=True)
    at = models.DateTimeField(default=clock.now)
    # False from just before the source's commit until that is known to have happened.
    committed = models.BooleanField(default=False)

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["table", "digest"], name="imported_files_by_content")]

    def __str__(self) -> str:
        return f"{self.name} in {self.table}"


class ImportedHeader(models.Model):
    """A file's header whose names an import replaced, by position, with those of its setting columns."""

    address = models.TextField()
    identity = models.TextField()
    table = models.TextField()
    # Both have one name a line.
    columns = models.TextField()
    header = models.TextField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"A header for {self.table}"
