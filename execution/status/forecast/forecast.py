"""The pretended clock, and the questions that pages and commands put to it."""

import copy
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import Self

from django.db.models import Q

from calendars.actions import entries_called
from execution.models import Cursor, Engine, Run, State, StepLog
from execution.models.causes import Cause, Code
from execution.models.lanes import Lane
from execution.models.revisions import lane_definitions
from execution.policy import order, resting
from execution.policy.due import TICK
from execution.policy.intervening import Change
from execution.policy.timing import DAY
from execution.policy.verdicts import HOLD, End
from execution.status import lengths
from execution.status.cohorts import AHEAD, Cohort, SlotKey, cohorts, slots_with_runs
from execution.status.estimates import WORKERS, SiteEstimates
from execution.status.forecast.facts import PlayedFacts
from execution.status.forecast.nights import NightKey, PlayedNights
from execution.status.forecast.obstacles import Obstacles
from execution.status.forecast.prediction import Prediction
from execution.status.forecast.queue import PlayedEngine, PlayedQueue
from execution.status.forecast.runs import PlayedRuns
from execution.status.forecast.slots import PlayedSlots, Sampling
from execution.status.serving import Serving

MOST_RUNS = 100_000
# What has not ended this long after it was due and had its run is taken to wait for good.
PATIENCE = timedelta(days=3)
MOST_NAMED_IN_A_QUERY = 500


