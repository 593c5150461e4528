import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from calendars.rights import Actor
from execution.models import Cursor, Run
from execution.status.deploying import week
from execution.status.deploying.deployment import Deployment
from execution.status.deploying.draft import Draft
from tests.desk import entry
from tests.installation import nightly
from tests.programs import user_with

WORKDAYS = {"daily": {}, "on_holiday": "skip"}
WEEKEND = {"weekly": {"weekdays": ["sat", "sun"]}}
REPORTS = [{"code": "sales", "source": "erp", "sql": "select 1"}]


def previewed(*entries, prune=False, **sections):
    deployment = Deployment(json.dumps({"entries": entries, **sections}), Actor.local(), prune=prune)
    deployment.preview(force=False)
    return deployment


def said(*entries, **sections):
    deployment = previewed(*entries, **sections)
    return deployment.problems + deployment.consequences


def at(time):
    return {"cron": f"0 {time} * * *"}


def offer(*users, **more):
    groups = [{"user": user, "steps": [{}]} for user in users]
    return {"code": "lists", "report": "sales", "roles": ["report user"], "schedules": [at(8)], "groups": groups} | more


def test_slots_are_added_removed_and_moved(desk):
    previewed(entry("a", at(10)), entry("b", WEEKEND)).apply(force=False)
    assert said(entry("a", at(14)), nightly("c"), nightly("d"), prune=True) == [
        "a: 7 slots are moved: Tue 5 Jan 10:00 to Tue 5 Jan 14:00, Wed 6 Jan 10:00 to Wed 6 Jan 14:00, "
        "Thu 7 Jan 10:00 to Thu 7 Jan 14:00 and 4 more. 1 slot is added: Mon 4 Jan 14:00.",
        "b: 2 slots are removed: the night of Sat 9 Jan, the night of Sun 10 Jan.",
        "c, d: 8 slots are added: the night of Mon 4 Jan, the night of Tue 5 Jan, the night of Wed 6 Jan and 5 more.",
    ]


def test_a_change_that_leaves_the_runs_alone_has_no_consequences(desk):
    desk.apply(entry("a", at(10), {"every": "1min"}))
    assert said(entry("a", at(10), {"every": "1min"}, name="Stock")) == []


def test_dense_slots_are_counted_and_a_past_one_off_is_added(desk):
    desk.apply(entry("a", {"every": "1min"}))
    assert said(entry("a", {"every": "2min"}), entry("b", {"once": {"at": "2027-01-01 08:00"}})) == [
        "a: There will be 5,399 slots instead of 10,799.",
        "b: 1 slot is added: Fri 1 Jan 08:00.",
    ]


def test_a_companys_holidays_take_slots_from_an_entry_that_the_file_does_not_name(desk):
    companies = [{"code": "AT01"}, {"code": "DE01"}]
    desk.apply(entry("a", WORKDAYS, companies="all"), companies=companies, site={"holidays": "DE-HH"})
    assert said(companies=[{"code": "AT01", "holidays": "AT"}]) == [
        "a (AT01): 1 slot is removed: the night of Wed 6 Jan."
    ]


@pytest.mark.parametrize("few", [0, 200], ids=["large calendar", "small calendar"])
def test_what_it_says_will_be_blocked_is_blocked(desk, monkeypatch, few):
    monkeypatch.setattr(week, "FEW_ENTRIES", few)
    desk.apply(nightly("a"), nightly("b", needs=["a"]), nightly("c", needs=["b"]), nightly("other"))
    deployment = previewed(entry("a", WEEKEND))
    foreseen = {(each.entry, day, each.state) for each in deployment.week.outcomes for day in each.dates}
    assert deployment.problems[0].startswith("b will be blocked on Mon 4 Jan, Tue 5 Jan, Wed 6 Jan and 3 more. ")
    assert deployment.week.is_whole == bool(few)
    deployment.apply(force=False)
    assert "b will no longer be blocked on Mon 4 Jan, Tue 5 Jan, Wed 6 Jan and 3 more." in said(nightly("a"))
    for day in range(4, 12):
        desk.go_to(f"2027-01-{day:02} 22:00")
        desk.night()
    assert {(run.entry_code, run.date, run.state) for run in Run.objects.all() if run.is_problem} == foreseen


def test_a_new_entry_and_a_new_order_are_played_too(desk):
    user_with("anna", "report user"), user_with("ben")
    desk.apply(nightly("a", enabled=False), offer("anna"), reports=REPORTS)
    deployment = previewed(nightly("b", needs=[{"entry": "a", "for": "latest"}]), offer("anna", "ben"))
    assert [(each.entry, each.state) for each in deployment.week.outcomes] == [("b", "blocked"), ("lists", "blocked")]
    assert deployment.consequences[1].startswith("lists (ben): 7 slots are added")


def test_it_says_how_far_it_has_played(desk, monkeypatch):
    monkeypatch.setattr(week, "MOST_RUNS", 3)
    assert "only those up to Tue 5 Jan 2027 were checked" in said(nightly("a"))[-1]


def test_a_preview_only_reads_and_has_the_cursors_that_applying_makes(desk):
    user_with("anna", "report user"), user_with("ben", "report user")
    first = [entry("a", WORKDAYS, companies="all"), entry("b", at(13)), entry("c", at(9)), offer("anna")]
    previewed(*first, reports=REPORTS, companies=[{"code": "DE01"}], site={"holidays": "DE-HH"}).apply(force=False)
    desk.go_to("2027-01-05 12:00")
    with CaptureQueriesContext(connection) as queries:
        deployment = previewed(
            first[0],
            entry("b", at(15), WORKDAYS),
            offer("anna", "ben", schedules=[at(7)]),
            prune=True,
            companies=[{"code": "AT01", "holidays": "AT"}],
            calendars=[{"code": "firm", "closed": ["2027-01-05"]}],
            site={"holidays": "firm", "night_window": "22:00-05:00"},
        )
    assert deployment.week.slots
    # Django checks the site's constraint within a savepoint, but only inside a transaction such as this test's.
    statements = [query["sql"].lstrip().upper() for query in queries if "SAVEPOINT" not in query["sql"]]
    assert len(queries) - len(statements) == 2
    assert [each for each in statements if not each.startswith("SELECT") or "FOR UPDATE" in each] == []

    def ahead(cursors):
        found = ((each.entry_code, each.group, each.company, each.next_at or each.next_date) for each in cursors)
        return {each for each in found if each[-1]}

    draft = Draft(deployment.plan)
    with draft.known():
        foreseen = ahead(draft.cursors_after(list(Cursor.objects.all())))
    deployment.apply(force=False)
    assert ahead(Cursor.objects.all()) == foreseen


def test_a_night_that_has_run_gets_no_slot(desk):
    previewed(nightly("old")).apply(force=False)
    desk.night()
    assert said(nightly("new"))[0].startswith("new: 7 slots are added: the night of Tue 5 Jan,")
