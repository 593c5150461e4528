"""What becomes of a forecast's runs: it acts on the policy's verdicts in memory, as the engine does in the database."""

from collections import defaultdict
from collections.abc import Callable
from datetime import date, datetime, timedelta
from functools import partial
from itertools import count
from typing import Any

from calendars.actions import ACTIONS, entries_called, is_rest
from calendars.documents.values import Step
from execution.models import Run, State
from execution.models.causes import Cause, Code
from execution.models.run_queries import concerns
from execution.policy import admission, calls, guards, lateness
from execution.policy.companies import companies_of
from execution.policy.new_runs import arrival_run
from execution.policy.outcome import Ending, Outcome, refused
from execution.policy.sentences import as_columns
from execution.policy.step_flow import Next, ResumePoint, StepFlow, after_death
from execution.policy.verdicts import End, Revise, Wait
from execution.runs.transitions import ENGINE_DIED
from execution.status.forecast.facts import PlayedFacts
from execution.status.forecast.queue import PlayedEngine, PlayedQueue
from execution.status.forecast.rests import PlayedRests
from execution.status.forecast.timers import Timers
from execution.status.forecast.waking import PlayedWaking

# Engines look for runs that are past their latest start with each heartbeat.
SOON = timedelta(seconds=1)


class PlayedRuns:
    def __init__(
        self, facts: PlayedFacts, queue: PlayedQueue, seconds_of: Callable[[str], float], last_id: int
    ) -> None:
        self.facts, self.queue, self.seconds_of = facts, queue, seconds_of
        self._ids, self.timers = count(last_id + 1), Timers(facts)
        self.waking = PlayedWaking(facts, queue, self.timers)
        self._expiring: dict[datetime, list[Run]] = {}
        self._called: dict[tuple[int, str], list[Run]] = defaultdict(list)
        self.rests = PlayedRests(self.waking)
        self._expected: set[tuple[str, str, str]] = set()

    def add(self, run: Run) -> None:
        """A new run, or a stored one that waits."""
        if run.pk is None:
            run.pk = next(self._ids)
        self.facts.add(run)
        if run.parent_id:
            self._called[run.parent_id, run.parent_step].append(run)
        if run.ended:
            self.waking.wake_those_held_for(run)
            return
        if run.started and run.lock:
            self.facts.holders[run.lock][run.pk] = run
        if run.waits_by_itself:
            self.rests.go_on_with(run)
        self.waking.opened(run)
        self.queue.opened(run)
        self._watch(run)

    def add_running(self, run: Run, engine: PlayedEngine | None, step_began: datetime | None) -> None:
        """With no engine, its own has died."""
        self.add(run)
        if engine is None:
            self._follow(run, after_death(run, ENGINE_DIED))
            return
        engine.count(run, 1)
        # A run that is played in one piece has spent the time of all its steps.
        began = step_began if any(map(self._is_special, run.main_steps)) else run.started
        spent = self.facts.now - (began or self.facts.now)
        self._perform(run, engine, ResumePoint(**run.resume_point), spent.total_seconds())

    def change(self, run: Run, **values: Any) -> None:
        """For what moves an open run in the queue."""
        self.queue.closed(run)
        vars(run).update(values)
        self.queue.opened(run)
        self._watch(run)

    def work(self) -> None:
        """Every engine takes all that it can at this instant."""
        engines, goes_on = self.queue.engines, True
        unheld = [night for night in self.facts.nights.values() if not (night.ended or night.holder_id)]
        while goes_on:
            goes_on = False
            for engine in engines:
                while run := self.queue.next_for(engine, unheld):
                    self._take_turn(run, engine)
                    goes_on = len(engines) > 1

    def _take_turn(self, run: Run, engine: PlayedEngine) -> None:
        self.queue.leave(run)
        while isinstance(verdict := guards.decide(run, self.facts), Revise):
            vars(run).update(verdict.values)
        if run.is_on_hold:
            self.waking.wake_those_behind(run)
        if isinstance(verdict, End):
            self.end(run, verdict.state, verdict.cause)
        elif isinstance(verdict, Wait):
            self.waking.hold(run, verdict)
            if verdict.cause.code == Code.WAITS_FOR_NEED and "file" in verdict.cause.details:
                self._expect_arrival(run, verdict.cause.details)
        else:
            run.state, run.started, run.expires, run.held_for = State.RUNNING, run.started or self.facts.now, None, ""
            if run.lock:
                self.facts.holders[run.lock][run.pk] = run
            if run.aside or run.waits_on:
                self.waking.rest(run, None, aside=False)
            engine.count(run, 1)
            self._perform(run, engine, ResumePoint(**run.resume_point) if run.resume_point else None)

    def end(self, run: Run, state: State, cause: Cause | None = None) -> None:
        self.queue.closed(run)
        vars(run).update(as_columns(cause), state=state, ended=self.facts.now, wake=None)
        del self.facts.in_lane[run.lane][run.pk]
        if run.lock:
            self.facts.holders[run.lock].pop(run.pk, None)
        self.waking.closed(run)
        caller = self.facts.played.get(run.parent_id) if run.parent_id else None
        if caller and not caller.ready and all(each.ended for each in self._called[caller.pk, run.parent_step]):
            caller.ready = True
            self.queue.enter(caller)
            self.queue.count_turn(caller)
        self.waking.wake_those_held_for(run)

    # Steps.

    def _perform(self, run: Run, engine: PlayedEngine, at: ResumePoint | None, spent: float = 0) -> None:
        """Up to the next step that takes time, calls an entry, or ends the run."""
        steps = run.definition.failure_steps if at and at.error else run.main_steps
        if not (at and at.error) and not any(map(self._is_special, steps)):
            share = 1 - len(at.done) / len(steps) if at else 1
            self._after(run, self.seconds_of(run.entry_code) * share - spent, partial(self._succeed, run, engine))
            return
        flow, at = StepFlow(run.definition, run.group), at or ResumePoint()
        step = steps[at.position]
        if not step.enabled:
            self._go_on(run, engine, flow.past_disabled(at))
        elif cause := admission.check_step(step, self.facts):
            self._go_on(run, engine, flow.after(at, refused(cause)))
        elif codes := ACTIONS[step.action].calls(step.settings):
            if outcome := self._call(run, codes[0], at):
                self._go_on(run, engine, flow.after(at, outcome))
            else:
                engine.count(run, -1)
                run.state, run.ready, run.resume_point = State.WAITING, False, at.stored()
        elif is_rest(step):
            if outcome := self.rests.outcome(run, step, at):
                self._go_on(run, engine, flow.after(at, outcome))
            else:
                engine.count(run, -1)
                self.rests.begin(run, step, at)
        else:
            following = flow.after(at, Outcome(Ending.SUCCEEDED))
            self._after(run, self._seconds_of_a_step(run) - spent, partial(self._go_on, run, engine, following))

    def _is_special(self, step: Step) -> bool:
        return step.enabled and bool(
            admission.check_step(step, self.facts) or ACTIONS[step.action].calls(step.settings) or is_rest(step)
        )

    def _seconds_of_a_step(self, run: Run) -> float:
        """An entry's usual length holds those of its calls and its manual steps. Its other steps share the rest."""
        steps = [step for step in run.main_steps if step.enabled and step.action in ACTIONS]
        called = entries_called(steps)
        manual = [step.name for step in steps if ACTIONS[step.action].asks(step.settings)]
        waits = sum(self.rests.answers.seconds(run.entry_code, name) for name in manual)
        rest = self.seconds_of(run.entry_code) - sum(map(self.seconds_of, called))
        # Until it has succeeded once, its length is only a guess, and holds no wait.
        return (rest - waits if rest > waits - 1 else rest) / max(
            len(steps) - len(called) - sum(map(is_rest, steps)), 1
        )

    def _call(self, run: Run, code: str, at: ResumePoint) -> Outcome | None:
        key = (run.pk, at.step_key)
        if not run._state.adding and run.resume_point:
            # Some of its stored calls may have ended before the forecast began, and others are being played.
            stored = {each.pk: each for each in run.called.filter(parent_step=key[1])}
            self._called[key] = list((stored | {each.pk: each for each in self._called[key]}).values())
        if not (called := self._called[key]):
            if isinstance(new := calls.runs_to_call(run, code, at, self.facts), Outcome):
                return new
            for each in (called := new):
                if each.pk is None:
                    self.add(each)
        return calls.outcome_of(called) if all(each.ended for each in called) else None

    def _succeed(self, run: Run, engine: PlayedEngine) -> None:
        engine.count(run, -1)
        self.end(run, State.SUCCEEDED)

    def _go_on(self, run: Run, engine: PlayedEngine, following: Next) -> None:
        if following.state:
            engine.count(run, -1)
            self._follow(run, following)
        else:
            self._perform(run, engine, following.resume_point)

    def _follow(self, run: Run, following: Next) -> None:
        if following.state:
            self.end(run, following.state, following.cause)
        else:
            self.change(run, state=State.WAITING, resume_point=following.resume_point.stored())

    def _after(self, run: Run, seconds: float, then: Callable[[], None]) -> None:
        self.timers.step_ends(self.facts.now + timedelta(seconds=max(seconds, 0.001)), run, then)

    def _expect_arrival(self, waiting: Run, details: dict[str, Any]) -> None:
        """A file is played only where a run needs its entry. It comes when the first of a date usually does."""
        code, facts = details["other"]["entry"], self.facts
        definition, day = facts.definition_of(code), date.fromisoformat(details["date"])
        assert definition

        def arrive(company: str) -> None:
            self.add(arrival_run(definition, facts.revision_of(code), company, facts, arrival_id=-1))

        for company in companies_of(definition, "", facts.timing):
            is_needed = concerns(waiting.company, company)
            if is_needed and (key := (code, company, details["date"])) not in self._expected:
                self._expected.add(key)
                self.timers.at(self.rests.files.of_arrival(code, company, day) or facts.now, partial(arrive, company))

    # Latest starts.

    def _watch(self, run: Run) -> None:
        self.queue.enter(run)
        if run.wake and run.ready:
            self.waking.sleep(run, run.wake)
        if run.expires:
            if run.expires not in self._expiring:
                self.timers.at(run.expires + SOON, partial(self._expire, run.expires))
            self._expiring.setdefault(run.expires, []).append(run)

    def _expire(self, at: datetime) -> None:
        for run in self._expiring.pop(at):
            verdict = None if run.ended or run.started else lateness.check_latest_start(run, self.facts)
            if isinstance(verdict, End):
                self.end(run, verdict.state, verdict.cause)
            elif verdict:
                vars(run).update(verdict.values)
