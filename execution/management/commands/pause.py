import time
from argparse import ArgumentParser
from typing import Any

from calendars.command import PlainCommand
from calendars.documents.faults import Refused
from calendars.rights import Actor
from execution.engine import environment, recovery
from execution.models import Pause, Run
from execution.models.engine import in_category
from execution.runs import log, pauses


class Command(PlainCommand):
    help = "Holds new work, for maintenance, until `resume` or a given time. Runs that have begun finish."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--category", help="only this category's work; by default CX_BATCH_ID, or else all")
        parser.add_argument("--wait", action="store_true", help="return when nothing is running")
        parser.add_argument("--from", dest="since", metavar="INSTANT", help="such as 2027-01-31T22:00; by default now")
        parser.add_argument("--until", metavar="INSTANT", help="when it ends by itself: an instant, 06:00 or 2h")
        parser.add_argument("--reason", default="", help="shown on the banner and in the plan")

    def handle(
        self, *, category: str | None, wait: bool, since: str | None, until: str | None, reason: str, **_: Any
    ) -> None:
        category = environment.category(category)
        if wait and since:
            raise Refused("--wait is for a pause that begins now. Leave out one of --wait and --from.")
        pause = pauses.pause(category, Actor.local(), since, until, reason)
        lift = f"schedcal resume --category={category}" if category else "schedcal resume"
        ending = "It ends by itself." if pause.until else f"No new run starts until: {lift}"
        self.stdout.write(log.printable(f"{pauses.described(pause)} {ending}"))
        if wait:
            self._wait(category)
            self.stdout.write("Nothing is running.")

    def _wait(self, category: str) -> None:
        while not pauses.is_known_to_all():
            time.sleep(1)
        named: set[int] = set()
        while True:
            recovery.bury_local_dead()
            runs = pauses.under_way(category)
            if not Pause.objects.in_force().filter(category__in=["", category]).exists():
                raise Refused("Someone has resumed the work meanwhile.")
            if not runs:
                break
            for run in (run for run in runs if run.pk not in named):
                named.add(run.pk)
                self.stdout.write(log.printable(f"Waiting for run {run.pk}, {run.label}. {run.message}".strip()))
            time.sleep(0.2)
        if silent := Run.objects.running().filter(in_category(category)).first():
            raise Refused(
                f"Run {silent.pk}, {silent.label}, may still be running: its engine gives no sign of life. "
                "The work stays paused. Start an engine, which settles that run, and wait again."
            )
