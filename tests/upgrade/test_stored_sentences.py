"""Each sentence that runs stored before they had causes, and the cause that the migration gives for it."""

from datetime import date
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.urls import reverse
from django.utils.html import escape

from execution import clock
from execution.models import Run, StepLog
from execution.models.causes import Code
from execution.models.lists import SavedList
from execution.policy import sentences
from tests.desk import entry

migration = import_module("execution.migrations.0007_causes_of_stored_runs")
DAY = "2027-01-04"
IN_DOUBT = "may or may not have taken effect, and is not safe to repeat"
REASON = "start it with a reason (--override, on the command line)"
RESTORED = "This database was restored or copied. Its original may have run this since, and the log cannot tell."
LOAD = {"entry": "load", "name": "Load the file"}
FAILED_LOAD = {"entry": "load", "name": "load · DE01", "run": 9001}
SUCCESS = {"entry": "post", "name": "post", "run": 9002}
STORED = {
    "waiting": [
        ("Retry 1 of 3 follows after 1h30m. Post: Busy: yes", "waits-for-retry", {"delay": 5400, "error": "Busy: yes"}),
        (f"It needs load to succeed for {DAY}, and waits for that.", "waits-for-need", {"other": LOAD, "date": DAY}),
        ("It waits for the leading entry load DE01.", "waits-for-leading", {"leading": FAILED_LOAD}),
        (
            f"It waits for the leading entry load, which no night run of category A has taken for {DAY}.",
            "waits-for-leading",
            {"leading": LOAD, "untaken": DAY},
        ),
        ("It waits for the previous run of this entry to end.", "waits-for-previous-run", {}),
        ("It waits for the lock ledger, which load DE01 holds.", "waits-for-lock", {"other": FAILED_LOAD}),
        ("It was missed in the night window, and waits for the next.", "waits-for-window", {}),
        ("It waits for load, which it called.", "waits-for-called", {"other": LOAD}),
        ("It waits to be set ready.", "not-ready", {}),
        ("Its engine shut down between two steps. The next one goes on with it.", "shut-down", {}),
        ("It died. It is safe to repeat, and will be.", "died-and-repeated", {"what": "It died."}),
    ],
    "missed": [
        ("No night run took this slot. Only the latest is made up.", "not-made-up", {"on_missed": "latest"}),
        (
            "No engine took 1,200 slots, up to 2027-01-04 11:00:00 CET. Only the latest 1,000 are made up. "
            "otto (via the API) had paused work from 2027-01-03 08:00:00 CET to 2027-01-04 11:30:00 CET.",
            "not-made-up",
            {"more": 1199, "on_missed": "all", "paused_until": "2027-01-04T11:30:00+01:00"},
        ),
        (
            f"The night run of {DAY} was interrupted. This entry makes up no missed slots.",
            "not-made-up",
            {"interrupted": DAY, "on_missed": "skip"},
        ),
        (f"The night run of {DAY} was interrupted. Only the latest slot is made up.", "not-made-up", {}),
        ("No engine took this slot. It had to start within 5min.", "too-late", {"limit": 300}),
        ("It had not started within the time that its entry allows.", "too-late", {}),
        (
            "It had not started when the night window closed. otto had paused work since 2027-01-03 08:00:00 EST.",
            "window-closed",
            {"paused_by": "otto"},
        ),
        (
            "No engine took this slot. Its schedule cannot be read, and fires no more until that is mended. No zone.",
            "unreadable-schedule",
            {"fault": "No zone."},
        ),
    ],
    "skipped": [
        ("The previous run had not ended.", "overlap", {}),
        ("The previous run had not ended, and another was queued already.", "overlap", {"queued": True}),
        (f"It has succeeded for {DAY} already, in run 9002.", "done-already", {"other": SUCCESS}),
        (f"It has succeeded for {DAY} already, in run 77777. To run it again, {REASON}.", "done-already", {}),
        (
            f"It may succeed once per month, and did so for {DAY}. To run it again, start it with a reason.",
            "done-in-period",
            {"other": SUCCESS, "period": "month"},
        ),
        (f"It succeeded for {DAY} while this repair waited, in run 9002.", "done-since", {"other": SUCCESS}),
        ("The schedule was saved after the night run of that date had begun.", "saved-late", {}),
        (
            "This entry's log has been pruned up to 2027-02-01, so this slot may have run already. "
            f"To run it all the same: schedcal start post --date {DAY}",
            "pruned",
            {"through": "2027-02-01", "code": "post"},
        ),
        ("A start by otto took its place.", "replaced-by-start", {"by": "otto"}),
        ("All of its steps are disabled, so it has nothing to do.", "no-step-enabled", {}),
    ],
    "blocked": [
        (f"It needs load, which did not succeed for {DAY}: it ended as failed.", "need-failed", {"other": FAILED_LOAD}),
        (f"It needs load, which did not succeed for {DAY}: it ended as lost.", "need-failed", {"other": LOAD}),
        ("It needs load, which cannot come before it: that waits for every leading entry.", "need-not-leading", {}),
        ("It needs load, which cannot come before it: that stands later in the sequence.", "need-comes-later", {}),
        (f"It needs load, which no night run has taken for {DAY}. Start that first.", "need-not-taken", {}),
        (f"It needs load, which has no run for {DAY} and DE01, and none is due.", "need-not-due", {"company": "DE01"}),
        (f"It needs gone, which has no run for {DAY} and some of its companies, and none is due.", "need-not-due", {}),
        ("The leading entry load DE01 did not succeed: it ended as failed.", "leading-failed", {"other": FAILED_LOAD}),
        (f"The leading entry load DE01 has not succeeded for {DAY}.", "leading-failed", {"state": "failed"}),
        ("The leading entry load has not run. Start a night run without a category first.", "leading-not-taken", {}),
        (f"Its wait limit ran out. It needs load to succeed for {DAY}, and waits for that.", "wait-limit", {}),
        ("Its wait limit ran out. It waited for the leading entry load DE01.", "wait-limit", {"leading": FAILED_LOAD}),
        ("Its wait limit ran out. It waited for the previous run of this entry to end.", "wait-limit", {}),
        ("Its wait limit ran out. It waited for the lock a, which load holds.", "wait-limit", {"lock": "a"}),
        (f"Run 9002 for {DAY} was lost, and may have done this work. See what it did.", "may-be-done", {"how": "lost"}),
        (f"Run 9002 for {DAY} has an unknown outcome, and may have done this work.", "may-be-done", {"how": "unknown"}),
        (
            f"Run 9002 for {DAY} ended as failed after its step A b had succeeded, which a new start would repeat. Go.",
            "partly-done",
            {"step": "A b", "other": SUCCESS},
        ),
        (f"It calls load, whose night slot of {DAY} has had run 9001. Go.", "calls-done", {"other": FAILED_LOAD}),
        (
            "This database was restored or copied, and does not know whether it ran in this month. If it did not, go.",
            "period-unrecorded",
            {"period": "month"},
        ),
        ("The entry was edited while this repair waited. A is gone.", "edited-during-repair", {"doubt": "A is gone."}),
        ("The user anna is no longer active.", "user-inactive", {"user": "anna"}),
        ("This report is no longer offered to any role of anna.", "not-offered", {"user": "anna"}),
        ("DE01 is no longer a company of anna.", "user-lacks-company", {"company": "DE01"}),
        (
            "anna had none of the companies that this report is for. An administrator sets them.",
            "user-has-no-company",
            {},
        ),
    ],
    "cancelled": [
        ("Cancelled by otto (via the API).", "cancelled", {"by": "otto (via the API)"}),
        ("The entry was deleted before this run began.", "deleted", {}),
        ("The entry is disabled.", "disabled", {}),
        ("Its user group is paused.", "group-paused", {}),
        ("Its user group or its steps were removed before this run began.", "group-removed", {}),
        (f"The entry is only valid to {DAY}.", "not-valid", {"last": DAY}),
        ("DE01 was taken off the entry before this run began.", "company-removed", {"company": "DE01"}),
        ("otto changed the entry before anything had taken this.", "edited", {"by": "otto", "verb": "changed"}),
        ("otto disabled the entry before this run began.", "edited", {"verb": "disabled"}),
    ],
    "lost": [
        ("Its engine died. Nobody knows how far its step had come.", "died", {"what": "Its engine died."}),
        (RESTORED, "restored", {}),
        (f"12 slots, up to 2027-01-04 11:00:00 CET: {RESTORED}", "restored", {}),
    ],
    "stopped": [("Stopped by otto.", "stopped", {"by": "otto"})],
    "failed": [
        ("This is an integration, and integrations are switched off.", "integrations-off", {}),
        ("Its definition cannot be read: KeyError('a')", "unreadable-definition", {"fault": "KeyError('a')"}),
    ],
}


