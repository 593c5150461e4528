import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections import Counter
from datetime import timedelta
from typing import Any

from calendars.command import iso_date
from calendars.documents.faults import Fault, Refused
from calendars.models import Entry
from calendars.rights import Actor
from execution import clock
from execution.engine import environment
from execution.management.catching_up import CatchingUp
from execution.management.running import RunningCommand, is_served, wait_or_run
from execution.models import Engine, Run, State
from execution.models.causes import Code
from execution.policy.people import all_wait_for_people
from execution.runs import log, starting, transitions
from execution.status.start import runs_again
from execution.status.why.waiting import Waits

# A run that waits for longer says what for.
PATIENCE = timedelta(seconds=3)
# These say that the run waits for an engine. With --wait it does not: where there is none, the command runs it.
NEED_AN_ENGINE = (Code.NO_ENGINE, Code.ANSWERED, Code.WAIT_IS_OVER)


def name_and_value(text: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not (sign and name):
        raise ArgumentTypeError("give NAME=VALUE, such as customer=7")
    return log.printable(name), value


def _by_name(pairs: list[tuple[str, str]]) -> dict[str, str]:
    if twice := [name for name, count in Counter(name for name, _ in pairs).items() if count > 1]:
        raise Refused(Fault(("values", name), "Give this only once.") for name in twice)
    return dict(pairs)


class Command(RunningCommand):
    help = "Starts an entry now, or catches up a range of dates."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("code", type=log.printable, help="the entry")
        parser.add_argument(
            "--wait", action="store_true", help="wait for the end, or for a manual step; with no engine, run it here"
        )
        parser.add_argument("--date", type=iso_date, help="the date that its steps see; today by default")
        parser.add_argument("--company", type=log.printable, help="for this company alone")
        parser.add_argument(
            "--set",
            metavar="NAME=VALUE",
            type=name_and_value,
            action="append",
            help="a value for one of its parameters",
        )
        parser.add_argument(
            "--override",
            metavar="REASON",
            type=log.printable,
            default="",
            help="run it although its work has been done",
        )
        ranges = parser.add_argument_group("to catch up each slot of a range that has not succeeded, oldest first")
        ranges.add_argument("--from", dest="first", metavar="DATE", type=iso_date, help="the first date")
        ranges.add_argument("--to", dest="last", metavar="DATE", type=iso_date, help="the last date")
        ranges.add_argument("--with-dependents", action="store_true", help="also all that needs it")
        ranges.add_argument("--reason", default="", help="for the audit trail")
        ranges.add_argument("--dry-run", action="store_true", help="say what it would run, and start nothing")
        ranges.add_argument("--stop", action="store_true", help="cancel what is left of this entry's catch-ups")

    def prepare(self, **options: Any) -> None:
        super().prepare(**options)
        self.category = next((entry.definition.category for entry in Entry.objects.filter(code=options["code"])), "")
        self.has_engine = is_served({self.category})
        if options["wait"] and not self.has_engine:
            environment.checked(Engine.Kind.START)

    def handle(self, *, code: str, wait: bool, company: str | None, override: str, **options: Any) -> None:
        values = _by_name(options["set"] or [])
        if any(options[name] for name in ("first", "last", "with_dependents", "reason", "dry_run", "stop")):
            CatchingUp(self).handle(code, company or "", values, wait=wait, override=override, **options)
            return
        runs = starting.start(
            code, Actor.local(), company=company, day=options["date"], override=override, values=values
        )
        ids = tuple(run.pk for run in runs)
        # Leaving out the companies whose work is done is no failure.
        done = {run.pk for run in runs if run.is_good}
        for warning in runs_again(runs):
            self.stderr.write(warning, style_func=str)
        if not wait:
            for run in runs:
                self.stdout.write(f"Run {run.pk}: {log.line(run)}")
            if not self.has_engine:
                self.stderr.write("No engine is running for it. It waits for one, or for the next night run.")
            return
        self._wait(ids)
        ended = Run.objects.filter(pk__in=ids).order_by("id")
        for run in ended:
            self.stdout.write(f"Run {run.pk}: {log.line(run)}")
        is_interrupted = not all_wait_for_people(run for run in ended if not run.ended)
        if is_interrupted or any(run.ended and run.state != State.SUCCEEDED and run.pk not in done for run in ended):
            sys.exit(1)

    def _wait(self, ids: tuple[int, ...]) -> None:
        said = {""}

        def is_done() -> bool:
            left = list(Run.objects.open().filter(pk__in=ids))
            held = (run for run in left if run.state == State.WAITING and clock.now() - run.created > PATIENCE)
            for reason in set(map(_why_it_waits, held)) - said:
                said.add(reason)
                self.stderr.write(log.printable(reason), style_func=str)
            return all_wait_for_people(left)

        if not wait_or_run(is_done, {self.category}, ids, min(len(ids), environment.DEFAULT_WORKERS)):
            # What has not begun must not surprise anyone in the next night run.
            for run in Run.objects.unstarted().filter(pk__in=ids):
                transitions.cancel(run, Actor.local())


def _why_it_waits(run: Run) -> str:
    waits = Waits()
    return "" if any(cause.code in NEED_AN_ENGINE for cause in waits.causes(run)) else waits.of(run)
