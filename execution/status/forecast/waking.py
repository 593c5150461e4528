"""Puts a forecast's runs to sleep and wakes them. `runs.waking` does this for real."""

from collections import defaultdict
from datetime import datetime

from execution.models import Run, State
from execution.models.run_queries import concerns
from execution.policy import order, resting
from execution.policy.exclusion import next_in_lane
from execution.policy.sentences import as_columns
from execution.policy.verdicts import LEADING, SEVERAL_NEEDS, TIMED_HOLD, Wait, keys_of, lane_key, need_key
from execution.status.forecast.facts import PlayedFacts
from execution.status.forecast.queue import PlayedQueue
from execution.status.forecast.timers import Timers


class PlayedWaking:
    def __init__(self, facts: PlayedFacts, queue: PlayedQueue, timers: Timers) -> None:
        self.facts, self.queue, self.timers = facts, queue, timers
        self._held: dict[str, dict[int, Run]] = defaultdict(dict)
        self._with_several_needs: set[str] = set()
        # By catch-up and then by turn, the open runs.
        self._turns: dict[int, dict[int, dict[int, Run]]] = defaultdict(dict)

    def opened(self, run: Run) -> None:
        """A stored run that is held is looked at afresh, unless it waits for a person."""
        if run.catch_up_id:
            self._turns[run.catch_up_id].setdefault(run.turn, {})[run.pk] = run
        if run.waits_on and run.wake:
            self._held[run.held_for][run.pk] = run
            run.wake = run.wake if run.held_for == TIMED_HOLD else order.NEVER
            self._with_several_needs |= {run.held_for} if run.held_for.startswith(SEVERAL_NEEDS) else set()
        elif run.held_for or (run.wake and run.wake <= self.facts.now):
            run.wake = None

    def closed(self, run: Run) -> None:
        self._held[run.held_for].pop(run.pk, None)
        if run.waits_by_itself:
            self.wake_those_behind(run)
        if run.waits_on:
            self.rest(run, None, aside=False)
        if run.catch_up_id:
            turns = self._turns[run.catch_up_id]
            del turns[run.turn][run.pk]
            if not turns[run.turn]:
                del turns[run.turn]

    def rest(self, run: Run, waits_on: int | None, *, aside: bool) -> None:
        run.waits_on, run.aside = waits_on, aside
        self.queue.count_turn(run)
        if not waits_on:
            self.facts.resting.pop(run.pk, None)
            return
        self.facts.resting[run.pk] = run
        for caller in resting.callers_of(run, self.facts):
            caller.aside = True
            self.queue.count_turn(caller)

    def let_go(self, run: Run) -> None:
        """Its manual step or its hold is over."""
        self.wake_those_behind(run)
        self.rest(run, None, aside=False)
        self.wake(run)

    def wake_those_behind(self, asking: Run) -> None:
        for other in [
            each for each in self.facts.resting.values() if each.waits_on == asking.pk and each is not asking
        ]:
            self.rest(other, asking.pk, aside=False)
            self.wake(other)

    def wake_for_rest(self) -> None:
        for other in sorted((each for held in self._held.values() for each in held.values()), key=order.queue_key):
            if not other.waits_on:
                self.wake(other)

    def wake_after_gathering(self) -> None:
        needing = [run for key, held in self._held.items() if key.startswith(need_key("")) for run in held.values()]
        for run in [*self._held[LEADING].values(), *(run for run in needing if not run.waits_on)]:
            self.wake(run)

    def wake_next_turn(self, catch_up: int) -> None:
        # The turns were added in their order.
        for run in next(iter(self._turns[catch_up].values()), {}).values():
            if run.awaits_catch_up:
                vars(run).update(as_columns(None), ready=True)
                self.queue.enter(run)

    def sleep(self, run: Run, until: datetime | None) -> None:
        """With no time, until it is woken."""
        self.queue.leave(run)
        run.wake = until or order.NEVER
        if until and until != order.NEVER:
            self.timers.at(until, lambda: self.wake(run) if run.wake == until else None)

    def wake(self, run: Run) -> None:
        self._held[run.held_for].pop(run.pk, None)
        run.wake = None
        self.queue.enter(run)
        self.queue.count_turn(run)

    def hold(self, run: Run, wait: Wait) -> None:
        now, newly_rests = self.facts.now, wait.resting and wait.resting.pk != run.waits_on
        if run.held_for not in ("", wait.key):
            self.wake_next(run, run.held_for)
        if wait.until:
            vars(run).update(as_columns(wait.cause), held_for="")
            self.sleep(run, wait.until)
            self.wake_next(run, lane_key(run.entry_code))
            return
        if wait.is_hold:
            self._held[run.held_for].pop(run.pk, None)
            vars(run).update(wait.columns, held_since=wait.since(run, now))
            self.sleep(run, wait.ends)
            self.rest(run, run.pk, aside=run.aside)
            self.wake_for_rest()
            return
        if wait.key.startswith(SEVERAL_NEEDS):
            self._with_several_needs.add(wait.key)
        peers = self.queue.queued_in(run.night_id) if wait.for_all else []
        for each in (run, *(other for other in peers if wait.holds_for(run, other))):
            since = wait.since(each, now)
            if each is run or wait.resting or since + each.wait_limit > now:
                was_resting = each.waits_on
                vars(each).update(wait.columns, held_since=since)
                self._held[wait.key][each.pk] = each
                self.sleep(each, since + each.wait_limit if wait.limited else None)
                if was_resting or wait.resting:
                    self.rest(each, each.waits_on, aside=each.aside)
        if newly_rests:
            keys = resting.keys_behind(run, self.facts)
            for other in [each for key in keys for each in self._held[key].values() if not each.waits_on]:
                self.wake(other)

    def wake_those_held_for(self, ended: Run) -> None:
        lane, lock, others = keys_of(ended)
        held = {run for key in others if key in self._held for run in self._held[key].values()}
        if not ended.is_good:
            several = (run for key in self._with_several_needs for run in self._held[key].values())
            held |= {run for run in several if ended.entry_code in run.definition.needed_codes}
        for run in sorted(held, key=order.queue_key):
            if concerns(ended.company, run.company):
                self.wake(run)
        for key in (lane, lock):
            if self._held.get(key):
                self.wake_next(ended, key)
        if ended.state == State.SUCCEEDED:
            for run in self.facts.in_lane.get(ended.lane, {}).values():
                if run.wake and run.date == ended.date and run.held_for not in ("", lane) and not run.waits_on:
                    self.wake(run)
        if ended.catch_up_id:
            self.wake_next_turn(ended.catch_up_id)

    def wake_next(self, run: Run, key: str) -> None:
        lane, lock, _ = keys_of(run)
        held, first = self._held[key].values(), dict[object, Run]()
        if key == lane:
            in_lane = (other for other in self.facts.in_lane.get(run.lane, {}).values() if other.pk in self._held[key])
            first = {pk: self.facts.played[pk] for pk in next_in_lane(in_lane)}
        elif key == lock:
            for other in sorted(held, key=order.queue_key):
                first.setdefault(other.night_id, other)
        for other in first.values():
            self.wake(other)
