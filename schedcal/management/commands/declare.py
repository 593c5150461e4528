from argparse import ArgumentParser
from typing import Any

from calendars.command import PlainCommand
from calendars.phrases import counted
from calendars.rights import Actor
from execution.readiness import overwriting, production_places, switches
from execution.runs import unrecorded
from execution.runs.unrecorded import Since


class Command(PlainCommand):
    help = "Says whether this database is production or a test system. A copied or restored one runs nothing before."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("kind", type=str.lower, choices=["production", "test"])
        parser.add_argument(
            "--since",
            type=Since,
            choices=list(Since),
            default=Since.UNKNOWN,
            help="what the original has run since the backup or copy was made. By default, all that was due may have",
        )

    def handle(self, *, kind: str, since: Since, **_: Any) -> None:
        if kind == "production":
            lost = unrecorded.declare_production(Actor.local(), since)
            self.stdout.write(f"This is production. {switches.status()}".strip())
            if lost:
                self.stdout.write(
                    f"{counted(lost)} may have taken place since the backup or copy, and went on record as lost. "
                    "None is repeated until you confirm it: see `schedcal nightrun --repair --dry-run`."
                )
            return
        overwriting.hold_if_overwritten()
        switches.declare(Actor.local(), test_system=True)
        self.stdout.write(switches.status())
        for variable in sorted(production_places.protected()):
            self.stdout.write(
                f"{variable} is production's, and is left alone. Point it elsewhere, or see allow_source."
            )
