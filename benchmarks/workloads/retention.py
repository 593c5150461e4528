import json
from collections.abc import Iterator

from benchmarks import big_database
from benchmarks.lab import Lab, timed_command
from benchmarks.workload import Figure, Row, Workload

DAYS, REMOVED_DAYS = 400, 20
CODE = f"from benchmarks.pruning_work import measure; measure({DAYS}, {REMOVED_DAYS})"


def measure(lab: Lab) -> Iterator[Row]:
    count = lab.size(2500)
    with lab.installation() as site:
        big_database.fill(site, count, DAYS)
        _, printed = timed_command(site, "shell", "-v", 0, "-c", CODE)
        ((left,),) = site.sql("select count(*) from execution_run")
    for work, seconds in json.loads(printed).items():
        yield Row((work, lab.database, f"{count * DAYS:,}", f"{left:,}"), (seconds,))


RETENTION = Workload(
    "Monitoring and pruning",
    f"Each entry has one run of one step on each of the last {DAYS} days.",
    ["Work", "Database", "Runs before", "Runs after"],
    [Figure("Seconds", 2)],
    measure,
)
