"""The night runs of a forecast: when they start, and what they take. `engine.night` does this for real."""

import heapq
from collections.abc import Callable
from datetime import date, datetime
from itertools import count

from django.db.models import Q

from execution.models import Cursor, Engine, Night, Run, State
from execution.policy import lateness, order, people, repeats
from execution.policy.gathering import shares_of
from execution.policy.new_runs import runs_for
from execution.policy.nights import is_abandoned, opened
from execution.policy.timing import DAY
from execution.status.cohorts import SlotKey
from execution.status.estimates import SiteEstimates
from execution.status.forecast.queue import PlayedEngine
from execution.status.forecast.slots import PlayedSlots
from execution.status.serving import NightState

# A night run's category and date.
NightKey = tuple[str, date]


class PlayedNights:
    def __init__(self, slots: PlayedSlots, estimates: SiteEstimates, taken: Callable[[], set[SlotKey]]) -> None:
        """`taken` gives the night slots that have a stored run although their cursor has not passed them."""
        self.slots, self.runs, self.facts, self.queue = slots, slots.runs, slots.facts, slots.runs.queue
        self.estimates, self.serving, self.timing, self.taken = estimates, estimates.serving, slots.timing, taken
        # With the standing engine that starts it, if one does.
        self.coming: list[tuple[datetime, int, NightKey, PlayedEngine | None]] = []
        # One that is started although nobody is expected to, until it has begun.
        self.asked_for: NightKey | None = None
        self._order, self._ids = count(), count(-1, -1)
        stored = Night.objects.filter(Q(ended=None) | Q(date__gte=self.serving.tonight)).order_by("id")
        self.facts.nights |= {night.pk: night for night in stored}
        self._has_parked = any(night.parked for night in stored)

    def go_on(self) -> None:
        """With the nights that are under way, or have been asked for."""
        for night in list(self.facts.nights.values()):
            state = self.serving.state_of(night)
            if state == NightState.RUNNING:
                next(each for each in self.queue.engines if each.row.pk == night.holder_id).nights.append(night)
                if night.gathered_to is not None:
                    self._gather(night)
            elif state == NightState.PARKED:
                self.queue.changed.add(night.pk)
            elif state != NightState.ENDED:
                night.holder_id = None
                if night.for_engines and (engine := self.queue.engine_for(night.category)):
                    self._hold(night, engine)
                elif state == NightState.ASKED_FOR and not night.for_engines:
                    self._hold(night, self._own_engine(night.category))

    def repair(self, ids: set[int], workers: int, of_no_night: list[Run]) -> None:
        """A command, which brings `workers`, also takes the runs of no night."""
        unheld = [night for night in map(self.facts.night, sorted(ids)) if not night.holder_id]
        if not (unheld or (workers and of_no_night)):
            return
        category = unheld[0].category if unheld else ""
        engine = self.queue.add_engine(Engine.Kind.NIGHT, category, workers or self.estimates.engine_workers(category))
        engine.own = of_no_night if workers else []
        for night in unheld:
            self._lift_window(night)
            night.ended, night.parked, night.repairing, night.gathered_to = None, None, True, None
            self._hold(night, engine)

    def ask_for(self, category: str, day: date) -> None:
        """It starts now, or at its usual time if its night is still to come."""
        now, tonight = self.facts.now, self.serving.tonight
        is_to_come = day > tonight or (day == tonight and self.timing.window)
        self.asked_for = (category, day)
        at = max(self.estimates.night_begins(category, day), now) if is_to_come else now
        heapq.heappush(self.coming, (at, -1, self.asked_for, None))

    def expect(self, *, hopeful: bool) -> None:
        """Night after night, those that the engines start and those that cron has been starting."""
        starters: dict[str, PlayedEngine | None] = {}
        for engine in self.queue.engines if self.timing.site.engine_starts_night else ():
            if engine.row.kind == Engine.Kind.ENGINE:
                starters.setdefault(engine.row.category, engine)
        for category in self.estimates.night_runs if "" not in starters else ():
            gap = self.serving.gap(category, Cursor.Kind.NIGHT)
            if not self.serving.engines_start(category) and (hopeful or not (gap and gap.certain)):
                starters.setdefault(category, None)
        if hopeful and "" not in starters:
            starters |= dict.fromkeys(sorted({cohort.category for cohort in self.slots.cohorts} - {"", *starters}))
        for category, starter in starters.items():
            self._expect(category, self.timing.tonight(self.facts.now), starter)

    def will_take(self, category: str) -> bool:
        return any(its in ("", category) for _, _, (its, _), _ in self.coming)

    def start_due(self) -> None:
        while self.coming and self.coming[0][0] <= self.facts.now:
            _, _, (category, day), engine = heapq.heappop(self.coming)
            if (category, day) == self.asked_for:
                self.asked_for = None
            else:
                self._expect(category, day + DAY, engine)
            self._open(category, day, engine)

    def tend(self) -> bool:
        """End or park the nights that can, and go on with parked ones. True if there may be more to do at once."""
        queue, now = self.queue, self.facts.now
        changed, queue.changed, goes_on = queue.changed, set(), False
        parked = (night for night in map(self.facts.night, changed) if night.parked and not night.ended)
        for night in sorted(parked, key=lambda night: (night.date, abs(night.pk))):
            if (taker := queue.engine_for(night.category)) and not self._only_waits_for_people(night):
                self._hold(night, taker)
                goes_on = True
        for engine in [engine for engine in queue.engines if engine.nights or engine.own]:
            for night in list(engine.nights):
                goes_on |= self._has_parked and not night.repairing and self._adopt_abandoned(night)
                if not goes_on and (not queue.of_night[night.pk] or self._only_waits_for_people(night)):
                    night.parked, night.ended = (now, None) if queue.of_night[night.pk] else (None, now)
                    night.holder_id, self._has_parked = None, self._has_parked or bool(night.parked)
                    engine.nights.remove(night)
                    goes_on |= bool(night.parked)
            own = (run for run in engine.own if not (run.ended or run.parent_id))
            is_command = engine.row.kind == Engine.Kind.NIGHT
            if is_command and not engine.nights and people.all_wait_for_people(own, self.facts):
                queue.engines.remove(engine)
        return goes_on

    def _only_waits_for_people(self, night: Night) -> bool:
        if not any(run.night_id == night.pk for run in self.facts.resting.values()):
            return False
        return people.all_rest(self.queue.of_night[night.pk].values(), self.queue.lowest_turn(night.pk), self.facts)

    def _lift_window(self, night: Night) -> None:
        for run in self.queue.of_night[night.pk].values():
            if night.closes and run.expires and run.expires >= night.closes:
                run.expires = None

    def _expect(self, category: str, day: date, engine: PlayedEngine | None) -> None:
        now = self.facts.now
        while self.asked_for in (("", day), (category, day)) or (
            not engine and self.estimates.has_passed(category, day, now)
        ):
            day += DAY
        at = max(self.estimates.night_begins(category, day), now)
        heapq.heappush(self.coming, (at, next(self._order), (category, day), engine))

    def _night_of(self, category: str, day: date) -> Night | None:
        return next(
            (each for each in self.facts.nights.values() if (each.category, each.date) == (category, day)), None
        )

    def _open(self, category: str, day: date, engine: PlayedEngine | None) -> None:
        for_all = self._night_of("", day)
        night = self._night_of(category, day) or Night(
            pk=next(self._ids), date=day, category=category, started=self.facts.now
        )
        if not (night.holder_id or (engine and for_all and for_all.holder_id)):
            if not night.parked or day >= self.timing.tonight(self.facts.now):
                night.repairing, night.for_engines = False, engine is not None
                self.facts.nights[night.pk] = opened(night, self.timing, self.facts.now)
            self._hold(night, engine or self._own_engine(category))

    def _own_engine(self, category: str) -> PlayedEngine:
        return self.queue.add_engine(Engine.Kind.NIGHT, category, self.estimates.night_workers(category))

    def _hold(self, night: Night, engine: PlayedEngine) -> None:
        night.holder_id = engine.row.pk
        engine.nights.append(night)
        if night.parked:
            night.parked = None
            if night.closes and night.closes <= self.facts.now:
                self._lift_window(night)
        elif not night.repairing:
            self._gather(night)

    def _gather(self, night: Night) -> None:
        night.gathered_to = None
        if not night.past:
            self.slots.take_unserved(night)
            for run in self.queue.queued_in(None):
                is_unserved = night.takes(run.category) and not self.queue.engine_for(run.category)
                if is_unserved and run.turn < order.FIRST_TURN_OF_A_CATCH_UP:
                    self.runs.change(run, **order.taken_into(night, run, self.timing))
        for run in self._runs_of_its_slots(night):
            self.runs.add(run)
        self._adopt_abandoned(night)
        leading = self.facts.leading_runs(night.date, order.first_date(night, self.queue.lowest_turn(night.pk)))
        for run, turn in order.turns_of_leading(night, leading).items():
            self.runs.change(run, turn=turn)
        self.runs.waking.wake_after_gathering()

    def _runs_of_its_slots(self, night: Night) -> list[Run]:
        cohorts = [
            cohort
            for cohort in self.slots.cohorts
            if night.takes(cohort.category)
            and (night.past or any(at.next_date and at.next_date <= night.date for at, _ in cohort.schedules.cursors))
        ]
        lanes = sorted((member.number, cohort.schedules_of(member)) for cohort in cohorts for member in cohort.members)
        shares = shares_of(night, [schedules for _, schedules in lanes])
        runs = [run for share in shares for run in runs_for(share.schedules, share.slots, self.facts, night)]
        for cohort in cohorts:
            cohort.schedules.pass_date(night.date, only_its_own=night.past)
        of_its_date = Run.objects.filter(date=night.date).values_list("entry_code", "group", "company", "slot")
        if taken := set(of_its_date) if night.past else self.taken():
            runs = [run for run in runs if (*run.lane, run.slot) not in taken]
        repeats.skip_what_was_started(runs, night, self.facts)
        return runs

    def _adopt_abandoned(self, night: Night) -> bool:
        """Whether there was anything to take over."""
        facts, queue = self.facts, self.queue
        left = [other for other in facts.nights.values() if is_abandoned(other, night, facts.now, queue.engine_for)]
        runs = [run for other in left if not self._may_stay(other) for run in queue.of_night[other.pk].values()]
        taken = [run for run in runs if run.state == State.WAITING and night.takes(run.category)]
        for run in sorted(taken, key=lambda run: run.pk):
            if cause := lateness.overtaken(run, night, facts):
                self.runs.end(run, State.MISSED, cause)
            else:
                self.runs.change(run, **lateness.moved_to(night, run, facts))
        return bool(taken)

    def _may_stay(self, night: Night) -> bool:
        is_at_work = any(run.state == State.RUNNING for run in self.queue.of_night[night.pk].values())
        return bool(night.parked) and (is_at_work or self.queue.lowest_turn(night.pk) is None)
