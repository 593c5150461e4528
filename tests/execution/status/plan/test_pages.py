import html
import re
from datetime import date, timedelta

import pytest
from django.contrib.auth.models import Permission, User
from django.test import Client
from icalendar import Calendar

from execution.models import Pause, Run, State
from execution.models.feed import FeedLink
from execution.models.interventions import Intervention
from execution.policy.intervening import Target
from execution.runs import interventions
from execution.status.plan import feed, plan
from execution.status.plan.scope import PlanScope
from tests.desk import OPERATOR, at, entry
from tests.questions import agree

REPORT = {"code": "sales", "source": "erp", "sql": "select 1"}
ODD_NAME = "<b>Close</b>; a,b"


@pytest.fixture
def calendar(desk):
    for name in ("sales1", "sales2", "operator1"):
        User.objects.create_user(name)
    User.objects.get(username="operator1").user_permissions.add(Permission.objects.get(codename="view_entry"))
    steps = [{"name": "All", "action": "report"}]
    groups = [{"user": name, "steps": steps} for name in ("sales1", "sales2")]
    desk.apply(
        entry("closing", {"daily": {}}, name=ODD_NAME, category="SECRET"),
        entry("orders", {"every": "5s"}),
        {"code": "lists", "report": "sales", "schedules": [{"daily": {"at": "02:30"}}], "groups": groups},
        site={"night_window": "22:00-05:00", "holidays": "DE-HH"},
        categories=[{"code": "SECRET"}],
        reports=[REPORT],
    )
    return desk


def logged_in(name):
    client = Client()
    client.force_login(User.objects.get(username=name))
    return client


def content(client, query):
    response = client.get(f"/admin/plan/?{query}")
    assert response.status_code == 200
    return response.text.partition("<main")[2]


def link_of(name):
    return re.search(r"/plan/\S+\.ics", logged_in(name).post("/admin/plan/feed/", {"name": "Phone"}).text)[0]


def events(link):
    return Calendar.from_ical(Client().get(link).content).events


def summaries(link):
    return {str(event["summary"]) for event in events(link)}


@pytest.mark.parametrize("view", ["month", "week", "day"])
def test_a_report_user_sees_only_their_own_groups(calendar, view):
    when = at("2027-01-04 08:00")
    ran = {"date": when.date(), "started": when, "ended": when, "state": State.FAILED}
    Run.objects.create(entry_code="gone", name="Theirs", group="sales2/1", user_name="sales2", **ran)
    Run.objects.create(entry_code="system", name="Theirs", user_name="sales1", **ran)
    calendar.start("orders")
    calendar.had_night_runs("SECRET")
    for query in (f"view={view}", f"view={view}&date=2027-01-05&length=1h"):
        own = content(logged_in("sales1"), query)
        assert not re.search('sales2|orders|Close|Theirs|SECRET|class="plan-flag is-bad', own)
    assert "lists · sales1" in own
    assert "lists · sales2" not in content(logged_in("sales1"), f"view={view}&date=2027-01-05&user=sales2")
    everything = content(logged_in("operator1"), f"view={view}")
    assert all(text in everything for text in ("Theirs", "orders", "Night run SECRET"))
    assert "<b>Close" not in everything


def test_filters_narrow_the_plan_and_stay_in_its_links(calendar):
    page = content(logged_in("operator1"), "view=day&date=2027-01-05&user=sales2")
    assert "lists · sales2" in page
    assert "lists · sales1" not in page
    assert "?view=day&amp;date=2027-01-06&amp;user=sales2" in page


def test_bad_input_is_named_and_the_plan_is_still_shown(calendar):
    client = logged_in("operator1")
    for query, message in {
        "date=31.02.2027": "Enter a valid date",
        "date=9999-12-31": "within ten years",
        "length=45": "needs a unit",
        "length=3d": "up to 24h",
        "view=year": "a month, a week or a day",
        "company=XX": "There is no company XX",
    }.items():
        page = content(client, query)
        assert message in page
        assert "January 2027" in page


def test_a_day_has_as_many_hours_as_its_clocks_show(calendar):
    def hours(day):
        page = content(logged_in("operator1"), f"view=day&date={day}&user=sales1")
        return re.findall(r'%">(\d\d)</span>', page)

    assert hours("2027-03-28") == [f"{hour:02}" for hour in range(24) if hour != 2]
    assert hours("2027-10-31") == [f"{hour:02}" for hour in sorted([*range(24), 2])]


