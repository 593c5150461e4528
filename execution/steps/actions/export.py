from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from calendars.actions import StepContext
from calendars.documents import fields as f
from calendars.documents.values import Document
from calendars.documents.widgets import CodeArea
from calendars.models import Report, Site
from calendars.phrases import counted
from execution.steps import local_files, paths
from execution.steps.actions.base import Action
from execution.steps.actions.file_fields import SeparatorField, decimal_field, option_faults
from execution.steps.actions.sql import named_in, source_field, unknown_names, values_in
from execution.steps.job import Job
from execution.steps.probe import CheckFailure, Probe
from execution.systems import dialects
from execution.systems.errors import StepError
from execution.systems.files.locations import FilePattern
from execution.systems.sql_faults import query_fault

FORMATS = {".csv": "csv", ".tsv": "csv", ".txt": "csv", ".xlsx": "xlsx", ".pdf": "pdf"}
FOR_CSV = {
    "separator": SeparatorField("Separator", "For CSV. Left empty it is a comma, or a tab in a .tsv file."),
    "decimal": decimal_field("Point, the default"),
    "encoding": f.Text("Encoding", "For CSV. Left empty it is utf-8. Excel knows UTF-8 only as utf-8-sig."),
    "verbatim": f.Flag(
        "Text as it is", "For CSV that a program reads: no apostrophe before a text that looks like a formula."
    ),
}


class Export(Action):
    name = "export"
    label = "Export to a file"
    is_integration = True
    fields = {
        "source": source_field(),
        "sql": f.Lines(
            "Query",
            "One query, which cannot write. %(date)s, %(company)s and each value, as %(NAME)s, are bound.",
            required=True,
            widget=CodeArea("sql"),
        ),
        "file": local_files.field("Its ending chooses the format: .csv, .xlsx or .pdf."),
        **FOR_CSV,
    }
    more = tuple(FOR_CSV)

    def faults(self, settings: Document, surroundings: StepContext) -> Mapping[str, str]:
        from execution.tables import CsvOptions

        faults = option_faults(CsvOptions, settings, FOR_CSV)
        if not (kind := FORMATS.get(Path(settings["file"]).suffix.lower())):
            faults["file"] = f"The file's ending chooses the format, so give it one of: {', '.join(FORMATS)}."
        elif kind != "csv":
            faults |= dict.fromkeys(settings.keys() & FOR_CSV, "Only a CSV file has this setting.")
        if fault := query_fault(settings["sql"], named_in(settings), dialects.possible(settings["source"])):
            faults["sql"] = fault
        return faults

    def value_faults(self, settings: Document, names: Collection[str]) -> Mapping[str, str]:
        return unknown_names(settings, names)

    def preflight(self, probe: Probe, settings: Document) -> Iterator[CheckFailure]:
        yield from probe.source(settings["source"])
        yield from probe.company_in_sql(settings["sql"])
        yield from probe.company_in(settings["file"])
        yield from probe.folder(_fixed_folder(settings["file"]))

    def provides(self, probe: Probe, settings: Document) -> list[FilePattern]:
        return probe.patterns(settings["file"])

    def perform(self, job: Job, settings: Document) -> str:
        from execution.steps.reports.rows import table_of
        from execution.tables import CsvOptions, TableError, write_table

        path = paths.fill_path(settings["file"], job)
        ending = path.suffix.lower()
        given = {name: settings[name] for name in FOR_CSV if name in settings}
        options = replace(CsvOptions(separator="tab" if ending == ".tsv" else ","), **given)
        title, subtitle = job.assignment.step.name, " · ".join(filter(None, [job.company, str(job.date)]))
        zone, values = Site.current().zone, values_in(settings["sql"], job, dialects.possible(settings["source"]))
        try:
            with table_of(Report(source=settings["source"], sql=settings["sql"]), job, values) as (columns, rows):
                _make_folders(settings["file"], path)
                count = write_table(
                    path, FORMATS[ending], columns, rows, title=title, subtitle=subtitle, options=options, timezone=zone
                )
        except TableError as error:
            raise StepError(str(error)) from None
        job.count("rows", count)
        return f"{counted(count, 'row')} went to {path}."


def _fixed_folder(typed: str) -> Path:
    return Path(*takewhile(lambda part: "{{" not in part, Path(typed).parent.parts))


def _make_folders(typed: str, path: Path) -> None:
    """Creates the folders from the first placeholder on. An earlier one that is missing may be an unmounted share."""
    try:
        if _fixed_folder(typed).expanduser().is_dir():
            path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StepError(f"The folder {path.parent} cannot be made: {error.strerror}.") from None
