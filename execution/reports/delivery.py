"""Mails and prints a saved list. Whatever goes wrong here is a warning: the list stays."""

import shutil
import tempfile

from django.contrib.auth.models import User
from django.db import transaction

from calendars.definitions.values import Document
from calendars.models import Profile
from calendars.phrases import counted
from execution.models.lists import SavedList
from execution.reports import files
from execution.steps.errors import StepError
from execution.systems import mail, printing
from execution.tables import TableError

DEFAULT_PRINTER = "the default printer"


def deliver(saved: SavedList, settings: Document) -> None:
    """What an earlier attempt has done is not done again."""
    if settings.get("email") and not saved.mailed_to:
        _mail(saved, settings["email"])
    if settings.get("print") and not saved.printed_on:
        _print(saved, printer_for(saved.user, settings["print"]))


def addresses_for(user: User | None, setting: bool | list[str]) -> list[str]:
    if isinstance(setting, list):
        return setting
    if user is None:
        raise StepError("The run has no user, so its step must name an address.")
    if not user.email:
        raise StepError(f"{user} has no mail address. An administrator can enter one.")
    return [user.email]


def printer_for(user: User | None, setting: bool | str) -> str:
    """Empty for the print server's own default."""
    return setting if isinstance(setting, str) else Profile.of(user).printer


def print_list(saved: SavedList, printer: str) -> str:
    """Raises `StepError` or `TableError`."""
    with files.opened(saved, "pdf") as pdf, tempfile.NamedTemporaryFile(suffix=".pdf") as copy:
        shutil.copyfileobj(pdf, copy)
        copy.flush()
        return printing.print_file(printer, copy.name, title=saved.name)


def _mail(saved: SavedList, setting: bool | list[str]) -> None:
    try:
        to = addresses_for(saved.user, setting)
    except StepError as error:
        _warn(saved, f"It was not mailed. {error}")
        return
    count = f"It has {counted(saved.rows or 0, 'row')}, and is also kept among the saved lists."
    body = "\n\n".join([f"{saved.name}\n{saved.subtitle}", count, *saved.warnings])
    subject = ", ".join(filter(None, [saved.name, saved.company, str(saved.date)]))
    with transaction.atomic():
        mail.send_later(saved.run_id, to, subject, body, attachments=[saved.file(each) for each in saved.formats])
        saved.mailed_to = ", ".join(to)
        saved.save(update_fields=["mailed_to"])


def _print(saved: SavedList, printer: str) -> None:
    try:
        answer = print_list(saved, printer)
    except (StepError, TableError) as error:
        _warn(saved, f"It was not printed. {error}")
    else:
        saved.printed_on = "" if answer == printing.TEST_SYSTEM else printer or DEFAULT_PRINTER
        saved.save(update_fields=["printed_on"])


def _warn(saved: SavedList, warning: str) -> None:
    if warning not in saved.warnings:
        saved.warnings.append(warning)
        saved.save(update_fields=["warnings"])
