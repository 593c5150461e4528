import json

import pytest
from django.contrib.auth.models import Permission, User

from calendars.documents.faults import NotAllowed, Refused
from calendars.rights import Actor
from calendars.saving import calendar_file
from execution import clock
from execution.access import masking
from execution.models import Run, State, StepLog
from execution.models.messages import Message
from execution.notifications import dispatch, outbox
from execution.runs import transitions
from tests.desk import entry
from tests.smtp import text_of

OPS, SALES = "ops@example.org", "sales@example.org"
SITE = {"alert_to": [OPS]}


def end(desk, state, message="", code="rates", output="", counters=None, **options):
    (run,) = desk.start(code, **options)
    step = {"name": "Fetch rates", "state": state, "output": output, "counters": counters or {}}
    StepLog.objects.create(run=run, attempt=1, is_failure_step=False, position=0, started=clock.now(), **step)
    transitions.end(run, state, message=message, started=clock.now(), counters=counters or {})


def told():
    return list(Message.objects.order_by("id").values_list("to", "subject"))


def test_failure_mail_does_not_come_in_floods(desk, smtp):
    desk.apply(entry("rates", {"every": "1min"}), site=SITE)
    engine = desk.engine()
    for state, minutes in ((State.FAILED, 70), (State.SUCCEEDED, 3)):
        desk.outcomes["rates"] = state
        for _ in range(minutes):
            desk.wait(minutes=1)
            desk.work(engine)
            outbox.send_due(engine)
    assert Run.objects.count() == 73
    assert smtp.subjects == ["rates failed", "rates has recovered"]
    assert "4 Jan 2027, 12:01:00 CET: 70." in text_of(smtp.messages[1])
    assert engine.events.first().text == f"Sent “rates failed” to {OPS}."


def test_a_month_of_failures_gives_a_reminder_a_week_and_a_new_cause_is_told(desk):
    desk.apply(entry("rates"), site=SITE)
    for day in range(30):
        end(desk, State.FAILED, f"Job {day} of 2027-01-{day} found no file." if day < 29 else "The disk is full.")
        desk.wait(days=1)
    assert [subject for _, subject in told()] == ["rates failed", *["rates failed again"] * 4, "rates failed"]
    assert "another cause" in Message.objects.last().body


def test_each_company_has_its_own_trouble_and_its_own_sender(desk):
    companies = [{"code": "DE01", "sender": "night@example.org"}, {"code": "DE02"}]
    desk.apply(entry("rates", companies="all"), site=SITE, companies=companies)
    for state, company in [(State.FAILED, "DE01"), (State.SUCCEEDED, "DE02"), (State.FAILED, "DE01")]:
        end(desk, state, company=company)
    assert list(Message.objects.values_list("sender", "subject")) == [("night@example.org", "rates · DE01 failed")]


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("failure", [(SALES, "failed"), (SALES, "rates has recovered")]),
        ("recovery", [(OPS, "rates failed"), (SALES, "succeeded"), (OPS, "rates has recovered")]),
        ("success", [(OPS, "rates failed"), (SALES, "succeeded"), (OPS, "rates has recovered"), (SALES, "succeeded")]),
        ("always", [(SALES, "failed")] * 2 + [(SALES, "succeeded")] * 2),
        ("output", [(SALES, "failed")] * 2),
        ("never", []),
    ],
)
def test_when_decides_who_is_told_of_two_failures_and_two_successes(desk, when, expected):
    desk.apply(entry("rates", notify=[{"when": when, "to": SALES, "subject": "{{ state }}"}]), site=SITE)
    for state in (State.FAILED, State.FAILED, State.SUCCEEDED, State.SUCCEEDED):
        end(desk, state)
    assert told() == expected


def test_what_a_run_printed_is_in_the_body_with_secrets_masked(desk, monkeypatch):
    monkeypatch.setattr(masking, "confidential_texts", lambda: ("s3cr3t",))
    desk.apply(entry("rates", notify=[{"when": "output"}]), site=SITE)
    end(desk, State.SUCCEEDED, output="3 files with s3cr3t\n")
    assert Message.objects.get(to=OPS).body.startswith("3 files with ********\n\n")


