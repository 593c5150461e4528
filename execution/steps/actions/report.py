import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from calendars.actions import StepContext
from calendars.documents import fields as f
from calendars.documents.faults import Refused
from calendars.documents.reader import Fields
from calendars.documents.recipients import mail_address
from calendars.documents.schema import REPORT_ACTION
from calendars.documents.values import Document
from calendars.models import Company, Report
from calendars.phrases import counted
from calendars.reports.names import UNNAMED
from calendars.reports.parameters import value_fields, values_for
from calendars.reports.schema import FirstRows, ReportAction
from execution.functions import registry
from execution.steps.actions.base import Action
from execution.steps.job import Job
from execution.steps.probe import CheckFailure, Known, Probe
from execution.steps.reports import DEFAULT_FORMATS
from execution.systems import printing, sources
from execution.systems.errors import StepError

FORMATS = [("csv", "CSV"), ("xlsx", "Excel (XLSX)"), ("pdf", "PDF")]
CSV_STYLES = [("comma", "Commas, decimal point"), ("semicolon", "Semicolons, decimal comma")]
WHEN_EMPTY = [("deliver", "Is mailed and printed too"), ("skip", "Is only saved")]


def _truth(value: object) -> bool | None:
    return None if isinstance(value, list | tuple) else f.TRUTHS.get(f.scalar(value).strip().lower())


class Recipients(f.Words):
    """True for the user's own address, or addresses."""

    def to_python(self, value: object) -> Any:
        return super().to_python(value) if (truth := _truth(value)) is None else truth or None

    def prepare_value(self, value: object) -> object:
        return "yes" if value is True else super().prepare_value(value)


class Printer(f.Field):
    """True for the user's default printer, or a printer's name."""

    def to_python(self, value: object) -> bool | str | None:
        if (truth := _truth(value)) is not None:
            return truth or None
        if (name := f.scalar(value).strip()) and not printing.NAME.match(name):
            raise ValidationError(f"{name[:60]!r} is no name of a printer.")
        return name

    def prepare_value(self, value: object) -> object:
        return "yes" if value is True else value


DELIVERY: Fields = {
    "formats": f.Several("Formats", choices=FORMATS, initial=DEFAULT_FORMATS),
    "email": Recipients("Mail to", "Addresses, or yes for the user's own.", each=mail_address),
    "print": Printer("Print on", "A printer's name, or yes for the user's default printer."),
    "csv_style": f.Choice("CSV with", choices=CSV_STYLES, initial="comma"),
    "when_empty": f.Choice("A list with no rows", choices=WHEN_EMPTY, initial="deliver"),
}


class RunReport(Action, ReportAction):
    name = REPORT_ACTION
    label = UNNAMED
    holds_code = False
    more = ("csv_style", "when_empty")

    def fields_for(self, settings: Mapping[str, Any], surroundings: StepContext) -> Fields:
        reports = surroundings.catalogue.reports
        if surroundings.report:
            return {"values": value_fields(reports[surroundings.report]), **DELIVERY}
        choices = [("", "Choose…"), *((code, report.title) for code, report in reports.items())]
        chooser = f.Choice("Report", choices=choices, required=True, shapes=True)
        try:
            values: Fields = value_fields(reports[chooser.clean(settings.get("report"))])
        except ValidationError:
            # The fault is the report, so its values pass.
            typed = settings.get("values")
            values = {str(name): f.Field(str(name)) for name in typed} if isinstance(typed, Mapping) else {}
        return {"report": chooser, "values": values, **DELIVERY}

    def only_reads(self, settings: Document) -> bool:
        return not (settings.get("email") or settings.get("print"))

    def functions(self) -> list[str]:
        return sorted(registry.registered())

    def report_faults(self, report: Report) -> Mapping[str, str]:
        from execution.steps.reports import checking

        return checking.report_faults(report)

    def source_faults(self, reports: Iterable[Report]) -> Mapping[str, str]:
        from execution.steps.reports import trying

        known, faults = Known(), {}
        companies = ["", *Company.objects.values_list("code", flat=True)]
        for report in (each for each in reports if not each.function):
            # There may be only the companies' own sources.
            company = next((each for each in companies if os.environ.get(sources.variable_of(report.source, each))), "")
            if (failure := known.source_failure(report.source, company)) and failure.certain:
                faults[report.code] = f"{failure.cause} {failure.mend}"
            elif refusal := trying.refusal_of_source(report, company):
                faults[report.code] = refusal
        return faults

    def first_rows(self, report: Report, values: Mapping[str, object]) -> FirstRows:
        from execution.steps.reports import trying

        return trying.first_rows(report, values)

    def preflight(self, probe: Probe, settings: Document) -> Iterator[CheckFailure]:
        code = settings.get("report") or probe.definition.report
        if not (report := probe.known.reports.get(code)):
            yield CheckFailure(f"There is no report {code} any more.", "Add it again, or choose another in the step.")
            return
        missing = list(probe.function(report.function) if report.function else ())
        failures = missing or [
            CheckFailure(each, f"Correct the report {code}.") for each in self.report_faults(report).values()
        ]
        if report.source:
            failures += probe.source(report.source)
            if not any(each.certain for each in failures):
                failures += _refused_query(probe, report)
            failures += probe.company_in_sql(report.sql)
        yield from failures
        try:
            values_for(report, settings.get("values", {}), probe.date)
        except Refused as refusal:
            # A stopped order has been named as such.
            if not probe.step.stopped:
                yield CheckFailure(str(refusal), "Open the step, and give it values that fit the report as it is now.")
        yield from _undeliverable(probe, settings)

    def perform(self, job: Job, settings: Document) -> None:
        from execution.steps.reports import delivery, making

        saved = making.saved_list(job, settings.get("report") or job.assignment.report, settings)
        job.log(f"{saved.subtitle}: {counted(saved.rows or 0, 'row')}")
        job.count("rows", saved.rows or 0)
        delivery.deliver(saved, settings)
        if delivery.is_left_out(saved, settings):
            job.log("It is empty, so it is neither mailed nor printed.")
        for warning in saved.all_warnings:
            job.warn(f"{saved.name}: {warning}")


def _refused_query(probe: Probe, report: Report) -> Iterator[CheckFailure]:
    from execution.steps.reports import trying

    if sources.is_to_be_created(report.source, probe.company):
        return
    if (key := (report.code, sources.variable_of(report.source, probe.company))) not in probe.known.queries:
        probe.known.queries[key] = trying.refusal_of_source(report, probe.company)
    if refusal := probe.known.queries[key]:
        mend, definition = f"Correct the report {report.code}", probe.definition
        earlier = takewhile(lambda step: step != probe.step, definition.steps)
        if definition.needs or any(step.action != REPORT_ACTION for step in earlier):
            yield CheckFailure(
                refusal, f"{mend}, unless work that runs before it makes what is missing.", certain=False
            )
        else:
            yield CheckFailure(refusal, f"{mend}.")


def _undeliverable(probe: Probe, settings: Document) -> Iterator[CheckFailure]:
    from execution.steps.reports import delivery

    user = User.objects.filter(username=probe.user).first() if settings.get("email") or settings.get("print") else None
    if settings.get("print"):
        yield from probe.printer(delivery.printer_for(user, settings["print"]))
    if settings.get("email"):
        yield from probe.mail()
        try:
            delivery.addresses_for(user, settings["email"])
        except StepError as error:
            yield CheckFailure(f"Its list cannot be mailed. {error}", "Enter an address, for the user or in the step.")
