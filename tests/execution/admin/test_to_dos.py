from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

import pytest
from django.contrib.auth.models import Group as Role
from django.core.management import CommandError, call_command
from django.db import connection, connections
from django.test.utils import CaptureQueriesContext

from calendars.documents.faults import Refused
from calendars.models import Company, Entry, Grant
from calendars.rights import Actor
from execution.models import Run, SignOff
from execution.models.access import AuditRecord
from execution.models.lists import SavedList
from execution.policy import people
from execution.retention import pruning
from execution.runs import sign_offs, starting, transitions
from execution.status import repair, to_dos
from tests.companies import limited
from tests.desk import OPERATOR, entry, manual
from tests.forms import Page, strict_browser_of
from tests.installation import command
from tests.programs import Program, user_with
from tests.to_dos import approve, approver, let_steps_ask, signed, stand

COMPANIES = [{"code": "AT01", "name": "Wien"}, {"code": "DE01", "name": "Köln"}]


@pytest.fixture
def anna(desk):
    """Two companies ask, and hers is AT01."""
    let_steps_ask(desk)
    desk.apply(signed(companies="all", deadline="06:00"), companies=COMPANIES)
    desk.night()
    return approver("anna", "AT01")


def url_of(company="AT01"):
    return f"/admin/to-dos/{SignOff.objects.filter(run__company=company).last().pk}/"


def opened(user, url=None):
    return Page.at(strict_browser_of(user), url or url_of())


def list_of(run):
    return SavedList.objects.create(run=run, position=0, date=run.date, rows=3, folder="x", name="Journal")


def test_a_user_with_only_the_role_finds_reads_and_approves_their_own(anna):
    home = opened(anna, "/admin/")
    assert "Close: Sign off For Mon 4 Jan 2027 · AT01" in home.text
    assert "DE01" not in home.text + opened(anna, "/admin/to-dos/").text
    page = opened(anna, home.html.main.a["href"])
    for said in (
        "Check <b>VAT</b>.",
        "Company Wien",
        "Deadline 5 Jan 2027, 06:00:00 threatened",
        "Post succeeded rows: 7",
    ):
        assert said in page.text
    assert "If you approve: Close · AT01 goes on with “Book”. If you reject: Close · AT01 ends as failed." in page.text
    done = page.press("Approve", {"comment": "Fine"})
    assert (done.messages, "Nothing waits for you" in done.text) == (
        ["You have approved “Sign off” of Close · AT01."],
        True,
    )
    assert done.table("main")[0][:3] == ["Close: Sign off Fine", "approved", "Wien"]
    record = AuditRecord.objects.get(kind="Manual step")
    assert (record.by, record.verb, record.changes[-1]) == (
        "anna (via the web pages)",
        "approved",
        ["Comment", "", "Fine"],
    )
    other = (
        page.client.get(url_of("DE01")),
        page.client.post(url_of("DE01"), page.forms[0].fields | {"verdict": "reject"}),
    )
    assert [each.status_code for each in other] == [404, 404]


def test_the_list_and_the_rule_agree_on_who_is_asked(anna):
    users = [anna, approver("none"), approver("gone", "AT01", is_active=False), approver("all", is_superuser=True)]
    for user in [*users, user_with("boss", is_superuser=True)]:
        by_rule = [each for each in SignOff.objects.all() if user in people.users_for(each.role, each.run.company)]
        assert list(to_dos.asked_of(user)) == by_rule


@pytest.mark.parametrize(
    ("step", "more", "approved", "said"),
    [
        ({}, {}, True, "a succeeds, and whatever waits for it goes on."),
        ({"on_failure": "next"}, {}, False, "a succeeds with a warning"),
        ({}, {"failure_steps": [command("true", "Undo")]}, False, "a fails, and its failure steps run: “Undo”."),
    ],
)
def test_what_an_answer_does_is_said_first(desk, step, more, approved, said):
    let_steps_ask(desk)
    desk.apply(entry("a", **more) | {"steps": [manual(**step), command("true", enabled=False)]})
    desk.start("a")
    desk.work(desk.engine())
    assert to_dos.what_follows(desk.run("a"), approved=approved).startswith(said)


