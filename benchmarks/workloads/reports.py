import time
from collections.abc import Iterator
from contextlib import suppress
from subprocess import Popen

import psutil

from benchmarks.lab import WORKERS, Lab
from benchmarks.visitor import Visitor
from benchmarks.workload import Figure, Row, Workload

ROWS_PER_PAGE = 100
SQL = """with recursive n(i) as (select 1 union all select i + 1 from n where i < {rows})
         select i as id, 'Müller ' || i as name, i * 0.25 as total, %(date)s as day, i % 7 as kind from n"""


def largest_process(night: Popen[bytes]) -> int:
    """In bytes. Returns when the night run has ended."""
    peak = 0
    while night.poll() is None:
        with suppress(psutil.Error):
            peak = max([peak, *(each.memory_info().rss for each in psutil.Process(night.pid).children(recursive=True))])
        time.sleep(0.1)
    return peak


def measure(lab: Lab) -> Iterator[Row]:
    rows = lab.size(1_000_000)
    with lab.installation() as site:
        site.env |= {"SCHEDCAL_SOURCE_ERP": lab.fresh_url(lab.database), "CUPS_SERVER": str(site.home / "none")}
        step = {"action": "report", "with": {"report": "large", "formats": ["csv", "xlsx"]}}
        entry = {"code": "large", "schedules": [{"daily": {}}], "steps": [step]}
        site.apply(entry, reports=[{"code": "large", "source": "erp", "sql": SQL.format(rows=rows)}])
        began = time.monotonic()
        peak = largest_process(site.start("nightrun", "--workers", WORKERS))
        seconds, (run,) = time.monotonic() - began, site.runs()
        if (run["state"], run["counters"], len(run["files"])) != ("succeeded", {"rows": rows}, 2):
            raise RuntimeError(f"The report was not made: {run}")
        visitor = Visitor(site)
        with visitor.fresh_server():
            visitor.milliseconds_for("lists/")
            last_page = visitor.milliseconds_for(f"lists/1/?page={-(-rows // ROWS_PER_PAGE)}", f"{rows:,}")
    yield Row((lab.database, f"{rows:,}"), (seconds, peak / 2**20, last_page))


REPORTS = Workload(
    "A large report",
    "One night run takes five columns to CSV and XLSX. The last page of the saved list is then opened over HTTP.",
    ["Source", "Rows"],
    [Figure("Seconds", 1), Figure("Largest process, MiB"), Figure("Last page, ms")],
    measure,
)
