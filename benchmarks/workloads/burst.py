from collections.abc import Iterator

from benchmarks import schedulers
from benchmarks.lab import Lab
from benchmarks.workload import Figure, Row, Workload


def measure(lab: Lab) -> Iterator[Row]:
    jobs = lab.size(1000)
    for database in lab.databases:
        for kind in schedulers.chosen(lab):
            with schedulers.running(kind, lab, database) as scheduler:
                outcome = scheduler.run([0] * jobs)
            first, last = outcome.lateness[0], outcome.lateness[-1]
            rate = (len(outcome.lateness) - 1) / (last - first)
            yield Row((kind.name, database, f"{jobs:,}"), (rate, first, last, outcome.lost_or_doubled))


BURST = Workload(
    "Many jobs due at once",
    "One-off jobs with one due time, on two workers. The rate counts from the first job to the last. "
    "django-q2's times include the wait for its next look. The peers have their default settings, "
    "but keep their connections to PostgreSQL; django-q2 has schedcal's options for SQLite, "
    "and APScheduler does not drop late jobs.",
    ["Scheduler", "Database", "Jobs"],
    [Figure("Jobs/s"), Figure("Due to first, s", 2), Figure("Due to last, s", 2), Figure("Lost or doubled", 0, sum)],
    measure,
    has_peers=True,
)
