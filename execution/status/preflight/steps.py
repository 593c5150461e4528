"""Whether each step would find what it uses."""

from dataclasses import replace

from calendars.actions import ACTIONS
from calendars.documents.values import Step
from calendars.rules.file_patterns import split_remote
from execution.access import switches
from execution.models.causes import Cause, Code
from execution.policy import admission
from execution.policy.calls import lanes_to_call
from execution.policy.facts import Facts
from execution.policy.values import parameters
from execution.status.preflight.findings import Found
from execution.status.preflight.works import ComingRun
from execution.steps.actions.base import action_named
from execution.steps.probe import CheckFailure, Known, Probe
from execution.systems.files.locations import FilePattern


class StepCheck:
    def __init__(self, facts: Facts, system_user: str) -> None:
        self.facts, self.system_user, self.known = facts, system_user, Known()
        self.seen: set[tuple[str, str, str]] = set()

    def check(self, work: ComingRun) -> Found:
        if not work.definition.needs and (fault := parameters.lacking(work.definition, ())):
            yield CheckFailure(fault, "Give it a default, or make it optional."), work.place()
        for arrival in work.definition.arrivals:
            probe = Probe(self.known, work.definition, Step("", ""), work.date, self.system_user, work.company)
            if split_remote(arrival.file)[0] and not self.facts.integrations_are_on:
                yield failure_of(Cause(Code.INTEGRATIONS_OFF)), work.place()
            else:
                yield from ((failure, work.place()) for failure in probe.watched(arrival.file))
        yield from self._steps(work)

    def _steps(self, work: ComingRun) -> Found:
        definition = work.definition
        if work.kind:
            if (lane := (definition.code, work.group, work.company)) in self.seen:
                return
            self.seen.add(lane)
        # Failure steps cannot count on what the main steps leave.
        for steps in (definition.steps_of(work.group), definition.failure_steps):
            provided: list[FilePattern] = []
            for step in steps:
                if step.enabled:
                    yield from self._step(work, step, provided)

    def _step(self, work: ComingRun, step: Step, provided: list[FilePattern]) -> Found:
        """Adds the files that the step leaves to `provided`."""
        if cause := admission.check_step(step, self.facts):
            yield failure_of(cause.with_details(step=step.name)), work.place(step.name)
        if step.action not in ACTIONS:
            return
        action, user = action_named(step.action), work.user or self.system_user
        probe = Probe(self.known, work.definition, step, work.date, user, work.company, provided)
        yield from ((failure, work.place(step.name)) for failure in action.preflight(probe, step.settings))
        removed = action.removes(probe, step.settings)
        provided[:] = [each for each in provided if not any(map(each.overlaps, removed))]
        provided += action.provides(probe, step.settings)
        for code in action.calls(step.settings):
            yield from self._call(work, step, code)

    def _call(self, work: ComingRun, step: Step, code: str) -> Found:
        called = self.facts.with_groups(code)
        lanes = lanes_to_call(called, work.company, self.facts.timing) if called else []
        if not (called and lanes and called.enabled and called.is_valid_on(work.date)):
            # The forecast tells of a main step's call. It never comes to the failure steps.
            if step in work.definition.failure_steps:
                failure = CheckFailure(
                    f"It calls {called.name if called else code}, which cannot run.", "Mend that, or disable the step."
                )
                yield failure, work.place(step.name)
            return
        for group, company in lanes:
            yield from self._steps(replace(work, definition=called, group=group, company=company))


def failure_of(cause: Cause) -> CheckFailure:
    if cause.code != Code.INTEGRATIONS_OFF:
        return CheckFailure.of(cause)
    failure = CheckFailure.of(Cause(Code.INTEGRATIONS_OFF))
    if switches.is_test_system():
        return replace(
            failure, mend="This is a test system, where that is meant. If it is not one, declare it production."
        )
    if not switches.environment_allows_integrations():
        return replace(failure, mend="Take SCHEDCAL_INTEGRATIONS=off out of the environment.")
    return failure
