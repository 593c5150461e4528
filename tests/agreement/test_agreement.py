"""What every view of the forecast says must be what the engine then does.

`AGREEMENT_CALENDARS=10000` tries that many random calendars, and `AGREEMENT_FIRST` says with which to begin.
"""

import math
import os
import random
import traceback
from collections import Counter
from contextlib import suppress
from datetime import date, timedelta
from unittest.mock import patch

import pytest
from django.db import transaction

from calendars.actions import entries_called
from calendars.documents.faults import Refused
from execution import clock
from execution.access import switches
from execution.models import Night, Pause, Run, State
from execution.models.causes import Code
from execution.policy import order
from execution.policy.timing import DAY, Timing
from execution.status import flow, repair
from execution.status.dry_run import dry_run
from execution.status.file_times import FileTimes
from execution.status.forecast.forecast import PATIENCE
from execution.status.lengths import AnswerTimes
from execution.status.pending import Pending
from execution.status.plan.plan import Plan
from execution.status.plan.scope import PlanScope
from execution.status.preflight import night as preflight
from execution.status.preflight.works import span_of
from execution.status.why.answer import answer
from tests.agreement.calendars import random_calendar
from tests.agreement.firm import Firm
from tests.agreement.hand import Hand
from tests.desk import OPERATOR, at

FIRST, COUNT = int(os.environ.get("AGREEMENT_FIRST", 0)), int(os.environ.get("AGREEMENT_CALENDARS", 200))
AT_ONCE = 10
# Each has something that the first hundreds lack.
RARE = {
    "a wait until a time of day, in a later night that has no window": 5092,
    "a hold of a start that only a night run can take": 5377,
    "a timed slot behind a night slot that is held for good": 5728,
    "a caller whose call is held for good": 1021,
    "two parked nights that go on at once": 5954,
    "a catch-up behind a slot of a later date": 6076,
    "a caller of which one call has ended badly and one is open": 1429,
    "a caller that waits for longer than is foreseen": 6336,
    "runs behind a leading entry that has waited for a file": 6894,
    "a held make-up, and a later one": 1954,
    "a start by hand, and a slot behind it that outlasts the forecast": 7150,
    "a need that is met as soon as the slot that it waits for is taken": 7276,
    "an overdue slot that gets its run only at night, and takes days": 7473,
    "a repair behind a sign-off, whose lock later slots take": 2711,
    "a need for a caller whose call comes to wait behind a sign-off": 2866,
    "a call that fails just after the plan's days": 7762,
    "a catch-up of night slots that no night run has passed yet": 3922,
    "a repair that runs a timed slot first, with no engine": 3923,
    "problems that come only after days of sign-offs": 3457,
    "a slot of the morning during a long pause": 4114,
    "a night that gets one sign-off further each day": 4820,
    "a repair whose command takes timed runs beside an engine": 2103,
    "a repair whose command ends while its timed runs wait for people": 2915,
    "a repair that would wait for one that is left out": 7343,
    "an offer for a repair that a later night would take over": 9671,
    "a catch-up at a lock, whose work a called run does": 4981,
}
MONDAY = date(2027, 1, 4)


@pytest.mark.parametrize("first", range(FIRST, FIRST + COUNT, AT_ONCE))
def test_what_is_said_is_what_happens(desk, first):
    differences = [
        each for number in range(first, min(first + AT_ONCE, FIRST + COUNT)) if (each := try_calendar(desk, number))
    ]
    if differences:
        pytest.fail("\n\n".join(differences), pytrace=False)


@pytest.mark.parametrize("number", RARE.values(), ids=RARE)
def test_rare_calendars_agree(desk, number):
    assert try_calendar(desk, number) is None