def test_templates_see_the_counters_of_the_run_and_its_steps(desk):
    words = {
        "subject": "{{ counters.new }} new, {{ steps.Fetch_rates.counters.new }}, {{ counters.risk }}\u2028{{ date }}",
        "body": "{% for step in steps %}{{ step.name }}{% endfor %} {{ run.ended|date:'H:i' }}{{ run.revision }}",
    }
    desk.apply(entry("rates", notify=[{"when": "success", "to": SALES, **words}]))
    end(desk, State.SUCCEEDED, counters={"new": 1200})
    message = Message.objects.get()
    assert (message.subject, message.body) == ("1200 new, 1200, 0 2027-01-04", "Fetch rates 12:00")


def test_a_template_that_gives_too_much_does_not_cost_the_message(desk):
    desk.apply(entry("rates", notify=[{"to": SALES, "body": "{% for a in output %}{{ output }}{% endfor %}"}]))
    end(desk, State.FAILED, "No file.", output="x" * 1000)
    assert Message.objects.get().body.startswith("No file.")
    assert "own body could not be used" in Message.objects.get().body


def test_a_leading_entry_that_blocks_many_sends_two_messages_and_so_does_its_recovery(desk, smtp):
    others = [entry(f"e{number}", {"daily": {}}) for number in range(60)]
    desk.apply(entry("rates", {"daily": {}}, leading=True), *others, site=SITE)
    desk.outcomes["rates"] = State.FAILED
    outbox.send_due(desk.night()[1])
    assert smtp.subjects == ["rates failed", "e0 was blocked, and 59 more"]
    assert text_of(smtp.messages[1]).count("The leading entry rates did not succeed") == 1
    desk.outcomes.clear()
    desk.wait(days=1)
    outbox.send_due(desk.night()[1])
    assert smtp.subjects[2:] == ["rates has recovered", "e0 has recovered, and 59 more"]


def test_many_failures_at_once_are_gathered_after_the_first_ten(desk, smtp):
    desk.apply(*[entry(f"e{number}") for number in range(15)], site=SITE)
    engine = desk.engine()
    for number in range(15):
        end(desk, State.FAILED, code=f"e{number}")
        outbox.send_due(engine)
    assert len(smtp.messages) == 10
    desk.wait(minutes=5)
    outbox.send_due(engine)
    assert smtp.subjects[10:] == ["e10 failed, and 4 more"]


def test_an_entry_that_outlasts_its_interval_is_told_of_once(desk):
    desk.apply(entry("rates", {"every": "1min"}), site=SITE)
    engine, desk.outcomes["rates"] = desk.engine(), State.RUNNING
    for minute in range(1, 20):
        desk.wait(minutes=1)
        desk.work(engine)
        if minute % 3 == 0:
            desk.finish("rates")
        assert len(told()) == (minute >= 5)
    desk.finish("rates")
    assert told() == [(OPS, "rates is skipped again and again"), (OPS, "rates has recovered")]


def test_the_operator_is_told_when_a_group_is_blocked(desk):
    User.objects.create(username="sales1", is_active=False)
    groups = [{"user": "sales1", "steps": [{"name": "All"}]}]
    lists = {"code": "lists", "report": "sales", "schedules": [{"daily": {}}], "groups": groups}
    reports = [{"code": "sales", "source": "erp", "sql": "select 1"}]
    desk.apply(lists | {"notify": [{"to": SALES}]}, reports=reports, site=SITE)
    desk.night()
    assert told() == [(to, "lists · sales1 was blocked") for to in (SALES, OPS)]


def test_a_task_that_fails_is_told_of(desk):
    desk.apply(site=SITE)
    for name in ("post_order", "post_order", "other"):
        run = Run.objects.create(name=name, task_document={"code": name}, date=clock.now())
        transitions.end(run, State.FAILED, message="No such order.")
    assert told() == [(OPS, "post_order failed"), (OPS, "other failed")]