def test_the_second_to_answer_is_told_who_was_first_and_keeps_the_comment(anna):
    first, second = opened(anna), opened(approver("bert", "AT01"))
    first.press("Approve")
    late = second.press("Reject", {"comment": "VAT is off"})
    assert "anna has approved this already. Your comment was not saved VAT is off" in late.text
    assert (late.forms, SignOff.objects.get(approved=True).user_name) == ([], "anna")


@pytest.mark.parametrize("changes", [{"_answered": ""}, {"verdict": ""}, {"comment": "x" * 2001}])
def test_a_faulty_answer_is_none_and_keeps_what_was_typed(anna, changes):
    sent = {"comment": "\nFine"} | changes
    again = opened(anna).press("Approve", sent)
    assert again.html.select(".note.error")
    assert (again.value("comment").replace("\r", ""), SignOff.objects.open().count()) == (sent["comment"], 2)


def test_the_starter_sees_why_they_can_only_reject(desk):
    let_steps_ask(desk)
    desk.apply(signed())
    otto = approver("otto", is_superuser=True)
    starting.start("close", Actor.of(otto))
    desk.work(desk.engine())
    page = opened(otto, url_of(""))
    assert "otto started this run, so someone else has to approve it." in page.text
    assert list(page.forms[0].buttons) == ["Reject"]
    assert "Who may approve Nobody." in opened(otto, f"/admin/execution/run/{desk.run('close').pk}/change/").text
    transitions.stop(desk.run("close"), OPERATOR)
    assert "It has ended as cancelled" in page.press("Reject").text


def test_only_the_lists_before_the_step_and_of_own_companies_open(desk, anna):
    calling = {"action": "entry", "with": {"code": "post"}}
    desk.apply(entry("post", companies="all"), signed("group", calling))
    desk.start("group")
    desk.work(desk.engine())
    for run in Run.objects.filter(entry_code="post"):
        run.steps.create(
            attempt=1, is_failure_step=False, position=0, state="succeeded", started=run.ended, ended=run.ended
        )
    lists = {(run.entry_code, run.company): list_of(run) for run in Run.objects.exclude(company="")}
    page = opened(anna, url_of(""))
    assert "DE01" not in page.text
    opens = [key for key, each in lists.items() if page.client.get(f"{page.url}lists/{each.pk}/").status_code != 404]
    assert opens == [("post", "AT01")]


def test_what_an_approver_saw_of_a_called_run_is_only_for_those_who_may_read_that(desk, anna):
    calling = {"action": "entry", "name": "Call", "with": {"code": "ledger"}}
    desk.apply(entry("ledger"), signed("group", calling, companies=["AT01"]))
    desk.start("group")
    desk.work(desk.engine())
    called, run = desk.run("ledger"), desk.run("group")
    step = {"attempt": 1, "is_failure_step": False, "position": 0, "state": "succeeded"}
    called.steps.create(name="All firms", started=called.ended, ended=called.ended, **step)
    sign_offs.answer(run.sign_offs.get(), Actor.of(anna), approved=True)
    single = user_with("sina", "single")
    Grant.objects.create(role=single.groups.get(), entry=Entry.objects.get(code="group"), view_run=True)
    for user, may_read in ((user_with("vera", "viewer"), True), (limited("lena", "AT01"), False), (single, False)):
        call = Program(user)
        texts = [opened(user, f"/admin/execution/run/{run.pk}/change/").text, call("GET", f"runs/{run.pk}")]
        texts.append(call("GET", "runs?entry=group"))
        assert ["All firms" in str(text) for text in texts] == [may_read] * 3


def test_a_runs_page_shows_who_may_answer_and_then_who_did(anna):
    boss = approver("boss", is_superuser=True)
    url = f"/admin/execution/run/{Run.objects.get(company='AT01').pk}/change/"
    page = opened(boss, url)
    assert "Who may approve anna, boss" in page.text
    assert ("running" in page.text, page.html.find("a", string="Answer…")["href"]) == (False, url_of())
    assert "Answer…" not in opened(user_with("vera", "viewer"), url).text
    approve(anna, "AT01", approved=False, comment="<i>No</i>")
    page = opened(boss, url)
    assert "Rejected by anna Answered 4 Jan 2027, 12:00:00 Comment <i>No</i>" in page.text
    assert page.table("#run") == [["Post", "succeeded", "rows: 7", ""]]