def test_a_link_is_shown_once_and_ends_when_it_is_revoked(calendar):
    link, stored = link_of("sales1"), FeedLink.objects.get()
    token = link[len("/plan/") : -len(".ics")]
    assert token not in str(FeedLink.objects.values()[0]) + logged_in("sales1").get("/admin/plan/feed/").text
    assert Client().get(link)["Content-Type"] == "text/calendar; charset=utf-8"
    revoke = f"/admin/plan/feed/{stored.pk}/revoke/"
    assert logged_in("sales2").post(revoke).status_code == 404
    opened = logged_in("sales1").get(revoke)
    assert (opened.status_code, "This address belongs to a button" in opened.text) == (405, True)
    assert agree(logged_in("sales1"), revoke).status_code == 302
    assert Client().get(link).status_code == 404


def test_the_feed_shows_what_its_owner_may_see_now(calendar):
    link, owner = link_of("operator1"), User.objects.get(username="operator1")
    assert summaries(link) == {ODD_NAME, "orders", "lists · sales1", "lists · sales2"}
    assert summaries(link_of("sales1")) == {"lists · sales1"}
    owner.user_permissions.clear()
    assert summaries(link) == set()
    User.objects.filter(pk=owner.pk).update(is_active=False)
    assert Client().get(link).status_code == 404


def test_an_event_keeps_its_uid_as_time_passes_and_when_it_gets_its_run(calendar):
    link = link_of("operator1")
    before = [str(event["uid"]) for event in events(link)]
    assert len(set(before)) == len(before) == 36 + 36 + 2 * 35
    calendar.go_to("2027-01-04 22:00:01")
    calendar.open_night()
    assert Run.objects.filter(entry_code="closing", state=State.WAITING).exists()
    assert set(before) <= {str(event["uid"]) for event in events(link)}


def test_the_feed_has_its_zone_and_is_right_across_a_clock_change(calendar):
    calendar.go_to("2027-10-30 01:00")
    parsed = Calendar.from_ical(Client().get(link_of("sales1")).content)
    assert [zone.tz_name for zone in parsed.timezones] == ["Europe/Berlin"]
    starts = [event.start.timestamp() for event in parsed.events if event.start > at("2027-10-30 02:00")]
    assert [starts[1] - starts[0], starts[2] - starts[1]] == [24 * 3600, 25 * 3600]
    assert parsed.events[-1].end - parsed.events[-1].start == timedelta(minutes=1)


def test_the_feed_sums_up_crowds_and_says_where_it_ends(desk, admin_user, monkeypatch):
    monkeypatch.setattr(feed, "MOST_EVENTS", 3)
    desk.apply(*(entry(f"job{number}", {"daily": {"at": "08:00"}}) for number in range(30)))
    assert [str(event["summary"]) for event in events(link_of("admin"))] == [
        *["job0 and 29 more"] * 3,
        "More runs follow than this feed can hold",
    ]


def test_a_month_names_what_sets_a_night_apart(desk, admin_client):
    desk.apply(
        entry("rates", {"daily": {}}), entry("closing", {"monthly": {"day": -1}}), site={"holidays": "DE-nationwide"}
    )
    page = content(admin_client, "date=2027-03-01")
    assert (page.count("closing"), page.count("rates"), page.count("Night run (1)")) == (1, 0, 30)
    assert "Good Friday" in page


@pytest.mark.parametrize("apart", [False, True])
def test_the_runs_that_a_full_day_leaves_out_are_behind_its_link(desk, admin_client, apart):
    times = [f"{8 + number // 60:02}:{number % 60:02}" if apart else "08:00" for number in range(113)]
    desk.apply(*(entry(f"job{number}", {"daily": {"at": at}}) for number, at in enumerate(times)))
    words = "Show 63 more runs" if apart else "and 100 more"
    link = re.search(rf'href="\?([^"]*)">[^<]*{words}', content(admin_client, "view=day&date=2027-01-05"))[1]
    every = content(admin_client, link.replace("&amp;", "&"))
    assert sorted(map(int, re.findall(r">job(\d+)</a>", every))) == list(range(113))
    assert "more run" not in every


def test_a_week_tells_each_night_whole_and_marks_what_sets_it_apart(desk, admin_client):
    desk.apply(
        *(entry(f"job{number}", {"daily": {}}, sequence=number) for number in range(20)),
        entry("closing", {"weekly": {"weekdays": ["fri"]}}, sequence=99),
        entry("rates", {"cron": "0 8,14 * * *"}),
        site={"night_window": "23:50-05:00"},
    )
    rows = admin_client.get("/admin/plan/?view=week&date=2027-01-11").context["rows"]
    told = [[(night["when"], night["runs"], night["more"]) for night in row["nights"]] for row in rows]
    assert told[3:5] == [[("23:50–00:10", "20 runs", 12)], [("23:50–00:11", "21 runs", 13)]]
    assert rows[4]["nights"][0]["names"] == [*((f"job{number}", False) for number in range(7)), ("closing", True)]
    assert [(line["when"], line["title"]) for line in rows[0]["lines"]] == [("08:00, 14:00", "rates")]


