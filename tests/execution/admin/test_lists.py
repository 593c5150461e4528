"""What holds for the entry list, the log and the pending report alike."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from calendars.models import Site
from tests.desk import entry

PAGES = ["/admin/calendars/entry/", "/admin/execution/run/", "/admin/pending/?date=2027-01-06"]


@pytest.mark.parametrize("path", PAGES)
def test_the_number_of_queries_does_not_grow_with_the_rows(desk, admin_client, path):
    counts = []
    for size in (3, 40):
        schedules = ({"daily": {}}, {"daily": {"at": "06:00"}}, {"every": "1h"})
        desk.apply(*(entry(f"e{size}-{n}", *schedules, category="A") for n in range(size)), categories=[{"code": "A"}])
        desk.night()
        for n in range(size):
            desk.start(f"e{size}-{n}", override="Once more")
        admin_client.get(path)
        with CaptureQueriesContext(connection) as queries:
            assert f"e{size}-2" in admin_client.get(path).text
        # The switches are read again by the clock, not by the rows.
        counts.append(sum("execution_switches" not in query["sql"] for query in queries))
    assert counts[0] == counts[1]


def test_a_rule_in_berlin_on_a_site_in_utc_reads_the_same_on_every_page_and_its_zone_is_named(desk, admin_client):
    site = Site.current()
    site.time_zone = "UTC"
    site.save()
    desk.apply(entry("a", {"daily": {"at": "14:00"}, "timezone": "Europe/Berlin"}))
    desk.go_to("2027-01-04 14:00")
    desk.work(desk.engine())
    pages = [admin_client.get(path).text for path in PAGES]
    for page in pages:
        assert "13:00:00" in page
        assert "14:00:00" not in page
        assert "Times are in UTC" in page
    assert "14:00 (Europe/Berlin)" in pages[0]
