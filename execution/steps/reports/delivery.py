"""Mails and prints a saved list. Whatever goes wrong here is a warning: the list stays."""

import shutil
import tempfile

from django.contrib.auth.models import User
from django.db import transaction

from calendars.documents.values import Document
from calendars.models import Profile
from calendars.phrases import counted, spelled
from execution.models.lists import SavedList
from execution.steps.reports import files
from execution.systems import mail, printing
from execution.systems.errors import StepError
from execution.tables import TableError

DEFAULT_PRINTER = "the default printer"


def deliver(saved: SavedList, settings: Document) -> None:
    """What an earlier attempt has done is not done again. The mail comes last, and so tells of a print that failed."""
    if is_left_out(saved, settings):
        return
    if settings.get("print") and not saved.printed_on:
        _print(saved, printer_for(saved.user, settings["print"]))
    if settings.get("email") and not saved.mailed_to:
        _mail(saved, settings["email"])


def is_left_out(saved: SavedList, settings: Document) -> bool:
    return not saved.rows and settings.get("when_empty") == "skip"


def addresses_for(user: User | None, setting: bool | list[str]) -> list[str]:
    if isinstance(setting, list):
        return setting
    if user is None:
        raise StepError("The run has no user, so its step must name an address.")
    if not user.email:
        raise StepError(f"{user} has no mail address. An administrator can enter one.")
    return [user.email]


def printer_for(user: User | None, setting: bool | str) -> str:
    """The printer that the setting names, or else the user's. An empty name means the print server's default."""
    return setting if isinstance(setting, str) else Profile.of(user).printer


def ordered_printer(saved: SavedList) -> str:
    """The printer that the list's step named, or else its user's default printer."""
    steps = saved.run.definition.failure_steps if saved.is_failure_step else saved.run.main_steps
    return printer_for(saved.user, steps[saved.position].settings.get("print") or True)


def print_list(saved: SavedList, printer: str) -> str:
    """Raises `StepError` or `TableError`."""
    with files.opened(saved, "pdf") as pdf, tempfile.NamedTemporaryFile(suffix=".pdf") as copy:
        shutil.copyfileobj(pdf, copy)
        copy.flush()
        answer = printing.print_file(printer, copy.name, title=saved.name)
    if answer != printing.TEST_SYSTEM:
        saved.printed_on, saved.print_fault = printer or DEFAULT_PRINTER, ""
        saved.save(update_fields=["printed_on", "print_fault"])
    return answer


def _mail(saved: SavedList, setting: bool | list[str]) -> None:
    try:
        to = addresses_for(saved.user, setting)
    except StepError as error:
        _warn(saved, f"It was not mailed. {error}")
        return
    count = f"It has {counted(saved.rows or 0, 'row')}, and is also kept among the saved lists."
    body = "\n\n".join([f"{saved.name}\n{saved.subtitle}", count, *saved.all_warnings])
    subject = ", ".join(filter(None, [saved.name, saved.company_name or saved.company, spelled(saved.date)]))
    with transaction.atomic():
        mail.send_later(saved.run_id, to, subject, body, attachments=[saved.file(each) for each in saved.formats])
        saved.mailed_to = ", ".join(to)
        saved.save(update_fields=["mailed_to"])


def _print(saved: SavedList, printer: str) -> None:
    try:
        print_list(saved, printer)
    except StepError as error:
        saved.print_fault = str(error)
        saved.save(update_fields=["print_fault"])
    except TableError as error:
        _warn(saved, f"It cannot be printed. {error}")


def _warn(saved: SavedList, warning: str) -> None:
    if warning not in saved.warnings:
        saved.warnings.append(warning)
        saved.save(update_fields=["warnings"])
