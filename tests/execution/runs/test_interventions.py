from datetime import date

import pytest
from django.contrib.auth.models import Group as Role
from django.core.management import CommandError, call_command

from calendars.documents.faults import NotAllowed, Refused
from calendars.models import Entry, Grant
from calendars.rights import Actor
from execution.engine import night as holding
from execution.models import Night, Run, SignOff, State
from execution.models.access import AuditRecord
from execution.models.interventions import Intervention
from execution.models.messages import AlertState
from execution.policy import guards
from execution.policy.catching_up import Range
from execution.policy.facts import Facts
from execution.policy.intervening import Target
from execution.policy.nights import went_badly
from execution.runs import catch_ups, interventions, sign_offs
from execution.status import repair
from execution.status.catch_ups import preview as catch_up_preview
from execution.status.deadlines.late import late_slots
from execution.status.interventions import consequences
from execution.status.morning.report import MorningReport
from execution.status.pending import Pending
from execution.status.problems import open_problems
from execution.status.standing_interventions import standing
from execution.status.why.waiting import Waits
from tests.desk import OPERATOR, at, entry, manual
from tests.installation import command
from tests.programs import user_with

NIGHTLY, MONDAY, TUESDAY = {"daily": {}}, date(2027, 1, 4), date(2027, 1, 5)
COMPANIES = [{"code": "DE01"}, {"code": "AT01"}]


def hand(kind, code, day=MONDAY, *companies, actor=OPERATOR, reason="The supplier asked", **more):
    return interventions.carry_out(kind, [Target(code, day, companies)], actor, reason, **more)[0]


def preview(kind, code, day=MONDAY, **more):
    return consequences(interventions.plan(kind, [Target(code, day)], OPERATOR, **more))


def ends():
    return {run.label: (run.state, run.cause_code) for run in Run.objects.order_by("id")}


@pytest.fixture
def chain(desk):
    desk.had_night_runs("")
    desk.apply(
        entry("post", NIGHTLY, sequence=10, name="Posting"),
        entry("dun", NIGHTLY, sequence=20, needs=["post"], name="Dunning"),
        entry("stats", NIGHTLY, sequence=30, needs=["dun"], name="Statistics"),
        entry("backup", NIGHTLY, sequence=40, name="Backup"),
    )
    return desk


def test_a_skip_takes_what_needs_it_along_and_is_no_problem(chain):
    assert preview("skip", "post") == [
        "Posting will be skipped for Mon 4 Jan 2027.",
        "This also skips Dunning, Statistics.",
    ]
    hand("skip", "post")
    pending = Pending()
    said = {item.entry: item.forecast.state for item in pending.foreseen(pending.items)}
    night, _ = chain.night()
    assert ends() == {
        "post": ("skipped", "skipped-by-hand"),
        "dun": ("skipped", "need-skipped"),
        "stats": ("skipped", "need-skipped"),
        "backup": ("succeeded", ""),
    }
    assert said == {label: state for label, (state, _) in ends().items()}
    assert chain.run("post").message == "Skipped by operator1 (via the command line): The supplier asked."
    assert not went_badly(night)
    chain.wait(days=1)
    chain.night()
    assert chain.started == ["backup", "post", "dun", "stats", "backup"]


def test_the_audit_trail_has_the_reason_and_the_entry_is_not_edited(chain):
    revision = Entry.objects.get(code="post").revision_id
    hand("hold", "post", until="23:30")
    hand("release", "post", reason="")
    records = AuditRecord.objects.filter(kind="Run").order_by("id")
    assert [str(each) for each in records] == ["Run post held", "Run post released"]
    assert ["Reason", "", "The supplier asked"] in records[0].changes
    assert Entry.objects.get(code="post").revision_id == revision


def test_done_beforehand_does_not_run_and_the_rest_goes_on(chain):
    hand("done", "post")
    chain.night()
    assert ends()["post"] == ("succeeded", "done-by-hand")
    assert chain.started == ["dun", "stats", "backup"]