def try_calendar(desk, number):
    """What differed, with the calendar and its log."""
    chance = random.Random(number)
    calendar = random_calendar(chance)
    answers = patch.object(AnswerTimes, "seconds", lambda _, code, step: calendar.answer_minutes[code] * 60)
    files = patch.object(FileTimes, "of_wait", lambda _, run, step: calendar.file_time(run, order.NEVER))
    with transaction.atomic(), answers, files:
        desk.go_to("2027-01-04 12:00")
        firm = Firm(desk, calendar)
        firm.remember_night_runs(MONDAY - DAY)
        desk.wait(days=chance.choice([0, 0, 1, 2]))
        firm.start_engine()
        try:
            firm.hand = Hand(firm, random.Random(-number)) if number % 3 == 1 else None
            (a_repair if number % 4 == 3 else a_night)(firm, chance)
        except AssertionError as error:
            line = traceback.extract_tb(error.__traceback__)[-1].line
            return "\n".join([f"Calendar {number} differs: {line}", str(error), str(calendar), *firm.story()])
        finally:
            transaction.set_rollback(True)
            switches.forget()
    return None


def a_night(firm, chance):
    """Asked in the afternoon, or while the night is under way, and perhaps after something has failed."""
    today = firm.desk.today()
    firm.failing = set(chance.sample(sorted(firm.calendar.step_minutes), chance.choice([0, 0, 1])))
    if firm.hand:
        firm.hand.act()
    firm.live_until(at(f"{today} 12:00") + timedelta(minutes=chance.choice([0, 150, 540, 540, 631, 740])))
    firm.failing = set()
    firm.notes.append(f"Asked at {clock.now()}, after: {disturb(firm, chance)}")
    previews = firm.hand.act() if firm.hand else []
    views = [Views.pending, Views.preflight, Views.plan, Views.why, Views.dry_run, Views.flow]
    checks = [view(Views(firm, today, chance)) for view in views]
    firm.live_until(at(f"{today + DAY} 13:00"))
    while (
        Run.objects.open().filter(created__lt=at(f"{today + DAY} 13:00")).exists()
        or Pause.objects.filter(until__gt=clock.now()).exists()
    ) and (firm.desk.today() < today + 4 * DAY):
        firm.live_until(clock.now() + timedelta(hours=4))
    for check in checks + previews:
        check()


def disturb(firm, chance):
    """Sometimes someone has just started an entry, edited one, killed the night run or switched integrations off."""
    entry, what = chance.choice(firm.calendar.file["entries"]), chance.randrange(12)
    if what < 2:
        with suppress(Refused):
            firm.desk.start(entry["code"], day=firm.desk.today())
    elif what < 4:
        firm.desk.apply(
            entry | chance.choice([{"enabled": False}, {"lock": "ledger"}, {"sequence": 15}, {"needs": []}])
        )
    elif what < 6:
        firm.kill_night_runs()
    elif what == 6:
        switches.set_integrations(False, OPERATOR)
    return what, entry["code"]