def test_a_past_night_counts_the_runs_that_ended_badly(desk, admin_client):
    desk.apply(entry("good", {"daily": {}}), entry("bad", {"daily": {}}))
    desk.outcomes["bad"] = "failed"
    desk.night()
    desk.wait(days=1)
    (night,) = admin_client.get("/admin/plan/?view=week&date=2027-01-04").context["rows"][0]["nights"]
    assert (night["runs"], night["remark"]) == ("2 runs", "1 ended badly")


def test_what_is_only_outlined_says_so_and_can_be_forecast(desk, admin_client, monkeypatch):
    monkeypatch.setattr(plan, "MOST_PLAYED", 3)
    desk.apply(entry("post", {"daily": {}}, enabled=False), entry("bill", {"daily": {"at": "14:00"}}, needs=["post"]))
    outlined = content(admin_client, "view=week&date=2027-01-04")
    query = html.unescape(re.search(r'href="\?([^"]+)">Forecast these runs too', outlined)[1])
    forecast = content(admin_client, query)
    assert ("shown as scheduled" in outlined, "shown as scheduled" in forecast) == (True, False)
    assert (outlined.count(">outline<") >= 5, forecast.count(">outline<")) == (True, 0)
    assert forecast.count("would be blocked") > outlined.count("would be blocked") > 0
    assert 'href="?view=week&amp;date=2027-01-11&amp;full=1" rel="next"' in forecast


def test_what_will_go_wrong_or_be_skipped_shows_also_at_the_end_of_a_long_night(desk, admin_client):
    many = [entry(f"job{number:03}", {"daily": {}}, sequence=number) for number in range(110)]
    bill = entry("bill", {"daily": {}}, sequence=200, needs=["post"])
    desk.apply(*many, bill, entry("post", {"weekly": {"weekdays": "mon-fri"}}, sequence=1))
    interventions.carry_out(Intervention.Kind.SKIP, [Target("job005", date(2027, 1, 9))], OPERATOR, "Stocktaking")
    for view in ("week", "day"):
        page = content(admin_client, f"view={view}&date=2027-01-09")
        assert ("1 will go wrong" in page, "1 to skip" in page, bool(re.search(r"\bbill\b", page))) == (True,) * 3
    assert "<strong>job" not in content(admin_client, "view=week&date=2027-01-09").partition('"plan-key"')[0]


def test_the_night_in_which_the_forecast_stops_is_drawn_once(desk, monkeypatch):
    monkeypatch.setattr(plan, "MOST_PLAYED", 15)
    desk.apply(*(entry(f"job{number}", {"daily": {}}) for number in range(10)))
    week = plan.Plan(date(2027, 1, 4), date(2027, 1, 10), PlanScope())
    assert week.outlined_from
    assert [[bar.runs for bar in week.by_day[day.date]] for day in week.shown_days] == [[10]] * 7


def test_runs_that_a_pause_with_no_end_holds_are_not_drawn_where_the_outline_begins(desk, monkeypatch):
    monkeypatch.setattr(plan, "MOST_PLAYED", 25)
    desk.apply(*(entry(f"job{number}", {"daily": {"at": "14:00"} if number < 4 else {}}) for number in range(10)))
    Pause.objects.create(since=at("2027-01-05 08:00"), is_planned=True)
    week = plan.Plan(date(2027, 1, 4), date(2027, 1, 10), PlanScope())
    assert week.outlined_from == at("2027-01-07 22:00")
    assert [sum(bar.runs for bar in week.by_day[day.date]) for day in week.shown_days] == [10, 0, 0, 0, 10, 10, 10]


def test_a_night_that_never_came_is_marked_until_a_night_run_has_taken_its_slots(desk, admin_client):
    def marked(**scope):
        return sorted(
            day.day for day in plan.Plan(date(2027, 1, 4), date(2027, 1, 10), PlanScope(**scope)).nights_not_run
        )

    desk.apply(entry("post", {"daily": {}}), entry("list", {"daily": {"at": "09:00"}}))
    desk.go_to("2027-01-04 22:00")
    desk.night()
    desk.go_to("2027-01-05 21:00")
    assert marked() == []
    desk.go_to("2027-01-07 12:00")
    assert (marked(), marked(category="OTHER")) == ([5, 6], [])
    assert content(admin_client, "view=month&date=2027-01-07").count(">night not run<") == 2
    day = content(admin_client, "view=day&date=2027-01-06")
    assert ("schedcal nightrun --date 2027-01-06" in day, "Nothing ran" in day) == (True, False)
    desk.night(date=date(2027, 1, 6))
    assert marked() == [5]
    desk.go_to("2027-01-07 22:00")
    desk.night()
    assert marked() == []
