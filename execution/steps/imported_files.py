"""The record of which files a table holds, which keeps an import from appending one twice.

The record and the rows lie in different databases. So it is written just before the source commits, while the import
still holds its table, and confirmed afterwards. A crash in between leaves a record that says "may have been".
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from django.db import DEFAULT_DB_ALIAS, Error, connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Q, QuerySet
from django.utils import timezone

from execution.models.imports import ImportedFile
from execution.readiness import location
from execution.steps.errors import RetriableError, StepError, UnknownOutcomeError
from execution.steps.job import Job

CONFIRMED_WITHIN_SECONDS = 2


class ImportRecord:
    """One step's part in the record. Use it in `with`, around all that is done on the source."""

    def __init__(self, job: Job, path: Path, mode: str, again: bool) -> None:
        self._job, self._path, self._mode, self._again = job, path, mode, again
        self._own: ImportedFile | None = None

    def __enter__(self) -> Self:
        self._own = None
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with suppress(Error):  # The record then stays in doubt, which is on the safe side.
            if error is None:
                self._confirm()
            elif isinstance(error, StepError) and not isinstance(error, UnknownOutcomeError):
                self._withdraw()

    def check(self, source: BaseDatabaseWrapper, table: str, digest: str, is_empty: bool) -> None:
        self._source = source
        # SQLite has one writer at a time, and where the source is schedcal's own file, that is the import.
        is_own = source.vendor == connection.vendor == "sqlite" and _address(source) == _address(connection)
        self._alias = source.alias if is_own else DEFAULT_DB_ALIAS
        identity = _identity(source)
        with _own_database():
            self._withdraw()
            self._own = ImportedFile(
                address=_address(source),
                identity=identity,
                table=table,
                digest=digest,
                name=self._path.name.encode(errors="replace").decode(),
                run_number=self._job.run_id,
                entry_code=self._job.assignment.entry,
            )
            if is_empty:
                self._of_table(self._own).delete()
            elif self._mode == "append" and not self._again:
                self._refuse(self._earlier(self._own))

    def announce(self) -> None:
        """Just before the source commits."""
        if self._own and self._mode != "update":
            with _own_database():
                self._own.save(using=self._alias)

    def _earlier(self, own: ImportedFile) -> ImportedFile | None:
        """A run that has only just let go of the table needs a moment to confirm or withdraw its record."""
        same = self._of_table(own).filter(digest=own.digest).order_by("committed", "pk")
        deadline = time.monotonic() + CONFIRMED_WITHIN_SECONDS
        while (earlier := same.last()) and not earlier.committed and time.monotonic() < deadline:
            time.sleep(0.05)
        return earlier

    def _refuse(self, earlier: ImportedFile | None) -> None:
        if earlier is None:
            return
        run = f"run {earlier.run_number}" + (f" of {earlier.entry_code}" if earlier.entry_code else "")
        what = f"the same rows from {earlier.name} into {earlier.table} on {timezone.localtime(earlier.at):%F at %R}"
        if earlier.committed:
            cause = f"Earlier, {run} loaded {what}. Check that a new file has come. To append them once more"
        else:
            cause = (
                f"It is not known whether {run} finished loading {what}. Look for them in the table. "
                "If they are missing"
            )
        raise StepError(f"{self._path.name} was not imported. {cause}, set the setting again to true for one run.")

    def _confirm(self) -> None:
        if self._own and self._own.pk:
            # A SQLite file that has just been created was filled under another name.
            self._own.address, self._own.committed = _address(self._source), True
            self._own.save(update_fields=["address", "committed"])
            if self._mode == "replace":
                self._of_table(self._own).filter(pk__lt=self._own.pk).delete()

    def _withdraw(self) -> None:
        if self._own and self._own.pk:
            self._own.delete()

    def _of_table(self, own: ImportedFile) -> QuerySet[ImportedFile]:
        records = ImportedFile.objects.using(self._alias)
        return records.filter(Q(address=own.address) | Q(identity=own.identity), table=own.table)


@contextmanager
def _own_database() -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise RetriableError(f"Nothing was imported, because schedcal could not keep its record: {error}") from None


def _address(source: BaseDatabaseWrapper) -> str:
    config = source.settings_dict
    if source.vendor == "sqlite":
        return os.path.realpath(str(config["NAME"]))
    return f"{source.vendor}://{config['HOST']}:{config['PORT']}/{config['NAME']}"


def _identity(source: BaseDatabaseWrapper) -> str:
    """The same for two URLs that lead to one database."""
    if source.vendor == "sqlite":
        return location.of_file(Path(source.settings_dict["NAME"])) or _address(source)
    with source.cursor() as cursor:
        if source.vendor == "mysql":
            cursor.execute("select @@hostname, @@port, database()")
            return "/".join(map(str, cursor.fetchone()))
        if source.vendor == "postgresql":
            cursor.execute("select has_function_privilege('pg_control_system()', 'execute')")
            if cursor.fetchone()[0]:
                cursor.execute(f"select {location.SERVER}, current_setting('port'), {location.DATABASE}")
                return "/".join(map(str, cursor.fetchone()))
    return f"{_address(source)} as {source.settings_dict['USER']}"