def test_done_after_a_failure_keeps_it_in_the_log_and_the_repair_goes_on(chain):
    chain.outcomes["post"] = State.FAILED
    night, _ = chain.night()
    chain.wait(hours=1)
    assert "It has blocked Dunning, Statistics. A repair goes on with that." in preview("done", "post")
    hand("done", "post")
    assert chain.log("post") == [("01-04", "failed"), ("01-04", "succeeded")]
    chain.hold(repair.carry_out(MONDAY, OPERATOR).nights, chain.engine())
    assert chain.started == ["post", "backup", "dun", "stats"]
    assert not went_badly(night)
    with pytest.raises(Refused, match="too late"):
        hand("done", "post")


def test_skipping_a_failure_settles_what_it_blocked(chain):
    chain.outcomes["post"] = State.FAILED
    night, _ = chain.night()
    assert "This also skips Dunning, Statistics." in preview("skip", "post")
    interventions.carry_out("skip", [Target("post", MONDAY), Target("stats", MONDAY)], OPERATOR, "Not today")
    assert [ends()[code][1] for code in ("post", "dun", "stats")] == [
        "skipped-by-hand",
        "need-skipped",
        "skipped-by-hand",
    ]
    assert not went_badly(night)
    assert repair.plan(MONDAY).reruns == []


def test_done_for_a_failure_leaves_the_later_slots_of_that_date(desk):
    desk.apply(entry("sync", {"daily": {"at": "13:00"}}, {"daily": {"at": "15:00"}}))
    engine, desk.outcomes["sync"] = desk.engine(), State.FAILED
    desk.keep_working(engine, 1)
    hand("done", "sync")
    desk.keep_working(engine, 2)
    assert desk.started == ["sync", "sync"]


def test_a_hold_keeps_its_turn_past_every_limit_until_it_is_released(chain):
    chain.apply(site={"night_window": "22:00-05:00"})
    assert "This holds up Dunning, Statistics, Backup." in preview("hold", "post")
    hand("hold", "post")
    chain.go_to("2027-01-04 22:00")
    night, _ = chain.night()
    assert Night.objects.get(pk=night.pk).parked
    assert Waits().of(chain.run("post")).startswith("Held by operator1 (via the command line) until it is released")
    chain.go_to("2027-01-05 09:00")
    chain.work(engine := chain.engine())
    assert chain.started == []
    hand("release", "post")
    chain.hold([night], engine)
    assert chain.started == ["post", "dun", "stats", "backup"]
    assert standing() == []


def test_a_night_run_stays_for_a_hold_that_ends_by_itself(chain):
    hand("hold", "dun", until="2027-01-04 14:00")
    pending = Pending()
    chain.go_to("2027-01-04 13:00")
    night, engine = chain.night()
    assert chain.started == ["post"]
    assert Night.objects.get(pk=night.pk).holder == engine
    pending = Pending()
    assert pending.foreseen(pending.items)[0].forecast.start == at("2027-01-04 14:00")
    chain.keep_working(engine, 1)
    assert holding.tend(night)
    assert chain.started == ["post", "dun", "stats", "backup"]


def test_with_let_others_pass_only_what_needs_it_waits(chain):
    chain.apply(entry("post", NIGHTLY, sequence=10, let_others_pass=True))
    hand("hold", "post")
    night, _ = chain.night()
    assert chain.started == ["backup"]
    assert "post is held." in chain.run("dun").message
    hand("skip", "post")
    chain.hold([night], chain.engine())
    assert ends()["stats"] == ("skipped", "need-skipped")


def test_a_held_run_outlasts_its_latest_start_and_what_needs_it_its_wait_limit(desk):
    desk.apply(
        entry("fetch", {"daily": {"at": "13:00"}}, start_within="10min"),
        entry("load", {"daily": {"at": "13:00"}}, needs=["fetch"], wait_limit="20min"),
    )
    hand("hold", "fetch", until="3h")
    desk.keep_working(desk.engine(), 3)
    assert desk.started == ["fetch", "load"]