@pytest.fixture
def stored(desk):
    desk.apply(entry("post"), entry("load", name="Load the file"))
    revision = desk.start("post")[0].revision
    Run.objects.all().delete()

    def stored(state, message, *steps, **more):
        """A step is its name and its message, and whether it is a failure step."""
        values = {"entry_code": "post", "name": "post", "date": date.fromisoformat(DAY), "trigger": "hand"}
        values |= {"ended": None if state == "waiting" else clock.now(), "started": clock.now() if steps else None}
        run = Run.objects.create(state=state, message=message, revision=revision, **values | more)
        for position, (name, text, *failure) in enumerate(steps):
            key = {"run": run, "attempt": 1, "position": position, "is_failure_step": bool(failure)}
            StepLog.objects.create(**key, name=name, message=text, state="failed", started=clock.now())
        return run

    return stored


def migrated(run):
    migration.give_causes(apps, SimpleNamespace(connection=connection))
    return Run.objects.get(pk=run.pk)


def test_every_stored_sentence_gets_its_cause_and_a_page(stored, admin_client, monkeypatch):
    monkeypatch.setattr(migration, "BATCH", 7)
    stored("failed", "", id=9001, entry_code="load", name="load", company="DE01")
    success = stored("succeeded", f"Warning: Post {IN_DOUBT}: no", id=9002)
    cases = [(stored(state, message), *rest) for state, its in STORED.items() for message, *rest in its]
    assert migrated(success).cause is None
    for before, code, details in cases:
        run = Run.objects.get(pk=before.pk)
        assert (run.message, run.cause_code) == (before.message, code)
        assert {name: run.cause.details.get(name) for name in details} == details, run.message
        assert sentences.sentence(run.cause) != sentences.WITHOUT_DETAILS, run.message
        assert admin_client.get(reverse("admin:execution_run_change", args=[run.pk])).status_code == 200


