"""A site at work on a clock that jumps from one event to the next.

Sniffing, gathering, claiming and taking a run through its steps are the engine's own code on the real database.
Only the commands are not performed: each takes its set time. A run is woken only by an event or by its own limit,
so a wake-up that the engine forgets shows as a difference from the forecast.
"""

from datetime import datetime, time, timedelta
from functools import partial

from django.db import transaction
from django.db.models import Min
from greenlet import getcurrent, greenlet

from calendars.rights import Actor
from execution import clock
from execution.engine import claiming, night
from execution.engine.modes import StandingMode
from execution.engine.queue import Scope
from execution.engine.sniffer import Sniffer
from execution.models import Cursor, Engine, FileWait, Night, Pause, Run, SignOff
from execution.models.morning import KeptUsual
from execution.policy.outcome import Ending, Outcome
from execution.policy.people import all_wait_for_people, only_waits_for_people
from execution.policy.timing import DAY, Timing
from execution.policy.verdicts import TIMED_HOLD
from execution.runs import file_waits, nights, sign_offs
from execution.status.forecast.rests import FIRST_LOOK
from tests.desk import BERLIN, execute
from tests.programs import user_with


class Firm:
    def __init__(self, desk, calendar):
        self.desk, self.calendar = desk, calendar
        # The codes of the entries whose commands fail.
        self.failing = set()
        self.engine = self.sniffer = self.hand = None
        self.holders, self.own_runs, self.notes = {}, {}, []
        # The runs that each night began with. A later night may take them over.
        self.gathered = {}
        self.steps, self.may_expire = [], True
        self.clerk = Actor.of(user_with("clerk", "accounts", is_superuser=True))
        desk.apply(*calendar.file["entries"], **{key: its for key, its in calendar.file.items() if key != "entries"})
        lengths = {code: calendar.usual_seconds(code) for code in calendar.step_minutes}
        KeptUsual.objects.create(id=1, taken=clock.now(), last_step=0, lengths=lengths, large_counters={})
        self.window = Timing().window

    def remember_night_runs(self, day):
        """As if cron had started them on that date."""
        for category, at in self.calendar.cron.items():
            started = self._cron_time(day, at)
            date = self.window.night_of(started) if self.window else started.date()
            Night.objects.create(
                date=date, category=category, host="desk", started=started, opened=started, ended=started
            )
            self.desk.engine(category, Engine.Kind.NIGHT, self.calendar.workers, ended=started)

    def start_engine(self):
        if self.calendar.has_engine:
            self.engine = self.desk.engine(workers=self.calendar.workers)
            self.sniffer = Sniffer(self.engine)

    def hold(self, held, of_no_night=()):
        """As `nightrun` does. For a repair it takes those runs too."""
        kind = Engine.Kind.START if of_no_night else Engine.Kind.NIGHT
        engine = self.desk.engine(held[0].category if held else "", kind, self.calendar.workers)
        self.own_runs[engine] = of_no_night
        self.holders[engine] = [each for each in held if night.take(each, engine)]
        for each in held:
            self.gathered.setdefault(each.pk, list(each.runs.values_list("pk", flat=True)))

    def story(self):
        yield from self.notes
        for run in Run.objects.order_by("id"):
            times = " ".join(
                f"{at.astimezone(BERLIN):%d %H:%M:%S}" if at else "-" for at in (run.due, run.started, run.ended)
            )
            yield f"{run.pk} {run} {run.date} night {run.night_id} turn {run.turn} {times} {run.state} {run.message}"

    def kill_night_runs(self):
        for engine in self.holders:
            own = set(Run.objects.running().filter(engine=engine).values_list("pk", flat=True))
            self.steps = [step for step in self.steps if step[1] not in own]
            self.desk.stop(engine)
        self.holders = {}

    def live_until(self, until, *, night_runs=True):
        now = clock.now()
        while True:
            self._instant(now, night_runs)
            now = min(at for at in (*self._events(now, night_runs), until + timedelta(seconds=1)) if at and at > now)
            if now > until:
                self.desk.go_to(until)
                Engine.objects.filter(ended=None).update(seen=until)
                return
            self.desk.go_to(now)

    def _cron_time(self, day, at):
        return datetime.combine(day + DAY * (at < "12"), time.fromisoformat(at), BERLIN)

    def _starts(self, now):
        days = [now.astimezone(BERLIN).date() - DAY * back for back in (1, 0, -1)]
        if self.calendar.cron:
            return [(self._cron_time(day, at), category) for day in days for category, at in self.calendar.cron.items()]
        return [(self.window.opens(day), None) for day in days]

    def _events(self, now, night_runs):
        yield from (at for at, _ in self._starts(now) if night_runs)
        yield from (at for at, _, _ in self.steps)
        yield from (at for at, _ in (*self._answers(), *self._files()))
        if self.hand:
            yield from Pause.objects.values_list("until", flat=True)
        if self.engine:
            yield Cursor.objects.filter(next_at__gt=now).aggregate(first=Min("next_at"))["first"]
        waiting = Run.objects.unstarted().values_list("wake", "held_for", "held_since", "wait_limit", "expires")
        for wake, held_for, since, limit, expires in waiting:
            yield since + limit if held_for not in ("", TIMED_HOLD) else wake
            yield expires and expires + timedelta(seconds=1)
        self.may_expire = any(expires for *_, expires in waiting)

    def _answers(self):
        asked = SignOff.objects.open().select_related("run") if self.calendar.answer_minutes else ()
        return [
            (each.asked + timedelta(minutes=self.calendar.answer_minutes[each.run.entry_code]), each) for each in asked
        ]

    def _files(self):
        waits = FileWait.objects.open().select_related("run") if self.calendar.file_minutes else ()
        return [(max(self.calendar.file_time(each.run, each.until), each.since + FIRST_LOOK), each) for each in waits]

    def _deliver(self, wait):
        file_waits.find(wait, ["/in/a.csv"], clock.now())

    def _answer(self, sign_off):
        sign_offs.answer(sign_off, self.clerk, approved=sign_off.run.entry_code not in self.failing)

    def _instant(self, now, night_runs):
        due = [(at, pk, step.switch) for at, pk, step in self.steps if at <= now]
        due += [(at, each.run_id, partial(self._answer, each)) for at, each in self._answers() if at <= now]
        due += [(at, each.run_id, partial(self._deliver, each)) for at, each in self._files() if at <= now]
        self.steps = [step for step in self.steps if step[0] > now]
        for *_, then in sorted(due):
            then()
        if self.may_expire:
            claiming.end_expired()
        # Any engine's sniffer wakes runs.
        while (self.sniffer or Sniffer(Engine(kind=Engine.Kind.NIGHT))).look()[0] == 0:
            pass
        for at, category in self._starts(now) if night_runs else ():
            if at == now:
                Engine.objects.filter(ended=None).update(seen=now)
                if category is None:
                    StandingMode()(self.engine)
                else:
                    self.hold([nights.open_night(category, None, "cron", for_engines=False)])
        goes_on = True
        while goes_on:
            engines = [*filter(None, [self.engine]), *self.holders]
            while sum(map(self._work, engines)) and len(engines) > 1:
                pass
            goes_on = self._tend_nights()

    def _work(self, engine):
        turns = 0
        while True:
            with transaction.atomic():
                run, queue = claiming.next_turn(Scope(engine, self.own_runs.get(engine, ())))
            if not queue.runs:
                return turns
            turns += 1
            if run:
                greenlet(execute).switch(run, self)

    def perform(self, assignment, interruption):
        """In place of the runner."""
        ends = clock.now() + timedelta(minutes=self.calendar.step_minutes[assignment.entry])
        self.steps.append((ends, assignment.run_id, getcurrent()))
        getcurrent().parent.switch()
        return Outcome(Ending.FAILED, "No.") if assignment.entry in self.failing else Outcome(Ending.SUCCEEDED)

    def _tend_nights(self):
        """True if a night was parked, taken up again or taken over, so that there may be more to do at once."""

        def state():
            held = list(Night.objects.filter(ended=None).exclude(parked=None).values_list("pk"))
            return held, Run.objects.open().filter(night__parked__isnull=False).count() if held else 0

        before = state() if self.calendar.answer_minutes or self.calendar.file_minutes or self.hand else None
        if before and self.engine:
            parked = Night.objects.filter(ended=None).exclude(parked=None).order_by("date", "id")
            # All in one look, as `StandingMode` takes them.
            if [each for each in parked if not only_waits_for_people(each.pk) and night.take(each, self.engine)]:
                return True
        for held in (
            Night.objects.filter(holder=self.engine) if self.engine and (before or not self.calendar.cron) else ()
        ):
            night.tend(held)
        for engine, held in list(self.holders.items()):
            held[:] = [each for each in held if not night.tend(each)]
            if not held and all_wait_for_people(Run.objects.open().filter(pk__in=self.own_runs[engine])):
                self.desk.stop(engine)
                del self.holders[engine]
        return bool(before) and before != state()