class Views:
    """Each method asks one view now, and returns the check to make once the night is over."""

    def __init__(self, firm, today, chance):
        self.firm, self.today, self.chance, self.now = firm, today, chance, clock.now()
        self.ended = set(Run.objects.exclude(ended=None).values_list("pk", flat=True))

    def real(self, code, company, day, due):
        """A slot's run, or the missed one that counts for it."""
        runs = Run.objects.filter(entry_code=code, company=company).exclude(slot="")
        if due is None:
            return runs.filter(date=day, due=None).first()
        run = runs.filter(due__lte=due).order_by("due").last()
        return run if run and (run.due == due or (run.slots > 1 and run.created > due)) else None

    def pending(self):
        pending = Pending(self.today + DAY)
        items = [item for item in pending.items if item.due or item.date <= self.today]
        items = pending.foreseen([item for item in items if not item.due or item.due < at(f"{self.today + DAY} 12:00")])

        def check():
            for item in items:
                run = (
                    Run.objects.get(pk=item.run.pk)
                    if item.run
                    else self.real(item.entry, item.company, item.date, item.due)
                )
                if item.forecast is None:
                    # With no engine, a paused night may leave a slot without a run until the test's days are over.
                    ended = (run and run.ended) or order.NEVER
                    assert ended > max(item.due or self.now, self.now) + PATIENCE, item
                elif item.forecast.state == State.WAITING:
                    assert run is None or not run.ended, item
                elif run and not run.ended and item.forecast.end > clock.now():
                    # The test's days are over first, so only its start can be compared.
                    start = item.forecast.start if item.forecast.start and item.forecast.start <= clock.now() else None
                    assert start == run.started or abs(start - run.started) < timedelta(seconds=1), item
                elif run or item.forecast.end < clock.now():
                    assert_agree(item.forecast, run)

        return check

    def preflight(self):
        result = preflight.check()
        said = {
            (place.entry, place.company)
            for finding in result.findings + result.doubts
            for place in finding.places
            if is_about_runs(finding.failure)
        }
        is_overrun = any("window closes" in finding.failure.cause for finding in result.findings + result.doubts)
        start, end = span_of(result.day, Timing())

        def check():
            if clock.now() < end:
                return
            runs = [
                run
                for run in Run.objects.exclude(pk__in=self.ended)
                if run.is_problem and run.cause_code != Code.NOT_MADE_UP
            ]
            own = [run for run in runs if not run.catch_up_id]
            own = [run for run in own if (run.night.date == result.day if run.night else start <= run.due <= end)]
            assert {(run.entry_code, run.company) for run in own} <= said
            # Where the test's days are over first, what was said of a run or its calls may still come true.
            unended = [run for run in Run.objects.open() if not run.is_on_hold and run.created < end]
            to_come = {code for run in unended for code in (run.entry_code, *entries_called(run.main_steps))}
            wrong = said - {(run.entry_code, run.company) for run in runs}
            assert is_overrun or {code for code, _ in wrong} <= to_come, result

        return check

    def plan(self):
        plan, drawn = Plan(self.today, self.today, PlanScope()), []
        for part in (part for bar in plan.coming for part in bar.parts()):
            for work in part.run_group.works:
                if work.slot and part.start < at(f"{self.today + DAY} 12:00").timestamp():
                    drawn.append((work, part.start, part.end))

        def check():
            for work, start, end in drawn:
                runs = Run.objects.filter(entry_code=work.entry, slot=work.slot, company__in=work.companies)
                runs = runs.exclude(pk__in=self.ended)
                assert len(runs) == len(work.companies)
                assert {run.state for run in runs if run.ended or end < clock.now().timestamp()} <= {
                    work.ends_as or State.SUCCEEDED
                }, (work, start, end)
                for run in runs.exclude(started=None):
                    # What ends after the plan's days is not played to its end.
                    ended = min(run.ended.timestamp() if run.ended else math.inf, plan.days.end)
                    assert start - 1 < min(run.started.timestamp(), ended) <= ended < end + 1, (run.pk, start, end)
            ran = (
                Run.objects.exclude(pk__in=self.ended)
                .exclude(slot="")
                .filter(started__lt=at(f"{self.today + DAY} 11:00"))
            )
            lanes = {(work.entry, work.slot, company) for work, _, _ in drawn for company in work.companies}
            assert set(ran.values_list("entry_code", "slot", "company")) <= lanes

        return check

    def why(self):
        entries = [
            each
            for each in self.firm.calendar.file["entries"]
            if len(each["schedules"]) == 1 and "every" not in each["schedules"][0]
        ]
        code = self.chance.choice(entries)["code"] if entries else "e0"
        stored = Run.objects.filter(entry_code=code, date=self.today)
        known = set(stored.exclude(state=State.WAITING).values_list("pk", flat=True))
        called = set(stored.filter(state=State.WAITING, slot="").values_list("pk", flat=True))
        found = answer(code, self.today)

        def check():
            runs = [run for run in stored.exclude(pk__in=known) if run.slot or run.pk in called]
            # A backlog that outlasts the forecast has no prediction, though a start by hand before it may have one.
            runs.sort(key=lambda run: run.ended or order.NEVER)
            while len(runs) > len(found.predictions) and (runs[-1].ended or order.NEVER) >= self.now + PATIENCE:
                runs.pop()
            # Timed slots that are missed together have one run, under the first one's date.
            if any(end.state == State.MISSED for end in found.predictions) and not any(run.slot for run in runs):
                assert (
                    Run.objects.filter(entry_code=code, slots__gt=1, state=State.MISSED)
                    or clock.now() < found.predictions[-1].end
                )
            elif entries and all((end.end or clock.now()) < clock.now() for end in found.predictions):
                assert Counter(outcome(run) for run in runs) == Counter(map(foreseen, found.predictions))
                assert found.verdict != "It will not run." or not any(run.started for run in runs)
                assert found.verdict != "It is still to run." or all(run.started for run in runs)

        return check

    def dry_run(self):
        """It takes the night to start now unless there is a window, so only then is it asked beforehand."""
        cron = self.firm.calendar.cron
        if not (self.firm.window and cron) or Night.objects.filter(date=self.today).exists():
            return lambda: None
        category = self.chance.choice(sorted(cron))
        taken = dry_run(category, None).taken

        def check():
            night = Night.objects.get(date=self.today, category=category)
            real = Run.objects.filter(pk__in=self.firm.gathered[night.pk]).exclude(slot="")
            listed = [(run, ends) for run, ends in taken if run.slot]
            assert {(run.lane, run.slot) for run, _ in listed} == {(run.lane, run.slot) for run in real}
            for run, ends in listed:
                happened = self.real(run.entry_code, run.company, run.date, run.due)
                if ends and ends.end and (happened.ended or ends.end < clock.now()):
                    assert_agree(ends, happened)
                else:
                    assert not happened.ended or happened.ended > run.created + PATIENCE, run

        return check

    def flow(self):
        """Of one entry, with all that it needs."""
        code = self.chance.choice(sorted(self.firm.calendar.step_minutes))
        nodes = flow.of_entry(OPERATOR, code, self.today).nodes
        said = [(node.key, node.forecast) for node in nodes if node.forecast and node.played.is_scheduled]

        def check():
            for key, prediction in said:
                if prediction.end and prediction.end < clock.now():
                    assert_agree(prediction, self.real(key.entry, key.company, key.date, key.due))

        return check


