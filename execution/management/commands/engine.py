import signal
from argparse import SUPPRESS, ArgumentParser
from typing import Any

from execution.engine import environment, processes
from execution.engine.modes import StandingMode
from execution.engine.supervisor import Supervisor
from execution.management.running import RunningCommand
from execution.models import Engine


class Command(RunningCommand):
    help = "Runs the django-q cluster with its sniffer, until it is stopped."

    def add_arguments(self, parser: ArgumentParser) -> None:
        environment.add_arguments(parser)
        parser.add_argument("--ends-with-parent", action="store_true", help=SUPPRESS)

    def prepare(self, **options: Any) -> None:
        if options["ends_with_parent"]:
            processes.die_with_parent(signal.SIGKILL)
        super().prepare(**options)
        self.category = environment.category(options["category"])
        self.supervisor = Supervisor(Engine.Kind.ENGINE, self.category, options["workers"])

    def handle(self, *, workers: int, **_: Any) -> None:
        whose = f"category {self.category}" if self.category else "all categories"
        self.stdout.write(f"The engine is running for {whose}, with {workers} workers.")
        self.supervisor.run(StandingMode())
        self.stdout.write("The engine has stopped.")
