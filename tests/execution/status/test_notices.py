"""Every page warns when work is due and nothing is there to run it."""

import re

from django.contrib.auth.models import Group as Role

from calendars.models import Entry, Grant, Site
from execution.models import Cursor
from execution.models.messages import Message
from execution.runs import pauses
from execution.status.notices import notices
from tests.desk import OPERATOR, entry
from tests.programs import browser_of, user_with


def warnings():
    return " ".join(notice.text for notice in notices(OPERATOR))


def test_due_work_without_an_engine_for_its_category_is_named(desk):
    desk.apply(entry("a", {"every": "1min"}, category="A"), categories=[{"code": "A"}, {"code": "B"}])
    assert warnings() == ""
    desk.wait(seconds=70)
    desk.engine("B")
    assert "Work is due (category A), and no engine is running" in warnings()
    desk.engine("A")
    assert warnings() == ""
    desk.wait(seconds=30)
    assert "no engine is running" in warnings()


def test_a_night_run_that_nothing_starts_is_named_with_both_ways(desk):
    desk.apply(entry("a", {"daily": {}}))
    assert "once a night window is set, and so can cron" in warnings()
    desk.night()
    desk.wait(days=1)
    assert warnings() == ""
    desk.wait(days=1)
    assert "nothing has been starting one" in warnings()
    desk.apply(site={"night_window": "22:00-05:00", "engine_starts_night": True})
    desk.engine()
    assert warnings() == ""


def test_cron_and_entries_that_rest_over_the_weekend_give_no_warning_on_monday(desk):
    weekdays = {"weekly": {"weekdays": ["mon", "tue", "wed", "thu", "fri"]}}
    desk.apply(entry("a", weekdays))
    for day in range(4, 9):
        desk.go_to(f"2027-01-0{day} 22:00")
        desk.night()
    desk.apply(entry("saved-late", weekdays))
    desk.go_to("2027-01-11 09:00")
    assert warnings() == ""
    desk.go_to("2027-01-12 09:00")
    assert "nothing has been starting one" in warnings()


def banners(user):
    return re.findall(r'<(?:p|details) class="note warning notice">(.*?)</(?:p|details)>', page_of(user), re.DOTALL)


def page_of(user):
    return browser_of(user).get("/admin/password_change/").text


def test_several_notices_are_one_banner_that_names_no_command_and_links_only_to_what_its_reader_may_open(desk):
    desk.apply(
        entry("a", {"every": "1min"}),
        entry("b", {"daily": {}}),
        entry("c", {"daily": {"at": "06:00"}}),
        categories=[{"code": "A"}, {"code": "B"}],
        site={"alert_to": "ops@example.org"},
    )
    Site.objects.update(holidays="DE")
    Cursor.objects.filter(entry_code="c").update(fault="It is garbled.")
    Message.objects.create(to="ops@example.org", subject="Failed", error="No answer.")
    pauses.pause("A", OPERATOR), pauses.pause("B", OPERATOR)
    desk.wait(seconds=70)
    users = [user_with(role, role) for role in ("administrator", "operator", "viewer", "program")]
    links = {}
    for user in [*users, user_with("reader", permissions=["execution.view_run"])]:
        (banner,) = banners(user)
        assert banner.partition("</summary>")[0].split("<summary>")[1].split(" · ") == [
            *("The categories A, B are paused", "No engine is running", "Entries wait for a night run"),
            *("A schedule cannot be read", "A message has not been sent", "No mail server is set"),
            "Holidays are in doubt",
        ]
        assert "schedcal " not in banner
        links[user.username] = re.findall(r'<a href="(.*?)">(.*?)</a>', banner)
        assert all(browser_of(user).get(url, follow=True).status_code == 200 for url, _ in links[user.username])
    assert ("/admin/switches/", "Resume…") in links["administrator"]
    assert [label for _, label in links["viewer"]] == ["What is pending", "See why"]
    assert links["reader"] == []


def test_the_right_to_one_entry_shows_the_pause_that_holds_it_and_no_other(desk):
    desk.apply(entry("a", category="A"), entry("b", category="B"), categories=[{"code": "A"}, {"code": "B"}])
    user, clerk = user_with("depot1", "depot"), user_with("sales1", "report user")
    Grant.objects.create(role=Role.objects.get(name="depot"), entry=Entry.objects.get(code="a"), start_run=True)
    desk.start("b")
    pauses.pause("B", OPERATOR)
    assert banners(user) == []
    pauses.pause("A", OPERATOR)
    (banner,) = banners(user)
    assert re.fullmatch(r"Category A is paused, by operator1 .* until an administrator resumes it\.", banner)
    pauses.pause("", OPERATOR)
    assert banners(user)[0].startswith("All work is paused")
    assert banners(clerk) == []


def test_only_who_may_start_a_night_run_is_told_to_start_it_again(desk):
    desk.apply(entry("a", {"daily": {}}))
    night, engine = desk.open_night()
    desk.outcomes["a"] = "running"
    desk.work(engine)
    desk.wait(minutes=5)
    for role, remedy in (("operator", "Start it again"), ("viewer", "It goes on once an operator starts it again.")):
        assert f"{night} was interrupted. {remedy}" in browser_of(user_with(role, role)).get("/admin/plan/feed/").text
