from execution.engine import night as holding
from execution.models import Pause, State
from execution.status import repair
from execution.status.deadlines.check import DeadlineCheck
from execution.status.deadlines.deadline import DeadlineState
from tests.desk import OPERATOR, entry, manual
from tests.execution.status.deadlines.firm import NIGHTLY, SITE, SLOW, at_work, begin_night, late, usually
from tests.programs import user_with

AT_ONE = {"daily": {"at": "13:00"}}


def test_a_slow_run_threatens_what_needs_it_and_the_deadline_then_passes(desk):
    engine = begin_night(desk)
    at_work(desk, engine, "2027-01-05 04:19")
    assert late() == []
    at_work(desk, engine, "2027-01-05 05:00")
    assert late() == [SLOW]
    at_work(desk, engine, "2027-01-05 06:10")
    assert late()[0].startswith("Invoices was not done by 06:00 and will end about 07:50, because Post-calculation has")
    desk.finish("post")
    desk.work(engine)
    assert late() == ["Invoices ended at 06:10, after its deadline, 06:00."]
    desk.go_to("2027-01-06 06:01")
    assert not any("ended at" in text for text in late())


def test_a_night_that_is_too_long_names_its_longest_run_before_it_begins(desk):
    desk.apply(
        entry("quick", NIGHTLY, sequence=1),
        entry("long", NIGHTLY, sequence=2),
        entry("a", NIGHTLY, deadline="06:00"),
        site=SITE | {"engine_starts_night": True},
    )
    usually(quick=1, long=480, a=9)
    desk.engine()
    assert late() == [
        "a will end about 06:10 on Tue 5 Jan, after 06:00 on Tue 5 Jan, "
        "because long begins about 22:01 and takes about 8h."
    ]


def test_a_failure_threatens_until_a_start_does_the_work_in_time(desk):
    engine = begin_night(desk, outcome=State.FAILED)
    at_work(desk, engine, "2027-01-04 23:00")
    assert late() == [
        "Invoices will not be done by 06:00, because Post-calculation has failed. Its own run has ended as blocked."
    ]
    desk.outcomes.clear()
    standing = desk.engine()
    for code in ("post", "invoices"):
        desk.start(code, day=desk.today())
        desk.work(standing)
    desk.go_to("2027-01-05 07:00")
    assert late() == []


def test_a_repair_meets_the_deadline_of_its_slot(desk):
    engine = begin_night(desk, outcome=State.FAILED)
    at_work(desk, engine, "2027-01-05 01:00")
    blocked = desk.run("invoices")
    assert holding.tend(blocked.night)
    desk.stop(engine)
    desk.outcomes.clear()
    desk.hold(repair.carry_out(blocked.date, OPERATOR).nights, desk.engine())
    assert desk.run("invoices").repair_of == blocked
    assert DeadlineCheck.by_the_log().of_run(blocked).standing == DeadlineState.MET
    assert late() == []


def test_a_night_run_that_does_not_come_is_named(desk):
    desk.apply(entry("a", NIGHTLY, deadline="06:00"))
    desk.go_to("2027-01-05 01:00")
    desk.night()
    desk.go_to("2027-01-06 01:30")
    assert late() == []
    desk.go_to("2027-01-06 02:30")
    (text,) = late()
    assert text.endswith("because the night run has not begun. It was expected at 01:00.")
    desk.go_to("2027-01-06 06:30")
    assert late()[0].startswith("a was not done by 06:00")


def test_a_pause_threatens_only_slots_that_are_near(desk):
    desk.apply(entry("a", {"daily": {"at": "15:00"}}, deadline="1h"))
    engine = desk.engine()
    Pause.objects.create(by="operator1")
    assert late() == []
    at_work(desk, engine, "2027-01-04 14:30")
    assert late() == ["a will not be done by 16:00. All work is paused, by operator1."]


def test_a_person_is_named_as_what_holds_it_up(desk):
    desk.apply(
        entry("check", AT_ONE, steps=[manual("operator")]), entry("a", AT_ONE, needs=["check"], deadline="15:00")
    )
    usually(a=30)
    desk.takes_steps, engine = True, desk.engine()
    nobody = "a will not be done by 15:00, because check needs a sign-off that nobody can approve."
    assert late()[0].startswith(nobody)
    at_work(desk, engine, "2027-01-04 13:00")
    assert late()[0].startswith(nobody)
    user_with("anna", "operator")
    assert late() == []
    at_work(desk, engine, "2027-01-04 14:45")
    (text,) = late()
    assert "after 15:00, because check is waiting. It waits for a user with the role operator" in text


def test_neither_a_guessed_length_nor_a_slot_far_ahead_threatens(desk):
    desk.apply(entry("new", AT_ONE, deadline="10s"), entry("far", {"daily": {"at": "11:00"}}, deadline="1h"))
    usually(far=120)
    engine = desk.engine()
    assert late() == []
    at_work(desk, engine, "2027-01-04 13:00")
    at_work(desk, engine, "2027-01-04 23:30")
    assert [text.split()[0] for text in late()] == ["far"]


def test_a_deadline_that_is_added_after_it_has_passed_is_not_missed(desk):
    desk.apply(entry("a", AT_ONE), entry("b", AT_ONE, deadline="1h"))
    desk.outcomes, engine = dict.fromkeys("ab", State.RUNNING), desk.engine()
    at_work(desk, engine, "2027-01-04 13:00")
    at_work(desk, engine, "2027-01-04 15:00")
    desk.apply(entry("a", AT_ONE, deadline="1h"), entry("b", AT_ONE, deadline="1h", name="Renamed"))
    assert late() == ["b was not done by 14:00, because it has been running for 2h."]


def test_a_run_that_outlasts_the_forecast_threatens_its_deadline(desk):
    desk.apply(entry("long", AT_ONE, deadline="18:00", timeout="200h"), site=SITE)
    usually(long=5 * 24 * 60)
    desk.engine()
    assert late()[0].startswith("long will not be done by 18:00")