def test_one_company_is_skipped_and_one_is_released(desk):
    desk.apply(entry("post", NIGHTLY, companies="all"), companies=[*COMPANIES, {"code": "DK01"}])
    hand("skip", "post")
    hand("release", "post", MONDAY, "AT01")
    hand("done", "post", MONDAY, "DK01")
    assert [(each.asked.company, each.asked.kind) for each in standing()] == [("DE01", "skip"), ("DK01", "done")]
    desk.night()
    assert desk.started == ["post AT01"]
    with pytest.raises(Refused, match="has taken effect"):
        hand("release", "post", MONDAY, "DE01")


def test_a_period_and_an_own_latest_slot_pass_over_a_skip(desk):
    desk.apply(
        entry("post", NIGHTLY, sequence=1, needs=[{"entry": "post", "for": "latest"}]),
        entry("week", {"weekly": {"weekdays": ["wed"]}}, needs=[{"entry": "post", "for": "the day before"}]),
        entry("next", NIGHTLY, needs=[{"entry": "post", "for": "latest"}]),
    )
    hand("skip", "post", TUESDAY)
    for _ in range(3):
        desk.night()
        desk.wait(days=1)
    assert sorted(desk.dated) == ["next 4", "next 6", "post 4", "post 6", "week 6"]


def test_a_skipped_leading_entry_takes_its_night_along(desk):
    desk.apply(entry("open", NIGHTLY, leading=True), entry("post", NIGHTLY))
    hand("skip", "open")
    desk.night()
    assert ends()["post"] == ("skipped", "need-skipped")


def test_a_caller_passes_over_a_skipped_call(desk):
    desk.takes_steps = True
    desk.apply(entry("part"), entry("whole", NIGHTLY, steps=[{"action": "entry", "with": {"code": "part"}}]))
    hand("skip", "part")
    desk.night()
    assert ends() == {"whole": ("succeeded", ""), "part": ("skipped", "skipped-by-hand")}


def test_a_skipped_slot_that_no_night_run_took_is_not_missed(desk):
    desk.apply(entry("post", NIGHTLY))
    hand("skip", "post")
    desk.wait(days=1)
    desk.night()
    assert desk.log("post") == [("01-04", "skipped"), ("01-05", "succeeded")]


def test_a_start_after_a_skip_runs(chain):
    hand("skip", "backup")
    chain.night()
    chain.wait(minutes=1)
    chain.start("backup")
    chain.work(chain.engine())
    assert chain.run("backup").state == "succeeded"


def test_done_stands_in_for_a_slot_from_before_the_entry_was_added(desk):
    desk.apply(entry("post", NIGHTLY), entry("close", needs=[{"entry": "post", "for": "last month"}]))
    hand("done", "post", date(2026, 12, 31))
    desk.start("close")
    desk.work(desk.engine())
    assert desk.started == ["close"]


def test_once_it_has_begun_it_is_too_late(desk, capsys):
    desk.apply(entry("post", NIGHTLY, companies="all", lock="books"), companies=COMPANIES)
    desk.outcomes = dict.fromkeys(["post AT01", "post DE01"], State.RUNNING)
    desk.night()
    begun = Run.objects.running().get()
    for kind in ("skip", "hold", "done"):
        with pytest.raises(Refused, match=f"too late: run {begun.pk} has begun"):
            hand(kind, "post", MONDAY, begun.company)
    with pytest.raises(SystemExit, match="1"):
        call_command("skip", "post", "--date=2027-01-04", "--reason=Stock count")
    assert f"Nothing changes for {begun.company}. That came too late" in capsys.readouterr().out
    assert sorted(Run.objects.values_list("state", flat=True)) == ["running", "skipped"]


