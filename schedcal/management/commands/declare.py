from argparse import ArgumentParser
from typing import Any

from calendars.command import PlainCommand
from calendars.rights import Actor
from execution.readiness import switches


class Command(PlainCommand):
    help = "Says whether this database is production or a test system. A copied or restored one runs nothing before."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("kind", type=str.lower, choices=["production", "test"])

    def handle(self, *, kind: str, **_: Any) -> None:
        switches.declare(Actor.local(), test_system=kind == "test")
        self.stdout.write(f"{'' if kind == 'test' else 'This is production. '}{switches.status()}".strip())
