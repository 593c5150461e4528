"""Takes one claimed run through its steps, and writes its log."""

import copy
import os
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from calendars.actions import ACTIONS, is_integration, is_rest
from calendars.documents.values import Step
from calendars.rules import format_duration
from execution import clock
from execution.access import masking
from execution.db import capacity, prepared
from execution.db.outages import answer, persist, tolerating_outage
from execution.db.prepared import Param, Prepared
from execution.engine import calls
from execution.engine.cluster_state import ClusterState
from execution.engine.runner import Runner, Snapshot, Watch
from execution.models import Arrival, Run, State, StepLog
from execution.models.causes import Cause, Code
from execution.policy import admission
from execution.policy.facts import Facts
from execution.policy.outcome import Ending, Outcome, refused, stop_by
from execution.policy.step_flow import Next, ResumePoint, StepFlow
from execution.policy.values import files, gathering, parameters
from execution.policy.values.value import excess, read_values, stored_values
from execution.runs import file_waits, logfiles, sign_offs, transitions
from execution.steps import paths, placeholders
from execution.steps.arrived_file import ArrivedFile
from execution.steps.job import Assignment, Job
from execution.systems import production_places
from execution.systems.errors import StepError

Write = Callable[[], object]
SHOW_EVERY_SECONDS = 1.0
# A step whose log is saved later than this after its end has waited for the database.
LATE_AFTER_SECONDS = 1.0
STEP_STATES = {
    Ending.SUCCEEDED: State.SUCCEEDED,
    Ending.FINISHED_RUN: State.SUCCEEDED,
    Ending.STOPPED: State.STOPPED,
    Ending.DIED: State.LOST,
}
_own = Run.objects.filter(pk=Param("id"), claims=Param("claims"), worker__isnull=False).values_list("stopped_by")
OWN_ROW, LOCK_OWN_ROW = Prepared(lambda: _own), Prepared(lambda: _own.select_for_update(no_key=True))


