"""What is wrong with a report, or with a step that would run it, as far as that shows without running it."""

import inspect
from collections.abc import Iterator, Mapping
from datetime import date

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured
from django.db import Error

from calendars.definitions.faults import Refused
from calendars.definitions.values import Definition, Step
from calendars.models import Report
from calendars.reports.parameters import ALWAYS_BOUND, values_for
from execution import functions, mail, printing, secrets, statements
from execution.errors import StepError
from execution.reports import delivery
from execution.reports.reading import ONLY_READS, is_one_query, read_only


def report_faults(report: Report) -> Mapping[str, str]:
    names = [parameter["name"] for parameter in report.parameters]
    if report.function:
        key, fault = "function", _function_fault(report.function, names)
    elif is_one_query(report.sql):
        key, fault = "sql", statements.placeholder_fault(report.sql, {*names, *ALWAYS_BOUND})
    else:
        key, fault = "sql", ONLY_READS
    return {key: fault} if fault else {}


def step_faults(definition: Definition, step: Step, day: date, user: str = "", company: str = "") -> list[str]:
    """In whole sentences, for a run of that day, user and company. It connects to the source, and asks CUPS.

    Whether the user may have the run at all is for `execution.offers.lost_right` to say.
    """
    code = step.settings.get("report") or definition.report
    if not (report := Report.objects.filter(code=code).first()):
        return [f"There is no report {code} any more."]
    faults = list(report_faults(report).values())
    try:
        values_for(report, step.settings.get("values", {}), day)
    except Refused as refusal:
        faults.append(str(refusal))
    owner = User.objects.filter(username=user).first()
    faults += [*_source_faults(report, company), *_mail_faults(step, owner), *_printer_faults(step, owner)]
    return list(map(secrets.mask, faults))


def _function_fault(name: str, parameters: list[str]) -> str:
    try:
        inspect.signature(functions.registered()[name]).bind(None, **dict.fromkeys(parameters))
    except KeyError:
        return f"There is no function {name!r}. It must be marked @task, in a module that SCHEDCAL_TASK_MODULES names."
    except ImproperlyConfigured as error:
        return str(error)
    except TypeError as error:
        return f"{name} must take `job` and then the report's parameters: {error}."
    return ""


def _source_faults(report: Report, company: str) -> Iterator[str]:
    if not report.source:
        return
    try:
        with read_only(report.source, company or None, "UTC"):
            pass
    except StepError as error:
        yield str(error)
    except Error as error:
        yield f"The source {report.source} cannot be reached: {str(error).strip()}"


def _mail_faults(step: Step, user: User | None) -> Iterator[str]:
    if not (setting := step.settings.get("email")):
        return
    try:
        delivery.addresses_for(user, setting)
    except StepError as error:
        yield f"Its list cannot be mailed. {error}"
    if not settings.SENDS_MAIL:
        yield f"Its list cannot be mailed. {mail.NOT_SET_UP}"


def _printer_faults(step: Step, user: User | None) -> Iterator[str]:
    if not (setting := step.settings.get("print")):
        return
    printer, known = delivery.printer_for(user, setting), printing.printers()
    if not known:
        yield "Its list cannot be printed. CUPS does not answer, or has no printer."
    elif printer and printer.partition("/")[0].lower() not in map(str.lower, known):
        yield f"Its list cannot be printed. There is no printer {printer}."