def test_the_preview_says_what_becomes_of_a_deadline(chain):
    chain.apply(entry("backup", NIGHTLY, sequence=40, name="Backup", deadline="06:00"))
    assert "The deadline of Backup, 06:00 on Tue 5 Jan 2027, will be missed." in preview("hold", "post")
    hand("hold", "post")
    assert "The deadline of Backup, 06:00 on Tue 5 Jan 2027, will be met." in preview("skip", "post")
    hand("skip", "backup")
    chain.go_to("2027-01-04 22:00")
    chain.night()
    chain.go_to("2027-01-05 07:00")
    assert late_slots() == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("skip post --date=2027-01-04", "reason: This is needed"),
        ("skip post gone --date=2027-01-04 --reason=x", "entry: There is no entry 'gone'"),
        ("skip post --date=2027-01-04 --reason=x --company=XX", "company: Posting is not run for 'XX'"),
        ("hold post --date=2027-01-04 --reason=x --until=soon", "until: .*2h"),
        ("hold post --date=2027-01-04 --reason=x --until=2027-01-03T10:00", "until: .* has passed"),
        (f"done post --date=2027-01-04 --reason={'x' * 501}", "reason: .*limit is 500"),
        ("skip post --date=2020-01-04 --reason=x", "no run for that date, and none is to come"),
        ("done post --date=2027-01-04 --reason=x --run=99", "run: Run 99 is not one of"),
        ("release post --date=2027-01-04", "is not skipped, held or marked as done"),
        ("skip post weekly --date=2027-01-05 --reason=x", "It has no slot then"),
    ],
)
def test_bad_input_names_the_field_and_changes_nothing(chain, arguments, message):
    chain.apply(entry("weekly", {"weekly": {"weekdays": ["fri"]}}))
    with pytest.raises(CommandError, match=message):
        call_command(*arguments.split())
    assert not Intervention.objects.exists()
    assert not Run.objects.exists()


def test_each_is_a_right_that_can_be_given_for_one_entry(chain):
    clerk = Actor.of(user_with("clerk", "depot"))
    Grant.objects.create(role=Role.objects.get(name="depot"), entry=Entry.objects.get(code="post"), hold_run=True)
    hand("hold", "post", actor=clerk)
    hand("release", "post", actor=clerk)
    hand("skip", "post")
    for kind, code in [("hold", "dun"), ("done", "post"), ("release", "post"), ("hold", "post"), ("release", "gone")]:
        with pytest.raises(NotAllowed):
            hand(kind, code, actor=clerk)


@pytest.mark.parametrize("rule", [NIGHTLY, {"daily": {"at": "12:30"}}])
@pytest.mark.parametrize("waits_for", ["hold", "sign-off"])
def test_later_dates_queue_behind_a_run_that_waits_by_itself(desk, rule, waits_for):
    clerk, engine, desk.takes_steps = Actor.of(user_with("clerk", "accounts")), desk.engine(), True
    steps = [manual()] if waits_for == "sign-off" else [command("true")]
    desk.apply(entry("review", rule, steps=steps, let_others_pass=True))
    if waits_for == "hold":
        hand("hold", "review")
    for _ in range(3):
        desk.go_to(f"{desk.today()} 12:30")
        desk.work(engine)
        desk.night()
        desk.wait(days=1, minutes=-30)
    if waits_for == "hold":
        hand("release", "review")
    for _ in range(7):
        for each in SignOff.objects.open():
            sign_offs.answer(each, clerk, approved=True)
        desk.hold(Night.objects.filter(ended=None), engine)
    assert [state for _, state in desk.log("review")] == ["succeeded"] * 3


@pytest.mark.parametrize(("kind", "state"), [("done", "succeeded"), ("skip", "skipped")])
def test_what_waits_for_a_slot_that_is_still_to_come_follows_at_once(desk, kind, state):
    desk.apply(entry("post", NIGHTLY), entry("dun", {"daily": {"at": "13:00"}}, needs=["post"]))
    desk.keep_working(engine := desk.engine(), 1)
    hand(kind, "post")
    desk.work(engine)
    assert desk.log("dun") == [("01-04 13:00", state)]


def test_the_preview_of_a_skip_names_what_needs_it_and_is_held(chain):
    hand("hold", "dun")
    assert "Once it is released, Dunning is skipped too." in preview("skip", "post")


def open_titles():
    return [each.title for each in open_problems(OPERATOR)]


