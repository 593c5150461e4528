from argparse import ArgumentParser
from typing import Any

from calendars.command import PlainCommand
from execution.engine import environment
from execution.engine.duties import StandingDuty
from execution.engine.supervisor import Supervisor
from execution.models import Engine


class Command(PlainCommand):
    help = "Runs the django-q cluster with its sniffer, until it is stopped."
    records_time_zone = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        environment.add_arguments(parser)

    def handle(self, *, category: str | None, workers: int, **_: Any) -> None:
        category = environment.category(category)
        supervisor = Supervisor(Engine.Kind.ENGINE, category, workers)
        whose = f"category {category}" if category else "all categories"
        self.stdout.write(f"The engine is running for {whose}, with {workers} workers.")
        self.stdout.flush()
        supervisor.run(StandingDuty())
        self.stdout.write("The engine has stopped.")
