"""The orders that a release kept in their entry's revisions become records, with their schedules and runs."""

import json
from contextlib import closing

import yaml

from tests.installation import Installation
from tests.reporting import OFFER, SALES, make_sqlite, offer, step
from tests.upgrade.releases import installation_of

CHOICE = {"name": "country", "type": "choice", "choices": ["Germany", "France", "Peru"]}
ON_THE_PAGES = """
from django.contrib.auth.models import User
from django.test import Client
client = Client(HTTP_HOST="localhost")
client.force_login(User.objects.get(username="{user}"))
"""
ORDER = """
form = {"values.country": "France", "when": "nightly", "formats": "csv"}
assert client.post("/admin/offers/lists/", form).status_code == 302
"""
AFTERWARDS = """
from calendars.models import Group, Revision
from calendars.rights import Actor
from calendars.saving.entries import restore_entry
from execution.models import Cursor, Run
for code in ("lists", "gone"):
    restore_entry(Revision.objects.get(entry_code=code, number=1), Actor.local())
assert "Peru" in client.get("/admin/calendars/entry/code/lists/history/1/").text
assert "Peru" in client.get(f"/admin/execution/run/{Run.objects.filter(user_name='sales1').first().pk}/change/").text
print(*sorted(f"{group.entry_code}:{group.key}" for group in Group.objects.all()))
"""


def report(*choices):
    return SALES | {"parameters": [CHOICE | {"choices": choices}, *SALES["parameters"][1:]]}


def test_orders_keep_their_cursors_and_their_runs_are_repaired_or_run(own_server, tmp_path):
    home, url = tmp_path / "firm", own_server and own_server.fresh_url()
    source = {"SCHEDCAL_SOURCE_ERP": make_sqlite(tmp_path / "erp.sqlite")}
    old, site = installation_of("0.1.0", home, url), Installation(home, url)
    for each in (old, site):
        each.env |= source
    cursors = 'select id, "group", rule, next_date, accounted_date, active from execution_cursor order by id'
    with closing(old):
        old.manage("migrate")
        old.python(
            "from django.contrib.auth.models import Group, User\n"
            "role = Group.objects.create(name='Sales')\n"
            "for name in ('sales1', 'sales2'): role.user_set.create(username=name, is_staff=True)\n"
            "User.objects.create_superuser('admin')"
        )
        old.apply(offer(step(), step("Peru")), offer(code="gone"), reports=[report("Germany", "France", "Peru")])
        old.python(
            ON_THE_PAGES.format(user="sales2")
            + ORDER
            + "from schedcal.tasks import unregister_entry\nunregister_entry('gone')"
        )
        old.apply(reports=[report("Germany", "France")])
        assert sorted(run["state"] for run in old.json("nightrun", status=1)) == ["failed", "succeeded"]
        before = old.sql(cursors)

    with closing(site):
        site.manage("migrate")
        assert site.sql(cursors) == before
        exported = site.manage("export").stdout
        assert "can no longer be chosen" in yaml.safe_load(exported)["entries"][0]["groups"][0]["steps"][1]["stopped"]
        older = OFFER | {"groups": [{"user": "sales2", "steps": [step()]}]}
        refusal = site.manage("apply", "-", stdin=json.dumps({"entries": [older]}), status=1).stderr
        assert "sales2 (via the web pages) added group 1 of sales2" in refusal

        site.apply(OFFER | {"schedules": [{"monthly": {"day": 1}}]}, reports=[report("Germany", "France", "Peru")])
        rules = dict(site.sql("""select "group", rule from execution_cursor where entry_code = 'lists'"""))
        assert ("monthly" in rules["sales1/1"], "daily" in rules["sales2/1"]) == (True, True)
        site.manage("nightrun", "--repair")
        repair = max(site.runs("lists"), key=lambda run: run["id"])
        assert (repair["state"], ["peru" in path for path in repair["files"]]) == ("succeeded", [True])
        assert (
            site.python(ON_THE_PAGES.format(user="admin") + AFTERWARDS) == "gone:sales1/1 lists:sales1/1 lists:sales2/1"
        )