@pytest.mark.parametrize(
    ("state", "message", "steps", "code"),
    [
        ("failed", f"Post {IN_DOUBT}: Gone.", [("Post", "Gone.")], Code.UNKNOWN_OUTCOME),
        ("handled", f"A failed: b {IN_DOUBT}: Gone.", [("A failed: b", "Gone.")], Code.UNKNOWN_OUTCOME),
        ("stopped", f"Post {IN_DOUBT}: Stopped by otto. Sent.", [("Post", "Stopped by otto.")], Code.UNKNOWN_OUTCOME),
        ("failed", f"Post failed: Post {IN_DOUBT}: no", [("Post", f"Post {IN_DOUBT}: no")], Code.STEP_FAILED),
        ("failed", f"A {IN_DOUBT}: b failed: no", [(f"A {IN_DOUBT}: b", "no")], Code.STEP_FAILED),
        (
            "failed",
            "The previous run had not ended failed: .",
            [("The previous run had not ended", ".")],
            "step-failed",
        ),
    ],
)
def test_neither_the_name_nor_the_text_of_a_step_passes_for_another_cause(stored, state, message, steps, code):
    assert migrated(stored(state, message, *steps)).cause_code == code


def test_the_failure_steps_are_told_from_the_main_ones_whatever_either_printed(stored):
    echo = "no\nThen the failure step Tell failed: no"
    message = f"Post failed: {echo}\nThen the failure step Tell {IN_DOUBT}: {echo}"
    cause = migrated(stored("failed", message, ("Post", echo), ("Tell", echo, True))).cause
    assert (cause.code, cause.details["main"]) == (Code.STEP_FAILED, f"Post failed: {echo}")


def test_any_report_of_a_group_with_an_unknown_outcome_stands_for_it_also_while_the_group_goes_on(stored):
    lines, steps = ["Sales failed: No rows.", f"Stock {IN_DOUBT}: Gone."], [("Sales", "No rows."), ("Stock", "Gone.")]
    ended = stored("failed", "\n".join(lines), *steps, group="anna/1")
    going_on = stored("waiting", "", *steps, group="anna/1", resume_point={"position": 2, "failed_reports": lines})
    details = {"step": "Stock", "error": "Gone."}
    assert migrated(going_on).resume_point["failure"] == {"code": "unknown-outcome", "details": details}
    assert migrated(ended).is_uncertain


def test_a_run_whose_cause_lacks_details_shows_its_message(stored, admin_client):
    run = stored("blocked", f"The leading entry pruned has not succeeded for {DAY}.")
    assert migrated(run).cause_code == Code.LEADING_FAILED
    assert escape(run.message) in admin_client.get(reverse("admin:execution_run_change", args=[run.pk])).text


def test_a_list_that_was_not_printed_keeps_its_warnings_and_can_be_printed(stored):
    warnings = ["No XLSX was made. It has too many rows.", "It was not printed. The printer is unknown."]
    saved = SavedList.objects.create(run=stored("succeeded", ""), position=0, date=DAY, warnings=warnings)
    import_module("execution.migrations.0019_print_fault").move_print_faults(apps, None)
    saved.refresh_from_db()
    assert (saved.print_fault, saved.all_warnings) == ("The printer is unknown.", warnings)
