from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from calendars.command import PlainCommand
from calendars.documents.faults import Refused
from execution.models import Pause
from schedcal.backups.restoring import restore


class Command(PlainCommand):
    help = "Puts a backup in the database and the data folder, and keeps what it replaces. It never writes .env."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, help="what `backup` made")

    def handle(self, *, folder: Path, **_: Any) -> None:
        try:
            restored = restore(folder)
        except OSError as error:
            raise Refused(f"{folder} was not restored: {error}") from None
        self.stdout.write(f"The backup of {restored.made} is restored.")
        if restored.replaced:
            self.stdout.write(f"What it replaced is kept in {restored.replaced}.")
        if restored.were_running:
            self.stdout.write(f"Runs that were running, and are lost or will be repeated: {restored.were_running}.")
        self.stdout.write(
            "Everyone must log in again. Users, passwords, second factors, tokens and feed links are as they were "
            "then, so take away again any that you have taken away since. Only the tokens that the replaced database "
            "showed as revoked stay revoked."
        )
        for pause in Pause.objects.in_force():
            self.stdout.write(f"{pause}, as when the backup was made, until: schedcal resume")
        self.stdout.write(
            "Nothing runs until `schedcal declare production` or `schedcal declare test`. In production, what has been "
            "due since the backup goes on record as lost, and runs only when you confirm it. If you know that nothing "
            "has run since, add `--since nothing-ran`; if tonight's night run has not begun, `--since not-tonight`."
        )
