import sys
from argparse import ArgumentParser
from datetime import date
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from calendars.command import iso_date
from calendars.documents.faults import Refused
from calendars.rights import Actor
from execution.db.outages import persist
from execution.engine import environment, recovery
from execution.engine.modes import NightMode
from execution.engine.supervisor import Supervisor
from execution.management.repairing import Repairing
from execution.management.running import RunningCommand
from execution.management.terminal import NightDisplay
from execution.models import Engine, Night, Run, State
from execution.models.engine import in_category
from execution.policy.facts import Facts
from execution.policy.nights import dropped_by, runs_of, went_badly
from execution.policy.sentences import sentence
from execution.policy.timing import Timing
from execution.runs import log, nights
from execution.status import dropped_runs
from execution.status.dry_run import dry_run
from execution.status.serving import Serving


class Command(RunningCommand):
    help = "Runs all that is due tonight, in sequence, on a cluster of its own, and ends by itself."

    def add_arguments(self, parser: ArgumentParser) -> None:
        environment.add_arguments(parser)
        parser.add_argument("--date", type=iso_date, help="a past date runs those of its night slots that have no run")
        parser.add_argument("--dry-run", action="store_true", help="list what would run, and run nothing")
        parser.add_argument("--json", action="store_true", help="print the night's runs as JSON, and nothing else")
        parser.add_argument(
            "--repair", action="store_true", help="rerun what ended badly last night, or in that of --date"
        )
        parser.add_argument(
            "--confirm",
            metavar="RUN",
            type=int,
            action="append",
            default=[],
            help="with --repair: rerun this run too, although it may have taken effect",
        )

    def prepare(self, **options: Any) -> None:
        super().prepare(**options)
        if options["confirm"] and not options["repair"]:
            raise ImproperlyConfigured("--confirm belongs to --repair.")
        self.category = environment.category(options["category"])
        if not options["dry_run"]:
            self.supervisor = Supervisor(Engine.Kind.NIGHT, self.category, options["workers"])
            recovery.bury_local_dead()

    def handle(self, *, workers: int, **options: Any) -> None:
        category, asked, as_json = self.category, options["date"], options["json"]
        if options["repair"]:
            repairing = Repairing(self, asked, category, options["confirm"], as_json=as_json)
            if options["dry_run"]:
                repairing.show(workers)
            elif not repairing.run(self.supervisor):
                sys.exit(1)
        elif options["dry_run"]:
            self._show(category, asked, as_json=as_json)
        elif not self._run(category, asked, as_json=as_json):
            sys.exit(1)

    def _run(self, category: str, asked: date | None, *, as_json: bool) -> bool:
        """Whether the night has ended well."""
        try:
            night = persist(lambda: nights.open_night(category, asked, Actor.local().signature, for_engines=False))
        except Refused as refusal:
            raise ImproperlyConfigured(f"{refusal} See --date and --dry-run.") from None
        stream = self.stderr if as_json else self.stdout
        with NightDisplay(lambda: runs_of(night), stream, quiet=as_json) as display:
            mode = NightMode(night, display.report, display.note)
            done = self.supervisor.run(mode)
        self._sum_up(night, display, done=done, anything_new=bool(mode.reported))
        if as_json:
            self.print_json(log.as_json(runs_of(night).order_by("rank", "id"), Timing().zone))
        return done and not went_badly(night)

    def _sum_up(self, night: Night, display: NightDisplay, *, done: bool, anything_new: bool) -> None:
        if night.category and (left := nights.left_without_category(night.date)):
            display.note(f"Left for lack of a category: {', '.join(left)}.")
        states = log.summary(runs_of(night).unrepaired().values_list("state", flat=True))
        of_its_date = Run.objects.filter(in_category(night.category), date=night.date, state=State.MISSED).unrepaired()
        if night.past and (missed := of_its_date.exclude(night=night).count()):
            display.note(f"Slots of {night.date} that are on record as missed: {missed}. Only --repair runs those.")
        for line in dropped_runs.sentences(dropped_by(night, Timing()), "It dropped"):
            display.note(line)
        if not done:
            command = Serving(Facts()).command_to_carry_on(night)
            display.note(f"{night} was interrupted: {states}. To carry on: schedcal {command}")
        elif runs_of(night).open().exists():
            display.name_what_waits(runs_of(night))
            display.say(f"{night} waits for people: {states}. An engine or the next night run goes on with it.")
        elif states and not anything_new:
            display.say(f"{night}: nothing more was due. Earlier: {states}.")
        else:
            display.say(f"{night}: {states or ('no slot was without a run' if night.past else 'nothing was due')}.")

    def _show(self, category: str, asked: date | None, *, as_json: bool) -> None:
        night, taken, dropped, refusal = dry_run(category, asked)
        if refusal:
            self.stderr.write(f"This shows the coming night. A start now would be refused: {refusal}")
        drops = dropped_runs.sentences(dropped, "It would drop")
        if as_json:
            for line in drops:
                self.stderr.write(line)
            zone = Timing().zone
            self.print_json(log.run_json(run, zone) | {"forecast": ends and ends.as_json(zone)} for run, ends in taken)
            return
        would_run = 0
        for run, ends in taken:
            runs = not run.ended and (ends is None or ends.state == State.SUCCEEDED)
            state, cause = (
                ("would run", "") if runs else (ends.state, sentence(ends.cause)) if ends else (run.state, run.message)
            )
            self.stdout.write(log.printable(f"{state:9}  {run.label}  {run.date}  {cause}".rstrip()))
            would_run += runs
        for line in drops:
            self.stdout.write(line)
        self.stdout.write(f"{night}: {would_run} would run. Nothing was started.")
