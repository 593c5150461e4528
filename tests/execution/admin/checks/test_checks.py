from django.urls import reverse
from django.utils.html import strip_tags

from calendars.models import Entry
from execution.engine import processes
from execution.models import Engine, Run, State
from execution.status.why.waiting import Waits
from tests.desk import entry

NIGHTLY = {"daily": {}}
NIGHT = "/admin/repair/2027-01-04/"


def test_the_repair_page_shows_and_one_click_repairs(desk, admin_client):
    desk.apply(entry("a", NIGHTLY, name="<b>Import</b>"), entry("lost", NIGHTLY))
    desk.outcomes = {"a": State.FAILED, "lost": State.LOST}
    desk.night()
    page = admin_client.get(NIGHT).text
    assert "&lt;b&gt;Import" in page
    assert "Left out until you confirm" in page
    assert Run.objects.count() == 2
    assert admin_client.post(NIGHT, {"next": "//example.org/"}).url == NIGHT
    page = admin_client.post(NIGHT, {"confirm": [desk.run("lost").pk, "x"]}, follow=True).text
    assert "The repair waits for an engine or the next night run. To run it now: schedcal nightrun --repair" in page
    assert list(Run.objects.open().values_list("entry_code", flat=True).order_by("id")) == ["a", "lost"]
    assert "No engine is running" in admin_client.get(reverse("admin:pending")).text
    assert Waits().of(desk.run("a")).endswith("Or run its night now: schedcal nightrun --repair --date 2027-01-04")
    assert admin_client.get("/admin/repair/2027-13-01/").status_code == 404
    assert "lies in the future" in admin_client.post("/admin/repair/2027-02-01/", follow=True).text


def test_the_repair_page_offers_the_run_of_a_killed_night_run_for_confirming(desk, admin_client):
    desk.apply(entry("a", NIGHTLY))
    desk.outcomes["a"] = State.RUNNING
    desk.night()
    Engine.objects.update(machine=processes.machine())
    assert "Left out until you confirm" in admin_client.get(NIGHT).text
    assert desk.run("a").state == State.LOST


def test_a_run_is_resumed_from_its_page_and_the_two_link_each_other(desk, admin_client):
    desk.apply(entry("a"))
    desk.outcomes["a"] = State.STOPPED
    (run,) = desk.start("a")
    desk.work(desk.engine())
    own, resume = (reverse(name, args=[run.pk]) for name in ("admin:execution_run_change", "admin:resume_run"))
    assert resume in admin_client.get(own).text
    later = admin_client.post(resume).url
    assert later != own
    assert own in admin_client.get(later).text
    page = admin_client.get(own).text
    assert later in page
    assert resume not in page


def test_preflight_and_why_answer_for_a_date_and_refuse_what_is_none(desk, admin_client):
    desk.apply(entry("a", NIGHTLY, needs=["b"]), entry("b", {"weekly": {"weekdays": ["fri"]}}))
    why = reverse("admin:entry_why", args=[Entry.objects.get(code="b").pk])
    assert "It needs b, which has no run for Mon 4 Jan 2027, and none is due." in strip_tags(
        admin_client.get(reverse("admin:preflight")).text
    )
    assert "no slot on this Tuesday" in admin_client.get(why, {"date": "2027-01-05"}).text
    for url in (why, reverse("admin:preflight")):
        assert "Enter a valid date" in admin_client.get(url, {"date": "soon"}).text
        assert "1970 to 2999" in admin_client.get(url, {"date": "9999-12-31"}).text
        assert admin_client.get(url, {"date": "2999-12-31"}).status_code == 200
