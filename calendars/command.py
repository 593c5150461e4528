"""What all commands share: plain messages, the exit status, and a database that is really there."""

import argparse
import json
from collections.abc import Callable, Iterable
from datetime import date
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management.base import BaseCommand, CommandError
from django.db import DatabaseError, InterfaceError, connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from calendars.documents.faults import Refused
from calendars.models import Site
from calendars.setting import record_time_zone

REFUSED, WRONG_SET_UP = 1, 2


class PlainCommand(BaseCommand):
    needs_database = True
    records_time_zone = False
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--no-color",
        "--force-color",
    }

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            self.repeat_in_outage(lambda: self.prepare(**options))
            with timezone.override(self.zone):
                return super().execute(*args, **options)
        except Refused as refusal:
            raise CommandError(str(refusal), returncode=REFUSED) from None
        except ImproperlyConfigured as error:
            raise CommandError(str(error), returncode=WRONG_SET_UP) from None
        except (DatabaseError, InterfaceError) as error:
            cause = " ".join(str(error).split())
            raise CommandError(f"The database does not answer: {cause}", returncode=WRONG_SET_UP) from None

    def prepare(self, **options: Any) -> None:
        """The checks before `handle`. They may be repeated, so they begin no work."""
        if self.needs_database:
            require_database()
        if self.records_time_zone:
            record_time_zone()
        self.zone = Site.current().zone if self.needs_database else settings.TIME_ZONE

    def repeat_in_outage(self, checks: Callable[[], None]) -> None:
        """Someone who types a command is told at once that the database is away."""
        checks()

    def print_json(self, items: Iterable[object]) -> None:
        """A list, written item by item so that a long one is never held whole."""
        self.stdout.write("[", ending="")
        for index, item in enumerate(items):
            self.stdout.write(f"{',' if index else ''}\n{json.dumps(item)}", ending="")
        self.stdout.write("\n]")


def iso_date(text: str) -> date:
    """The type of a `--date` argument."""
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is no date such as 2027-01-31") from None
    if not 1970 <= day.year <= 2999:
        raise argparse.ArgumentTypeError(f"{text} does not lie in the years 1970 to 2999")
    return day


def require_database_file() -> None:
    name = connection.settings_dict["NAME"]
    if connection.vendor == "sqlite" and connection.connection is None and not Path(name).is_file():
        raise ImproperlyConfigured(
            f"There is no database at {name}. Check SCHEDCAL_HOME (now {settings.SCHEDCAL_HOME}), "
            "or create one with `schedcal migrate`."
        )


def require_database() -> None:
    """Refuse a database that is missing, or whose schema is not this version's."""
    require_database_file()
    loader = MigrationLoader(connection)
    known, applied = set(loader.disk_migrations), set(loader.applied_migrations)
    if known - applied:
        raise ImproperlyConfigured("The database is empty, or older than this schedcal. Run `schedcal migrate`.")
    if any(app in ("calendars", "execution", "schedcal") for app, _ in applied - known):
        raise ImproperlyConfigured("The database was migrated by a newer schedcal. Upgrade this one.")


def database_is_ready() -> bool:
    try:
        require_database()
    except (ImproperlyConfigured, DatabaseError):
        return False
    return True