class Forecast:
    """It plays only as far as it is asked to. Its runs are `Run` objects that are never stored.

    A `hopeful` one takes it that the engines and night runs which the work needs are there, and that a pause with no
    end is lifted, unless it is still to come.
    """

    def __init__(
        self,
        *,
        hopeful: bool = False,
        most_runs: int = MOST_RUNS,
        sampling: Sampling | None = None,
        which: Q | list[Cursor] = AHEAD,
        facts: PlayedFacts | None = None,
    ) -> None:
        self.facts = facts = facts or PlayedFacts()
        self.timing, self.began = facts.timing, facts.now
        self.hopeful, self.most_runs, self.sampling = hopeful, most_runs, sampling or Sampling()
        self.serving = Serving(facts)
        self.estimates = SiteEstimates(self.serving)
        # Runs before cursors: a slot that gets its run meanwhile is then not seen twice.
        self.stored_open = sorted(Run.objects.open(), key=lambda run: run.pk)
        lane_definitions((run.revision_id, run.group_revision_id) for run in self.stored_open if run.revision_id)
        self.cohorts = cohorts(self.timing, self.serving.served, which)
        self._nights: PlayedNights | None = None
        self._start, self._has_worked = self.began, False
        self._asked_for: NightKey | None = None
        # The ids of the runs that `settle` has waited for in vain.
        self.given_up: set[int] = set()
        self._roots: dict[int, Run] = {}

    @classmethod
    def of_repair(cls, repairs: list[Run], unended: set[int], *, workers: int = 0, is_wide: bool = False) -> Self:
        """With these new runs, and the nights that hold them or are `unended`, started now.

        `workers` are those that a command brings. With none, an engine does the work.
        """
        needs = {code for run in repairs for code in run.definition.needed_codes}
        is_wide |= len(needs) > MOST_NAMED_IN_A_QUERY or any(entries_called(run.main_steps) for run in repairs)
        forecast = cls(hopeful=True, which=AHEAD if is_wide else AHEAD & (Q(leading=True) | Q(entry_code__in=needs)))
        if not is_wide and any(run.waits_on for run in forecast.stored_open):
            # Behind a rest they may wait for hours, and meet any slot to come.
            forecast = cls(hopeful=True)
        nights = forecast._set_out(repairs)
        of_no_night = [run for run in repairs if not run.night_id]
        nights.repair(unended | {run.night_id for run in repairs if run.night_id}, workers, of_no_night)
        for run in repairs:
            nights.runs.add(run)
        nights.expect(hopeful=False)
        return forecast

    @classmethod
    def of_starts(cls, runs: list[Run]) -> Self:
        """With these new runs by hand. One that needs another may wait for slots to come, and for all before them."""
        return cls.of_repair(runs, set(), is_wide=any(run.definition.needs for run in runs))

    # Before the first question.

    def skip_to(self, day: date) -> None:
        """For a date that lies far ahead, begin on the day before it. All until then is taken to have succeeded."""
        if (start := self.timing.end_of(day - 2 * DAY) + TICK) > self.began + DAY:
            self._start, self.stored_open = start, []

    def start_night(self, category: str, day: date) -> None:
        """Have that night run started now, or at its usual time if its night is still to come."""
        self._asked_for = (category, day)

    def intervene(self, changes: Sequence[Change]) -> None:
        """As `runs.interventions` would, now."""
        for change in changes:
            asked = self.facts.interventions_of(change.day)
            for each in change.withdrawn:
                asked.pop((each.entry_code, each.company), None)
            asked |= {(each.entry_code, each.company): each for each in change.kept}
        runs = self._play.runs
        for change in changes:
            for run in filter(None, (self.facts.played.get(each.pk) for each in change.waiting)):
                verdict = change.verdict_on(run, self.facts)
                if isinstance(verdict, End):
                    runs.end(run, verdict.state, verdict.cause)
                elif verdict:
                    runs.waking.hold(run, verdict)
                else:
                    runs.waking.let_go(run)
            for run in change.settled:
                runs.add(copy.copy(run))
        codes = {change.definition.code for change in changes}
        for run in [run for run in self.facts.resting.values() if run.entry_code in codes and run.held_for]:
            runs.waking.wake(run)

    # Questions.

    def of_run(self, stored: Run) -> Prediction | None:
        """For a run that has not ended. None past the most runs that are played."""
        return self._prediction(self.settle(stored))

    def of_slot(self, lane: Lane, category: str, day: date, due: datetime | None) -> Prediction | None:
        """For a slot that has no run yet."""
        slots = self._play.slots
        until = max(due or self.timing.end_of(day), self.began) + PATIENCE
        if slots.is_to_come(lane, day, due):
            obstacle = self._obstacles.of_work(category, slots.kind_of(lane, due), self._play)
            # A paused night run still takes its slots, and misses them when the window closes.
            if obstacle and (due or not self._play.will_take(category)):
                return Prediction(State.WAITING, obstacle)
        while slots.is_to_come(lane, day, due):
            if not self._step(until):
                return Prediction(State.WAITING, stop) if (stop := self._obstacles.lasting_stop(category)) else None
        if (run := slots.run_of(lane, day, due)) is None:
            return None
        self.settle(run)
        return self._prediction(run, due - run.due if due and run.due and run.started else timedelta())

    def gathered(self) -> list[Run]:
        """After `start_night`: the runs that this night makes or finds open, before any of them has had its turn."""
        assert self._asked_for
        (category, day), facts = self._asked_for, self.facts
        while self._advance(order.NEVER) and self._play.asked_for:
            self._work()
        self._has_worked = False
        nights = {night.pk for night in facts.nights.values() if night.date == day}
        own = (run for run in facts.played.values() if run.night_id in nights and category in ("", run.category))
        was_open = {run.pk for run in self.stored_open} if facts.now == self.began else set()
        return [copy.copy(run) for run in own if not run.ended or run.created == facts.now or run.pk in was_open]

    def play_until(self, until: datetime) -> None:
        while self._step(until):
            pass

    def settle(self, run: Run) -> Run:
        """Play until one of its runs has ended, or will never. Returns the played one."""
        run = self._play.facts.played.get(run.pk, run)
        if (
            not run.ended
            and (run.ready or run.started or run.catch_up_id)
            and (run.expires or not self._obstacles.of_run(run, self._play))
        ):
            until = max(filter(None, (run.due, run.created, self.began))) + PATIENCE
            while not (run.ended or self._is_held_for_good(run)) and self._step(until):
                pass
            if not (run.ended or self.is_spent):
                self.given_up.add(run.pk)
        return run

    def is_paused_for_good(self, category: str) -> bool:
        """At the time up to which it has been played."""
        return bool(self._obstacles.lasting_stop(category))

    def blocker_of(self, run: Run) -> Run | None:
        """The run whose bad end is this one's cause."""
        if run.cause_code not in (Code.NEED_FAILED, Code.NEED_LACKING, Code.LEADING_FAILED, Code.CALL_FAILED):
            return None
        return self.facts.run(other) if (other := run.run_named_as("other")) else None

    def root_of(self, run: Run) -> Run:
        """The played problem at the start of the chain that leads to this one."""
        chain = []
        while (
            run.pk not in self._roots
            and (other := self.blocker_of(run))
            and other.is_problem
            and other.pk in self.facts.played
        ):
            chain.append(run.pk)
            run = other
        root = self._roots.get(run.pk, run)
        self._roots.update(dict.fromkeys(chain, root))
        return root

    @property
    def played(self) -> list[Run]:
        return list(self.facts.played.values())

    @property
    def is_spent(self) -> bool:
        return len(self.facts.played) - len(self.stored_open) >= self.most_runs

    @property
    def cohorts_now(self) -> list[Cohort]:
        """With the slots that have not been played."""
        return self._nights.slots.cohorts if self._nights else self.cohorts

    @cached_property
    def ahead_of_cursors(self) -> set[SlotKey]:
        return slots_with_runs(self.serving.tonight)

    @cached_property
    def usual(self) -> dict[str, float]:
        return lengths.usual().lengths

    def seconds_of(self, code: str) -> float:
        return self.usual.get(code) or lengths.DEFAULT

    def _is_held_for_good(self, run: Run) -> bool:
        held = self.facts.played.get(run.waits_on) if run.waits_on and run.wake else None
        return held is not None and held.held_for == HOLD and not (run.expires or run.definition.needs[1:])

    def _prediction(self, run: Run, later: timedelta = timedelta()) -> Prediction | None:
        if run.ended:
            return Prediction(State(run.state), run.cause, run.started and run.started + later, run.ended + later)
        obstacle = self._obstacles.of_run(run, self._play) or self._obstacles.of_half_done(run)
        if not obstacle and (self.is_spent or self._is_in_a_backlog(run)):
            return None
        return Prediction(State.WAITING, obstacle or self._why_it_will_wait(run), run.started)

    def _is_in_a_backlog(self, run: Run) -> bool:
        """One that is being worked off, in its lane or its night, may outlast the forecast's patience."""
        if any(other.started and not other.ended for other in self.facts.in_lane.get(run.lane, {}).values()):
            return True
        if not run.night_id or ((before := resting.resting_run_before(run, self.facts)) and before.is_on_hold):
            return False
        of_its_night = self._play.queue.of_night[run.night_id].values()
        return any(other.started and other.started > max(run.created, self.began) + DAY for other in of_its_night)

    def _why_it_will_wait(self, run: Run) -> Cause | None:
        """A run that is behind a lower turn has met no guard, and so has no cause of its own."""
        if (cause := run.cause) is None:
            before = resting.resting_run_before(run, self.facts)
            return Cause(Code.WAITS_FOR_TURN, other=before) if before else None
        is_to_come = run._state.adding or "played" in cause.details.get("sign_off", ())
        return cause.with_details(forecast=is_to_come or None)

    # The clock.

    @cached_property
    def _obstacles(self) -> Obstacles:
        return Obstacles(self.facts, self.serving, self.began, hopeful=self.hopeful)

    @property
    def _play(self) -> PlayedNights:
        if self._nights is None:
            nights = self._set_out()
            if self._asked_for:
                nights.ask_for(*self._asked_for)
            if not self._obstacles.is_held:
                nights.expect(hopeful=self.hopeful)
            return nights
        return self._nights

    def _set_out(self, repairs: Sequence[Run] = ()) -> PlayedNights:
        facts, serving = self.facts, self.serving
        queue = PlayedQueue(self._obstacles.pause_of)
        last_id = Run.objects.order_by("id").values_list("id", flat=True).last() or 0
        runs = PlayedRuns(facts, queue, self.seconds_of, last_id)
        for end in {pause.until for pause in self._obstacles.pauses if pause.until and pause.until > self.began}:
            runs.timers.at(end, lambda: None)
        slots = PlayedSlots(self.cohorts, runs, self.sampling)
        made: set[SlotKey] = {(*run.lane, run.slot) for run in repairs if run.slot}
        self._nights = nights = PlayedNights(slots, self.estimates, lambda: self.ahead_of_cursors | made)
        facts.read_revisions([*self.stored_open, *repairs])
        if self._start > self.began:
            slots.skip_to(self._start)
        alive = {row.pk: PlayedEngine(row) for row in serving.alive}
        queue.engines += alive.values()
        categories = {cohort.category for cohort in slots.cohorts} | {
            run.category for run in (*self.stored_open, *repairs)
        }
        for category in self._assumed_engines(categories, {run.category for run in repairs if not run.night_id}):
            queue.add_engine(Engine.Kind.ENGINE, category, WORKERS)
        running = [run.pk for run in self.stored_open if run.state == State.RUNNING]
        steps = dict(StepLog.objects.filter(run__in=running, ended=None).values_list("run", "started"))
        for run in self.stored_open:
            if run.state == State.RUNNING:
                runs.add_running(run, alive.get(run.engine_id or 0), steps.get(run.pk))
            else:
                runs.add(run)
        slots.watch(slots.cohorts)
        nights.go_on()
        return nights

    def _assumed_engines(self, categories: set[str], to_repair: set[str]) -> list[str]:
        """On a new site, engines are taken to be coming. A repair of timed runs brings its own workers."""

        def is_assumed(category: str) -> bool:
            gap = self.serving.gap(category, Cursor.Kind.INTERVAL if category in to_repair else Cursor.Kind.TIMED)
            return gap is not None and (self.hopeful or not gap.certain)

        lacking = sorted(filter(is_assumed, categories))
        return [""] if lacking and (not self.serving.standing or "" in lacking) else lacking

    def _step(self, until: datetime) -> bool:
        """All that happens at the next instant. False if nothing does until then."""
        if self.is_spent or not self._advance(until):
            return False
        self._work()
        return True

    def _advance(self, until: datetime) -> bool:
        """Move the clock, and bring what is due then."""
        nights, facts = self._play, self.facts
        timers = nights.runs.timers.coming
        if self._has_worked:
            now = min((events[0][0] for events in (timers, nights.slots.coming, nights.coming) if events), default=None)
            if now is None or now > until:
                return False
            facts.now = max(now, facts.now)
        nights.runs.timers.fire_due()
        nights.slots.take_due()
        nights.start_due()
        return True

    def _work(self) -> None:
        self._has_worked = True
        self._play.runs.work()
        while self._play.tend():
            self._play.runs.work()