def test_the_queries_do_not_grow_with_the_to_dos(desk, anna):
    client = strict_browser_of(approver("boss", is_superuser=True))

    def queries(url):
        client.get(url)
        with CaptureQueriesContext(connection) as made:
            client.get(url)
        return sum("execution_switches" not in query["sql"] for query in made)

    # With a deadline, the home page would also ask the forecast.
    desk.apply(signed("plain", companies="all"), signed(companies="all"))
    for run in Run.objects.open():
        transitions.stop(run, OPERATOR)
    desk.night()
    few = list(map(queries, ["/admin/", "/admin/to-dos/"]))
    desk.apply(*(signed(code, companies="all") for code in "abc"))
    desk.night()
    assert (SignOff.objects.open().count(), list(map(queries, ["/admin/", "/admin/to-dos/"]))) == (8, few)


def test_the_api_lists_and_answers_with_the_same_rights(anna):
    call = Program(anna)
    (item,) = call("GET", "to-dos")["items"]
    assert (item["company"], item["text"]) == ("AT01", "Check <b>VAT</b>.")
    assert call("GET", f"to-dos/{item['id']}")["steps"][0]["counters"] == {"rows": 7}
    read = Program(user_with("vera", "viewer"))
    assert read("GET", f"runs/{item['run']}")["steps"][-1]["state"] == "waiting"
    call("POST", f"to-dos/{SignOff.objects.get(run__company='DE01').pk}/answer", {"approved": True}, 404)
    call("POST", f"to-dos/{item['id']}/answer", {"approved": "no"}, 422)
    assert call("POST", f"to-dos/{item['id']}/answer", {"approved": False, "comment": "No"})["user"] == "anna"
    assert "anna has rejected" in call("POST", f"to-dos/{item['id']}/answer", {"approved": True}, 409)["detail"]
    (shown,) = read("GET", f"runs/{item['run']}")["sign_offs"]
    assert (shown["approved"], shown["comment"], shown["seen"][0]["step"]) == (False, "No", "Post")


def test_the_command_answers_with_that_users_rights(anna):
    own, other = (Run.objects.get(company=code).pk for code in ("AT01", "DE01"))
    for run, user, said in (
        (other, "anna", "not one of the companies"),
        (own, "x", "no user"),
        (10**30, "anna", "no run"),
    ):
        with pytest.raises(CommandError, match=said):
            call_command("approve", run, user=user)
    call_command("approve", own, "--reject", user="anna", comment="No")
    assert SignOff.objects.values_list("approved", "comment", "via").get(run=own) == (False, "No", "command")


def test_a_role_that_is_asked_keeps_its_name(desk, anna):
    role = Role.objects.get(name="accounts")
    role.name = "books"
    for _ in range(2):
        with pytest.raises(Refused, match="cannot be renamed, because a manual step of close asks it"):
            role.save()
        desk.apply(entry("close", companies="all"))
    for company in Company.objects.all():
        transitions.stop(Run.objects.get(company=company.code), OPERATOR)
    role.save()
    desk.apply(entry("close") | {"steps": [manual("books")]})
    with pytest.raises(Refused, match="cannot be deleted"):
        role.delete()


def test_pruning_keeps_the_lists_that_an_open_step_shows(desk, anna):
    engine = desk.engine()
    saved = list_of(Run.objects.get(company="AT01"))
    approve(anna, "AT01", approved=False)
    stand(desk, engine)
    repair.resume(Run.objects.get(pk=saved.run_id), OPERATOR)
    stand(desk, engine)
    desk.wait(days=4000)
    pruning.prune()
    assert SavedList.objects.count() == 1
    approve(anna, "AT01")
    pruning.prune()
    assert SavedList.objects.count() == 0


@pytest.mark.django_db(transaction=True)
def test_two_who_answer_at_once_give_one_answer(anna, own_server):
    if not own_server:
        pytest.skip("On SQLite this is tested with real commands, in test_sign_offs.py.")
    pages, together = [opened(anna), opened(approver("bert", "AT01"))], Barrier(2)

    def press(page, button):
        with closing(connections["default"]):
            together.wait()
            return page.form(button).send(button).status_code

    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(press, pages, ["Approve", "Reject"])) == [200, 302]
    assert AuditRecord.objects.filter(kind="Manual step").count() == 1
