"""A report of a million rows through a real night run: python -m tests.execution.reports.measure [sqlite|postgresql]"""

import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from tests.installation import Installation
from tests.postgres import running_server

ROWS = 1_000_000
SQL = f"""with recursive n(i) as (select 1 union all select i + 1 from n where i < {ROWS})
          select i as id, 'Müller ' || i as name, i * 0.25 as total, %(date)s as day, i % 7 as kind from n"""
OPEN_LAST_PAGE = """
import time
from django.contrib.auth.models import User
from django.test import Client
client = Client(SERVER_NAME="localhost")
client.force_login(User.objects.create_superuser("admin"))
client.get("/admin/lists/")
began = time.monotonic()
assert "of 1,000,000" in client.get("/admin/lists/1/?page=10000").text
print(f"{time.monotonic() - began:.2f} s")
"""


def largest_process(night):
    peak = 0
    while night.poll() is None:
        with suppress(psutil.Error):
            peak = max([peak, *(each.memory_info().rss for each in psutil.Process(night.pid).children(recursive=True))])
        time.sleep(0.1)
    return peak


def measure(kind):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        site, empty = Installation(Path(folder, "home")), Path(folder, "erp.sqlite")
        empty.touch()
        url = stack.enter_context(running_server()).url() if kind == "postgresql" else f"sqlite:///{empty}"
        site.env |= {"SCHEDCAL_SOURCE_ERP": url, "CUPS_SERVER": f"{folder}/none"}
        site.manage("migrate")
        step = {"action": "report", "with": {"report": "large", "formats": ["csv", "xlsx"]}}
        entry = {"code": "large", "schedules": [{"daily": {}}], "steps": [step]}
        site.apply(entry, reports=[{"code": "large", "source": "erp", "sql": SQL}])
        began = time.monotonic()
        peak = largest_process(site.start("nightrun"))
        took, (run,) = time.monotonic() - began, site.runs()
        assert (run["state"], run["counters"], len(run["files"])) == ("succeeded", {"rows": ROWS}, 2), run
        print(f"{kind}: {took:.0f} s, {peak / 2**20:.0f} MiB, last page in {site.python(OPEN_LAST_PAGE)}")


if __name__ == "__main__":
    for kind in sys.argv[1:] or ["sqlite", "postgresql"]:
        measure(kind)
