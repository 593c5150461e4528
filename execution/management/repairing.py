"""`nightrun --repair`: it shows the plan, and then runs it on a cluster of its own."""

from collections import Counter
from datetime import date

from django.core.exceptions import ImproperlyConfigured

from calendars.command import PlainCommand
from calendars.documents.faults import Refused
from calendars.rights import Actor
from execution.db.outages import answer, persist
from execution.engine.modes import RepairMode
from execution.engine.supervisor import Supervisor
from execution.management.terminal import NightDisplay
from execution.models import Engine, Run, State
from execution.models.causes import Code
from execution.models.run_queries import RunQuerySet
from execution.policy.facts import Facts
from execution.policy.nights import last_night, own_runs, runs_of_night
from execution.policy.repair import progress
from execution.policy.repair.planning import RepairItem, RepairPlan
from execution.policy.sentences import sentence, with_remedy
from execution.policy.step_flow import after_death
from execution.policy.timing import Timing
from execution.runs import log
from execution.runs.transitions import ENGINE_DIED
from execution.status import repair
from execution.status.morning.figures import Figures
from execution.status.morning.night import OneNight
from execution.status.serving import Serving, nightrun_command


class Repairing:
    def __init__(
        self, command: PlainCommand, asked: date | None, category: str, confirmed: list[int], *, as_json: bool
    ) -> None:
        self.command, self.category, self.confirmed, self.as_json = command, category, confirmed, as_json
        self.day = asked or answer(lambda: last_night(category))
        self.title = f"Repair of the night of {self.day}" + (f" for category {category}" if category else "")
        self.display = NightDisplay(self._runs, command.stderr if as_json else command.stdout, quiet=as_json)

    def show(self, workers: int) -> None:
        plan = repair.plan(self.day, self.category, self.confirmed, workers)
        self._tell(plan, "would run")
        for run in self._runs().filter(Serving(Facts()).interrupted_runs).order_by("id"):
            following = after_death(run, ENGINE_DIED)
            verb = "left out" if following.state else "would run"
            self.display.note(log.printable(f"{verb:9}  {run.label}  {run.date}  {sentence(following.cause)}"))
        self.display.say(f"{self.title}: {len(plan.new_runs) + len(plan.carried_on)} would run. Nothing was started.")
        if self.as_json:
            zone = Timing().zone
            waiting = Run.objects.filter(pk__in=[run.pk for run in plan.carried_on]).order_by("turn", "id")
            items = [
                *plan.items,
                *(RepairItem(run, left=progress.left_of(run, run.definition, run.group)) for run in waiting),
            ]
            self.command.print_json(log.run_json(item.run, zone) | _verdict(item) for item in items)

    def run(self, supervisor: Supervisor) -> bool:
        """Whether the night is whole afterwards."""
        workers = supervisor.workers
        try:
            made = persist(
                lambda: repair.carry_out(self.day, Actor.local(), self.category, self.confirmed, workers=workers)
            )
        except Refused as refusal:
            raise ImproperlyConfigured(str(refusal)) from None
        self._tell(made.plan, "to run")
        unended = self._runs().open().exclude(night=None, repair=0)
        ids = list(unended.values_list("pk", flat=True))
        if of_no_night := tuple(unended.filter(night=None).values_list("pk", flat=True)):
            supervisor.kind, supervisor.runs = Engine.Kind.START, of_no_night
        with self.display as display:
            done = not ids or supervisor.run(RepairMode(made.nights, ids, display.report, display.note))
        self._sum_up(done=done, anything_new=bool(ids or made.runs))
        after = repair.plan(self.day, self.category)
        return done and not after.untaken and all(item.settled for item in after.items)

    def _runs(self) -> RunQuerySet:
        return runs_of_night(self.day, self.category)

    def _tell(self, plan: RepairPlan, verb: str) -> None:
        for item in plan.reruns:
            for first in item.first:
                self.display.say(log.printable(f"{verb:9}  {first.label}  {first.date}  {item.run} needs it."))
            how = " ".join([f"{item.left.words}.", *item.notes])
            if item.forecast and item.forecast.ended_without_success:
                how += f" It will end as {item.forecast.state}. {item.forecast.message}"
            self.display.say(log.printable(f"{verb:9}  {item.run.label}  {item.run.date}  {how}"))
        for run in plan.carried_on:
            outlook = f" It will end as {run.state}. {run.message}" if run.ended_without_success else ""
            self.display.say(log.printable(f"{verb:9}  {run.label}  {run.date}  It was left waiting.{outlook}"))
        dropped = Counter(item.run.label for item in plan.left_out if _is_dropped(item))
        for label, count in dropped.items():
            if count > 1:
                why = f"{count:,} missed slots that it does not make up. Repair a date to run its slot."
                self.display.note(log.printable(f"{'left out':9}  {label}  {why}"))
        for item in (item for item in plan.left_out if not (_is_dropped(item) and dropped[item.run.label] > 1)):
            flag = f" To confirm it: --confirm {item.run.pk}" if item.needs_confirming else ""
            why = item.why if item.needs_confirming or not item.cause else with_remedy(item.cause)
            self.display.note(log.printable(f"{'left out':9}  {item.run.label}  {item.run.date}  {why}{flag}"))
        for pk in sorted(set(self.confirmed) - {item.run.pk for item in plan.items}):
            self.display.note(f"Run {pk} was confirmed, but is not among those that this night has to repair.")
        if plan.untaken:
            command = nightrun_command(self.day, self.category, repair=False)
            self.display.note(f"No night run took place for {self.day}. Start it with: schedcal {command}")

    def _sum_up(self, *, done: bool, anything_new: bool) -> None:
        states = self._states()
        self.display.name_what_waits(self._runs())
        if not done:
            command = nightrun_command(self.day, self.category, repair=True)
            self.display.note(f"{self.title} was interrupted: {states}. To carry on: schedcal {command}")
        else:
            self.display.say(f"{self.title}: {'' if anything_new else 'nothing was run. '}The night now has {states}.")
        if self.as_json:
            self.command.print_json(log.as_json(self._runs().order_by("rank", "id"), Timing().zone))

    def _states(self) -> str:
        """The morning report's own sum. A repair also covers the timed runs in the window, which are not in that."""
        figures = Figures(OneNight(Actor.local(), self.day, self.category))
        others = self._runs().filter(night=None).exclude(pk__in=own_runs(self.day, self.category))
        timed = log.summary(others.unrepaired().values_list("state", flat=True))
        return f"{figures}. Timed runs in its window: {timed}" if timed else str(figures)


def _is_dropped(item: RepairItem) -> bool:
    return item.cause is not None and item.cause.code == Code.DROPPED_BY_ENTRY


def _verdict(item: RepairItem) -> dict[str, object]:
    return {
        "state": item.run.state if item.cause else State.WAITING,
        "was": item.run.state,
        "left_out": item.why or None,
        "needs_confirming": item.needs_confirming,
        "steps_to_run": [item.left.steps[position].name for position in item.left.to_do],
    }