class RunExecutor:
    def __init__(self, run: Run, runner: Runner, shared: ClusterState) -> None:
        self.run, self.runner, self.shared = run, runner, shared
        self.flow = StepFlow(run.definition, run.group)
        self.at = ResumePoint(**run.resume_point)
        self.values = read_values(run.values)
        # Why the run's values do not let it take its main steps.
        self._fault_of_values = ""
        self._seconds_left = self._time_limit()
        self._protected = frozenset[str]()
        self._shown: tuple[float, object] = (time.monotonic(), None)
        self._step_ended: float | None = None

    @property
    def step(self) -> Step:
        return self.flow.steps(self.at)[self.at.position]

    def log_step_start(self, at: ResumePoint) -> None:
        """Inside the transaction that claimed the run or closed its last step, so that no step runs unrecorded."""
        step = self.flow.steps(at)[at.position]
        log = StepLog(**self._step_key(at), name=step.name, action=step.action, started=clock.now())
        prepared.insert_unless_there([log])
        self._protected = production_places.protected()

    def follow(self) -> Write | None:
        """Returns the write that ends the run, if it is at its end: the worker makes it along with its next claim."""
        if gathering.may_get_values(self.run) and not self._gather_values():
            return None
        while step := self._take_step():
            log, following = step
            write = partial(self._close_step, log, following)
            if following is None or following.state:
                return write
            with self.shared.turn_to_write():
                if (at := persist(write)) is None:
                    break
            if at.error and not self.at.error:
                self._seconds_left = self._time_limit()
            self.at, self.run.values = at, stored_values(self.values)
        return None

    def _gather_values(self) -> bool:
        """False where the run is no longer this worker's."""
        values = answer(lambda: gathering.gathered(self.run, Facts()))
        self._fault_of_values = excess(values) or parameters.lacking(self.flow.definition, values)
        if values == self.values or excess(values):
            return True
        self.values = values
        with self.shared.turn_to_write():
            return persist(lambda: transitions.change(self.run, values=stored_values(values)))

    def _take_step(self) -> tuple[dict[str, Any], Next | None] | None:
        """The step's log and what follows it, which is None where its process died. None where there is no log."""
        self._step_ended = None
        if not self.step.enabled:
            return {"state": State.SKIPPED, "message": "This step is disabled."}, self.flow.past_disabled(self.at)
        outcome = self._perform()
        if outcome is None or outcome.ending is Ending.REVOKED:
            return None
        self.values |= outcome.values
        state = STEP_STATES.get(outcome.ending, State.FAILED)
        following = None if outcome.ending is Ending.DIED else self.flow.after(self.at, outcome)
        for warning in outcome.warnings:
            logfiles.write(self.run, "WARNING", f"{self.step.name}: {warning}")
        if state == State.FAILED and following and not following.state:
            logfiles.write(self.run, "WARNING", f"{self.step.name} failed: {outcome.message}")
        log = {"state": state, "message": outcome.message, "counters": outcome.counters, "output": outcome.output}
        return log, following

    def _perform(self) -> Outcome | None:
        """None where the run now waits for a person, a file, or an entry that it called."""
        if self._fault_of_values and not self.at.error:
            return Outcome(Ending.FAILED_RUN, self._fault_of_values)
        # Only these steps can be refused, so the others need no transaction.
        may_be_refused = self.step.action not in ACTIONS or is_integration(self.step) or self.step.stopped
        if may_be_refused and (cause := persist(lambda: admission.check_step(self.step, Facts()))):
            return refused(cause)
        if codes := ACTIONS[self.step.action].calls(self.step.settings):
            return persist(lambda: calls.call(copy.copy(self.run), codes[0], self.at))
        assignment = Assignment(
            run_id=self.run.pk,
            entry=self.run.entry_code,
            report=self.flow.definition.report,
            step=self.step,
            position=self.at.position,
            date=self.run.date,
            company=self.run.company or None,
            user=self.run.user_name or None,
            attempt=self.at.attempt,
            error=self.at.error or None,
            protected=self._protected,
            values=self.values,
            arrived=self._arrived_file(),
        )
        if is_rest(self.step):
            try:
                return self._rest(Job(assignment, lambda *_: None))
            except StepError as error:
                return Outcome(Ending.FAILED, masking.mask(str(error)))
        watch = Watch(time.monotonic() + self._seconds_left, self._timed_out, self._check)
        outcome = self.runner.perform(assignment, watch)
        self._step_ended = watch.ended
        self._seconds_left = watch.deadline - (watch.ended or time.monotonic())
        return outcome

    def _rest(self, job: Job) -> Outcome | None:
        step = self.step
        if role := ACTIONS[step.action].asks(step.settings):
            text = masking.mask(placeholders.fill(step.settings["text"], job))
            return persist(lambda: sign_offs.ask(copy.copy(self.run), step, role, text, self.at))
        if len(patterns := paths.fill_patterns(step.settings["file"], job)) != 1:
            raise StepError(f"It waits for one file or pattern, and was given {len(patterns):,}.")
        stored, shown = patterns[0].stored(), masking.mask(str(patterns[0]))
        return persist(lambda: file_waits.wait(copy.copy(self.run), step, stored, shown, self.at))

    def _arrived_file(self) -> ArrivedFile | None:
        """Its own or its caller's: for the first step, and for one that names it while no step has set another."""
        run, value = self.run, self.values.get(files.FILE)
        if self.at.error or not (value and value.has_arrived):
            return None
        is_first = not self.at.position and (not run.parent_id or run.parent_step.endswith(" main 0"))
        if not (is_first or files.are_named_in(self.step.settings)):
            return None
        arrival = answer(lambda: Arrival.objects.filter(runs=run.root or run.pk).first())
        return ArrivedFile(os.fsdecode(bytes(arrival.location)), arrival.checksum, arrival.version) if arrival else None

    def _close_step(self, log: dict[str, Any], following: Next | None) -> ResumePoint | None:
        # A transaction that fails is repeated, and must start from the same state.
        run = copy.copy(self.run)
        # At its end a request to stop comes too late, and the update that ends it checks the claim by itself.
        if (stopped_by := "" if following and following.state else self._stopped_by(LOCK_OWN_ROW)) is None:
            return None
        unclosed = self._step_key(self.at) | {"state": State.RUNNING.value}
        closing = prepared.updating(StepLog, unclosed, log | {"progress": None, "ended": self._end_of_step()})
        if following is None:
            prepared.execute(*closing)
            run.stopped_by, run.resume_point = stopped_by, self.at.stored()
            transitions.lose(run, log["message"])
            return None
        if stopped_by and not following.state:
            following = self.flow.stopped(following.resume_point, Cause(Code.STOPPED, by=stopped_by))
        with prepared.with_next_update(closing):
            return self._move(run, following)

    def _end_of_step(self) -> datetime:
        now = clock.now()
        late = time.monotonic() - self._step_ended if self._step_ended else 0
        return now - timedelta(seconds=late) if late > LATE_AFTER_SECONDS else now

    def _move(self, run: Run, following: Next) -> ResumePoint | None:
        at = following.resume_point
        values = {"resume_point": at.stored(), "counters": at.counters, "warning": bool(at.warnings)}
        if self.values:
            values["values"] = stored_values(self.values)
        if following.state:
            transitions.end(
                run, following.state, following.cause, message=following.message, **values | {"resume_point": {}}
            )
        elif following.delay:
            transitions.release(run, following.cause, wake=clock.now() + following.delay, **values)
        elif self.shared.is_closed:
            transitions.release(run, Cause(Code.SHUT_DOWN), **values)
        else:
            transitions.change(run, **values)
            self.log_step_start(at)
            return at
        return None

    def _timed_out(self) -> Outcome:
        limit = format_duration(self.flow.definition.time_limit)
        return Outcome(Ending.FAILED_RUN, f"It timed out: the entry's timeout is {limit}.")

    def _check(self, snapshot: Snapshot) -> Outcome | None:
        """Whether the running step must be ended, and with what outcome. Also saves its progress."""
        with tolerating_outage():
            stopped_by = self._stopped_by(OWN_ROW)
            if stopped_by is None:
                return Outcome(Ending.REVOKED)
            if stopped_by:
                return stop_by(stopped_by)
            self._show(snapshot)
            capacity.give_way()
        return None

    def _show(self, snapshot: Snapshot) -> None:
        if time.monotonic() - self._shown[0] > SHOW_EVERY_SECONDS and snapshot != self._shown[1]:
            step = StepLog.objects.filter(**self._step_key(self.at), ended=None)
            step.update(output=snapshot.output, progress=snapshot.share, counters=snapshot.counters)
            self._shown = time.monotonic(), snapshot

    def _stopped_by(self, query: Prepared[Run]) -> str | None:
        """Who has asked for a stop, if anyone has. None where the run is no longer this worker's."""
        return next((name for (name,) in query.rows(id=self.run.pk, claims=self.run.claims)), None)

    def _step_key(self, at: ResumePoint) -> dict[str, Any]:
        return {
            "run_id": self.run.pk,
            "attempt": at.attempt,
            "is_failure_step": bool(at.error),
            "position": at.position,
        }

    def _time_limit(self) -> float:
        """The timeout holds for each attempt, and again for the failure steps. Only the steps' own time counts."""
        return self.flow.definition.time_limit / timedelta(seconds=1)