def test_each_customers_failure_stays_open_until_it_is_settled_itself(desk):
    desk.apply(entry("stmt", parameters=[{"name": "customer", "type": "integer"}]))
    engine = desk.engine()
    for customer, state in ((5, State.FAILED), (6, State.FAILED), (7, State.SUCCEEDED)):
        desk.outcomes["stmt"] = state
        desk.start("stmt", values={"customer": customer})
        desk.work(engine)
    desk.wait(days=3)
    assert open_titles() == ["stmt failed for “Customer: 6”, “Customer: 5” (2 runs)"]
    assert "That takes in what was started with “Customer: 5”, “Customer: 6”." in preview("done", "stmt")
    call_command("done", "stmt", "--date=2027-01-04", "--reason=Sent by post", f"--run={Run.objects.earliest('id').pk}")
    assert open_titles() == ["stmt failed for “Customer: 6”"]
    assert ["Values", "", "Customer: 5"] in AuditRecord.objects.get(kind="Run").changes


@pytest.mark.parametrize("rule", [NIGHTLY, {"daily": {"at": "03:00"}}])
def test_a_date_that_fails_in_a_catch_up_stays_one_open_problem(desk, rule):
    desk.apply(entry("post", rule))
    catch_ups.start(Range("post", date(2026, 12, 20), date(2026, 12, 22)), OPERATOR)
    engine, desk.outcomes["post"] = desk.engine(), State.RUNNING
    for state in (State.FAILED, State.SUCCEEDED, State.SUCCEEDED):
        desk.work(engine)
        desk.finish("post", state)
    assert MorningReport.of(OPERATOR).made_good == 0
    assert AlertState.objects.exists()
    desk.outcomes.clear()
    desk.keep_working(engine, 50)
    assert [each.first.date.day for each in open_problems(OPERATOR)] == [20]


def test_a_time_of_day_ends_a_hold_after_the_slot_of_its_date(chain):
    friday = date(2027, 1, 8)
    chain.apply(entry("fax", {"daily": {"at": "08:00"}}))
    assert hand("hold", "post", friday, until="02:00").asked.until == at("2027-01-09 02:00")
    assert hand("hold", "fax", friday, until="10:00").asked.until == at("2027-01-08 10:00")
    with pytest.raises(Refused, match=r"until: .* nothing would be held"):
        hand("hold", "post", friday, until="2h")


def test_the_slots_that_pass_behind_a_hold_are_no_problem(desk):
    desk.apply(entry("poll", {"every": "1h"}))
    hand("hold", "poll")
    desk.keep_working(desk.engine(), 5)
    assert desk.run("poll").cause_code == "behind-hold"
    assert (MorningReport.of(OPERATOR).others, AlertState.objects.count()) == ([], 0)


def test_the_preview_of_a_release_says_that_it_will_be_blocked(chain):
    hand("hold", "dun")
    chain.outcomes["post"] = State.FAILED
    chain.night()
    assert "Dunning, Statistics will then be blocked." in preview("release", "dun")


def test_a_catch_up_names_what_it_runs_in_spite_of_a_skip(chain):
    hand("skip", "dun")
    chain.night()
    chain.wait(days=1)
    said = " ".join(catch_up_preview(catch_ups.plan(Range("post", MONDAY, MONDAY, "", True), OPERATOR)))
    assert "It runs Dunning for Mon 4 Jan 2027 although that was skipped. Skipped by operator1" in said


def test_a_hold_holds_for_a_worker_that_read_the_queue_just_before_it(desk):
    desk.apply(entry("post"))
    desk.start("post")
    hand("hold", "post")
    run = desk.run("post")
    run.has_intervention = False
    assert guards.decide(run, Facts()).is_hold


def test_an_earlier_slot_that_ends_late_does_not_make_a_later_one_good(desk):
    own = {"needs": [{"entry": "post", "for": "latest"}], "on_missed": "all", "on_overlap": "queue"}
    desk.apply(entry("post", {"every": "1h"}, **own))
    desk.wait(hours=4, minutes=1)
    engine, desk.outcomes = desk.engine(), {"post": State.RUNNING}
    for state in (State.SUCCEEDED, State.FAILED):
        desk.work(engine)
        desk.wait(minutes=1)
        desk.finish("post", state)
    desk.work(engine)
    assert [state for _, state in desk.log("post")] == ["succeeded", "failed", "blocked", "blocked"]