def a_repair(firm, chance):
    today, codes = firm.desk.today(), sorted(firm.calendar.step_minutes)
    firm.failing = set(chance.sample(codes, chance.choice([1, 2])))
    firm.live_until(at(f"{today + DAY} 11:00"))
    firm.failing = set()
    if chance.random() < 0.5:
        firm.desk.apply(*(entry | {"enabled": True} for entry in firm.calendar.file["entries"]))
    if firm.hand:
        firm.hand.intervene()
    day = Night.objects.latest("date").date - DAY * (chance.random() < 0.2)
    confirmed = [item.run.pk for item in repair.plan(day).to_confirm if chance.random() < 0.8]
    preview = repair.plan(day, confirmed=confirmed, workers=firm.calendar.workers)
    firm.notes.append(f"Repaired {day} at {clock.now()}")
    before = set(Run.objects.values_list("pk", flat=True))
    made = repair.carry_out(day, OPERATOR, confirmed=confirmed, workers=firm.calendar.workers)
    assert [run.lane for run in preview.new_runs] == [
        run.lane for run in Run.objects.exclude(pk__in=before).order_by("id")
    ]
    unheld = sorted((night for night in made.nights if not night.holder_id), key=lambda night: night.pk)
    of_no_night = tuple(run.pk for run in made.runs if not (run.night_id or run.ended))
    if unheld or of_no_night:
        firm.hold(unheld, of_no_night)
    while (
        Run.objects.open().filter(pk__in=[run.pk for run in made.runs]).exists() and firm.desk.today() < today + 4 * DAY
    ):
        firm.live_until(clock.now() + timedelta(hours=2))
    for item in preview.reruns:
        run = item.run.repairs.get()
        is_after_the_test = not run.ended and (item.forecast.ended or order.NEVER) > clock.now()
        assert is_after_the_test or outcome(run) == outcome(item.forecast), run


def is_about_runs(failure):
    """What nothing serves never gets a run to compare with."""
    return failure.found.code not in (Code.NO_ENGINE, Code.NO_NIGHT_RUN) if failure.found else "window" in failure.cause


def outcome(run):
    return run.state, run.cause_code


def foreseen(prediction):
    return prediction.state, prediction.cause.code if prediction.cause else ""


def assert_agree(prediction, run):
    assert run, prediction
    assert foreseen(prediction) == outcome(run), (run, run.slot, run.message, prediction)
    assert (prediction.start is None) == (run.started is None)
    if run.started:
        assert abs(prediction.start - run.started) + abs(prediction.end - run.ended) < timedelta(seconds=1), (
            run,
            run.slot,
            run.started,
            run.ended,
            prediction,
        )
