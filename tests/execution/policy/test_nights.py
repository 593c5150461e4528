"""The home page, a night run's exit status and the repair agree on what is wrong with a night."""

import random
from contextlib import suppress
from datetime import date

import pytest

from calendars.documents.faults import Refused
from execution.models import Run, State
from execution.policy.nights import is_timed_in_window, last_night, went_badly
from execution.status import health, repair
from execution.status.morning.report import MorningReport
from tests.desk import OPERATOR, entry
from tests.execution.runs.test_repair import work_off

NIGHTLY, MONDAY = {"daily": {}}, date(2027, 1, 4)
ENDS = [State.SUCCEEDED] * 4 + [State.FAILED, State.FAILED, State.HANDLED, State.LOST, State.STOPPED]


def assert_agreement(night):
    report = MorningReport.of(OPERATOR, night.date)
    own = {run.pk for each in report.problems if not each.is_over for run in (*each.runs, *each.blocked)}
    others = [run for each in report.others if not each.is_over for run in each.runs]
    timed = {run.pk for run in others if is_timed_in_window(run, report.night.timing) and run.date == date(2027, 1, 5)}
    assert own | timed == {item.run.pk for item in repair.plan(night.date).items if not item.settled}
    assert went_badly(night) == bool(own)
    assert health.last_night()["result"] == ("problems" if own else "succeeded")
    assert MorningReport.of(OPERATOR).night.day == last_night() == night.date


def test_a_failure_that_start_now_made_good_is_no_open_problem(desk):
    desk.apply(entry("a", NIGHTLY))
    desk.outcomes = {"a": State.FAILED}
    night, _ = desk.night()
    assert (MorningReport.of(OPERATOR).verdict, went_badly(night)) == ("1 problem.", True)
    desk.outcomes = {}
    desk.start("a")
    desk.work(desk.engine())
    assert (MorningReport.of(OPERATOR).verdict, went_badly(night)) == ("1 problem has been made good.", False)
    assert repair.plan(MONDAY).is_whole


@pytest.mark.parametrize("seed", range(25))
def test_they_agree_whatever_fails_and_whatever_is_done_about_it(desk, seed):
    chance, codes = random.Random(seed), list("abcde")
    entries = {}
    for number, code in enumerate(codes):
        more = {
            "needs": chance.sample(codes[:number], min(number, 1)),
            "companies": "all",
            "once_per": "month",
            "safe_to_repeat": True,
        }
        more = {key: value for key, value in more.items() if value and chance.random() < 0.35}
        entries[code] = entry(code, NIGHTLY, sequence=number, leading=number == 0 and seed % 4 == 0, **more)
    timed = entry("timed", {"daily": {"at": "03:00"}})
    desk.apply(*entries.values(), timed, companies=[{"code": "X"}, {"code": "Y"}], site={"night_window": "22:00-05:00"})

    def throw_dice():
        labels = [f"{code}{company}" for code in [*codes, "timed"] for company in ("", " X", " Y")]
        desk.outcomes = {label: chance.choice(ENDS) for label in labels}

    throw_dice()
    desk.go_to("2027-01-04 22:00")
    night, _ = desk.night()
    desk.go_to("2027-01-05 03:00")
    desk.work(engine := desk.engine())
    desk.go_to("2027-01-05 07:00")
    assert_agreement(night)
    for _ in range(6):
        throw_dice()
        desk.wait(minutes=1)
        code, action = chance.choice(codes), chance.choice(["start", "start", "start", "repair", "disable"])
        if action == "repair":
            lost = Run.objects.filter(state=State.LOST).values_list("pk", flat=True)
            work_off(desk, repair.carry_out(MONDAY, OPERATOR, confirmed=[pk for pk in lost if chance.random() < 0.5]))
        elif action == "disable" and "once_per" not in entries[code]:
            desk.apply(entries[code] | {"enabled": False})
        else:
            with suppress(Refused):
                code, day = chance.choice([(code, MONDAY), (code, MONDAY), (code, None), ("timed", None)])
                desk.start(code, day=day, override=chance.choice(["", "Once more"]))
        desk.work(engine)
        desk.wait(minutes=1)
        night.refresh_from_db()
        assert_agreement(night)


def test_with_no_window_a_date_without_night_slots_is_no_night(desk):
    desk.apply(entry("a", {"weekly": {"weekdays": ["mon", "fri"]}}))
    desk.night()
    for day, expected in [(5, 4), (8, 4), (9, 8), (10, 9)]:
        desk.go_to(f"2027-01-{day:02} 07:00")
        assert MorningReport.of(OPERATOR).night.day == last_night() == date(2027, 1, expected)
