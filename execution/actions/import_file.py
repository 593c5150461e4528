from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.db import InterfaceError, OperationalError
from django.db.backends.base.base import BaseDatabaseWrapper

from calendars.actions import Surroundings
from calendars.definitions import fields as f
from calendars.definitions.values import Document
from execution.actions.base import Action
from execution.actions.file_fields import Sign, decimal_field, option_faults
from execution.actions.sql import source_field
from execution.preflight.findings import Trouble
from execution.preflight.probe import Probe
from execution.steps import errors, placeholders
from execution.steps.job import Job

READING = {
    "encoding": f.Text("Encoding", "Left empty, it is UTF-8. Excel's plain CSV is windows-1252 in the West."),
    "separator": Sign("Separator", "One sign, or the word tab."),
    "decimal": decimal_field("As the file shows"),
    "date_order": f.Choice(
        "Date order",
        choices=[
            ("", "As the file shows"),
            ("dmy", "Day, month, year"),
            ("mdy", "Month, day, year"),
            ("ymd", "Year, month, day"),
        ],
    ),
    "first_year": f.Whole("First year", "Two-digit years lie in the hundred from this one.", least=1000, most=9900),
    "sheet": f.Text("Sheet", "Its name, or its position from 1."),
    "header_row": f.Whole("Header row", "The line that holds the names of the columns.", least=1, most=1_000_000),
    "footer_rows": f.Whole("Footer rows", "How many rows at the end are not data.", least=0, most=10_000),
    "text_columns": f.Words("Text columns", "In a new table, these stay text though they look like numbers or dates."),
    "skip_columns": f.Words("Skip columns", "Columns of the file that the table does not get."),
    "timezone": f.Text("Timezone", "Of times that name none. Left empty, it is the site's."),
}


class Import(Action):
    name = "import"
    label = "Import a file"
    is_integration = True
    fields = {
        "file": placeholders.file_field("CSV, XLSX, or a ZIP archive that holds one."),
        "source": source_field(),
        "table": f.Text("Table", "It is created if it does not exist.", required=True),
        "mode": f.Choice(
            "Mode",
            choices=[
                ("append", "Append: add every row"),
                ("replace", "Replace: delete all rows, then add"),
                ("update", "Update: change rows by their key, and add new ones"),
            ],
            initial="append",
        ),
        "key": f.Words("Key", "The column or columns by which a row is recognised. Update needs it."),
        **READING,
    }
    more = tuple(READING)

    def faults(self, settings: Document, surroundings: Surroundings) -> Mapping[str, str]:
        from execution.tables import ReadOptions

        faults = option_faults(ReadOptions, settings, ("encoding", "separator"))
        if settings.get("mode") == "update" and not settings.get("key"):
            faults["key"] = "The mode update needs a key: the column or columns by which a row is recognised."
        try:
            ZoneInfo(settings.get("timezone", "UTC"))
        except (ZoneInfoNotFoundError, ValueError, OSError):
            faults["timezone"] = f"{settings['timezone'][:60]!r} is no time zone such as Europe/Berlin."
        return faults

    def preflight(self, probe: Probe, settings: Document) -> Iterator[Trouble]:
        yield from probe.source(settings["source"], to_write=True)
        yield from probe.file(settings["file"])

    def perform(self, job: Job, settings: Document) -> str:
        path = placeholders.fill_path(settings["file"], job)
        counts = job.change_source(settings["source"], partial(_load, path, settings))
        for name, count in counts.items():
            job.count(name, count)
        details = [f"{count:,} {name}" for name, count in counts.items() if count or name == "new"]
        return f"Rows of {path.name} for {settings['table']}: {', '.join(details)}."


def _load(path: Path, settings: Document, source: BaseDatabaseWrapper) -> dict[str, int]:
    from execution.tables import ReadOptions, TableError, load_table

    options = {name: settings[name] for name in READING if name in settings}
    if "timezone" in options:
        options["timezone"] = ZoneInfo(options["timezone"])
    mode, key = settings.get("mode", "append"), settings.get("key", ())
    try:
        return asdict(load_table(source, settings["table"], path, mode, key, ReadOptions(**options)))
    except TableError as error:
        raise errors.StepError(f"{path.name} was not imported. {error}") from None
    except (OperationalError, InterfaceError) as error:
        kind, cause = errors.kind_in_commit(error), str(error).strip()
        if kind is errors.UnknownOutcomeError:
            raise kind(f"The connection was lost, and {path.name} may have been imported: {cause}") from None
        raise kind(f"{path.name} was not imported: {cause}") from None
