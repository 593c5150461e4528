"""`start --from --to`."""

import sys
from collections.abc import Mapping
from typing import Any

from django.core.management import BaseCommand

from calendars.documents.faults import Fault, Refused
from calendars.phrases import counted
from calendars.rights import Actor
from execution.db.outages import answer
from execution.engine import environment
from execution.management.running import is_served, wait_or_run
from execution.models import Run
from execution.models.interventions import CatchUp
from execution.policy.catching_up import Range
from execution.policy.people import all_wait_for_people
from execution.runs import catch_ups, log
from execution.status.catch_ups import left_out, preview, progress_of, unended


class CatchingUp:
    def __init__(self, command: BaseCommand) -> None:
        self.command, self.reported, self.turn = command, set[int](), 0

    def handle(self, code: str, company: str, values: Mapping[str, str], **options: Any) -> None:
        if options["stop"]:
            self._stop(code)
            return
        given = [key.replace("_", "-") for key in ("dry_run", "reason", "with_dependents") if options[key]]
        if given and not (options["first"] or options["last"]):
            raise Refused(f"--{given[0]} is only for a catch-up, which needs --from and --to. Nothing was started.")
        if lacking := [name for name, key in (("from", "first"), ("to", "last")) if not options[key]]:
            raise Refused(Fault((name,), "A catch-up needs both --from and --to.") for name in lacking)
        if extra := [name for name in ("date", "override") if options[name]]:
            raise Refused(Fault((name,), "This is for a single start, and not for a range.") for name in extra)
        asked = Range(code, options["first"], options["last"], company, options["with_dependents"], values)
        if options["dry_run"]:
            self._say(*preview(catch_ups.plan(asked, Actor.local())))
            return
        catch_up, plan = catch_ups.start(asked, Actor.local(), options["reason"])
        self._say(
            f"{catch_up}: {counted(len(plan.runs))}." if catch_up else "Nothing is left to catch up.", *left_out(plan)
        )
        categories = {run.category for run in plan.runs}
        if catch_up and options["wait"]:
            is_over = self._wait(catch_up, categories)
            self._say(progress_of(catch_up).words)
            if not is_over:
                self.command.stderr.write("It was interrupted. The same command goes on with the dates that are left.")
            ended = catch_up.runs.exclude(ended=None)
            if not (is_over and all(run.is_good or run.is_skipped_by_hand for run in ended)):
                sys.exit(1)
        elif not is_served(categories):
            self.command.stderr.write("No engine is running for it, so it waits for one. With --wait it runs here.")

    def _stop(self, code: str) -> None:
        if not (found := [each for each in unended() if each.entry_code == code]):
            raise Refused(f"No catch-up of {code[:64]} is under way.")
        for each in found:
            self._say(f"{each}: {counted(catch_ups.stop(each, Actor.local()))} cancelled.")

    def _wait(self, catch_up: CatchUp, categories: set[str]) -> bool:
        """False if it was interrupted."""

        def is_done() -> bool:
            runs = catch_up.runs.filter(turn__gte=self.turn)
            self.turn = runs.open().order_by("ended", "turn").values_list("turn", flat=True).first() or self.turn
            left = list(runs.open().filter(turn=self.turn))
            ended = set(runs.exclude(ended=None).values_list("pk", flat=True)) - self.reported
            self.reported |= ended
            self._say(*(f"for {run.date}  {log.line(run)}" for _, run in sorted(Run.objects.in_bulk(ended).items())))
            return all_wait_for_people(left) if left else not runs.open().exists()

        # One run brings the rest of its catch-up into an engine's scope.
        ids = answer(lambda: tuple(catch_up.runs.values_list("pk", flat=True)[:1]))
        is_over = wait_or_run(is_done, categories, ids, environment.DEFAULT_WORKERS)
        # What has not begun must not surprise anyone later.
        if not is_over and catch_up.runs.unstarted().exists():
            catch_ups.stop(catch_up, Actor.local())
        return is_over

    def _say(self, *lines: str) -> None:
        for line in lines:
            self.command.stdout.write(log.printable(line))