def test_an_ordinary_success_costs_one_query_and_a_fault_never_costs_a_verdict(
    desk, django_assert_num_queries, monkeypatch
):
    desk.apply(entry("rates", notify=[{"to": SALES}]), site=SITE)
    end(desk, State.SUCCEEDED)
    run = desk.run("rates")
    with django_assert_num_queries(1):
        transitions.announce_end(run)
    monkeypatch.setattr(dispatch, "facts_of", lambda run: list(Run.objects.raw("select nonsense")))
    end(desk, State.FAILED)
    assert (desk.run("rates").state, told()) == (State.FAILED, [])


def test_an_apprise_url_is_used_and_retried_but_never_shown(desk, web, monkeypatch, admin_client):
    base = web.url.replace("http", "json")
    monkeypatch.setenv("SCHEDCAL_SECRET_CHAT", f"{base}/T0K3N")
    desk.apply(entry("rates", notify=[{"to": ["SCHEDCAL_SECRET_CHAT", f"{base}/plain"]}]))
    end(desk, State.FAILED, "No file.")
    engine, web.replies["/T0K3N"] = desk.engine(), (500,)
    outbox.send_due(engine)
    pages = [admin_client.get(f"/admin/execution/message/{end}").text for end in ("", "?state=stuck")]
    assert "did not take the message" in pages[1]
    web.replies.clear()
    desk.wait(seconds=5)
    outbox.send_due(engine)
    assert [asked.path for asked in web.requests] == ["/T0K3N", "/plain", "/T0K3N"]
    assert json.loads(web.requests[-1].body)["title"] == "rates failed"
    shown = " ".join([*pages, *engine.events.values_list("text", flat=True)])
    assert not any(part in shown for part in ("T0K3N", "/plain"))


def test_a_url_that_may_hold_a_credential_is_refused_with_the_way_to_mend_it(desk):
    for url in ("slack://T0K3N/a/b", "json://u:T0K3N@example.org", "json://example.org/T0K3N", "https://T0K3N"):
        with pytest.raises(Refused, match="write SCHEDCAL_SECRET_CHAT here") as raised:
            desk.apply(entry("rates", notify=[{"to": url}]))
        assert "T0K3N" not in str(raised.value)


def test_choosing_a_url_needs_the_right_to_write_code(desk):
    desk.apply(entry("rates"))
    user = User.objects.create(username="planner1")
    user.user_permissions.add(Permission.objects.get(codename="change_entry"))
    calendar_file.apply({"entries": [entry("rates", notify=[{"to": SALES}])]}, Actor.of(user))
    with pytest.raises(NotAllowed):
        calendar_file.apply({"entries": [entry("rates", notify=[{"to": "SCHEDCAL_SECRET_CHAT"}])]}, Actor.of(user))


def test_an_address_that_is_added_while_an_entry_fails_is_told_of_the_next_failure(desk):
    desk.apply(entry("rates"))
    end(desk, State.FAILED)
    desk.apply(site=SITE)
    end(desk, State.FAILED)
    end(desk, State.FAILED)
    assert told() == [(OPS, "rates failed")]


def test_a_recovery_does_not_overtake_its_failure(desk, smtp):
    desk.apply(entry("rates"), site=SITE)
    end(desk, State.FAILED)
    smtp.stop()
    outbox.send_due(engine := desk.engine())
    smtp.start()
    end(desk, State.SUCCEEDED)
    outbox.send_due(engine)
    assert smtp.subjects == ["rates failed", "rates has recovered"]


@pytest.mark.parametrize("rule", [{"daily": {}}, {"daily": {"at": "13:00"}}, {"cron": "0 13-18 * * *"}])
def test_an_entry_that_fails_three_days_running_gives_a_mail_for_each(desk, rule):
    desk.apply(entry("rates", rule), site=SITE)
    desk.outcomes["rates"], engine = State.FAILED, desk.engine()
    for day in (4, 5, 6):
        desk.go_to(f"2027-01-0{day} 12:00")
        desk.keep_working(engine, 8)
        desk.night()
    assert told() == [(OPS, "rates failed"), (OPS, "rates failed again"), (OPS, "rates failed again")]
