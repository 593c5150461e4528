import time
from collections.abc import Iterator
from contextlib import ExitStack

from benchmarks import schedulers
from benchmarks.lab import Lab
from benchmarks.workload import Figure, Row, Workload

SETTLING_SECONDS, WATCHED_SECONDS = 3, 30


def measure(lab: Lab) -> Iterator[Row]:
    cases = [(kind, lab.size(100_000)) for kind in schedulers.chosen(lab)]
    if "celery" in lab.peers:
        cases.append((schedulers.Celery, 0))
    with ExitStack() as stack:
        idlers = [stack.enter_context(schedulers.running(kind, lab, lab.database, crowd)) for kind, crowd in cases]
        time.sleep(SETTLING_SECONDS)
        before = [idler.processor_seconds() for idler in idlers]
        time.sleep(WATCHED_SECONDS)
        after = [idler.processor_seconds() for idler in idlers]
        for idler, (_, crowd), first, last in zip(idlers, cases, before, after, strict=True):
            sizes = [process.memory_full_info().pss / 2**20 for process in idler.processes()]
            figures = (100 * (last - first) / WATCHED_SECONDS, sum(sizes), len(sizes))
            yield Row((idler.name, lab.database, f"{crowd:,}"), figures)


IDLE = Workload(
    "An idle engine",
    f"All processes of each scheduler, after a few jobs. They idle side by side for {WATCHED_SECONDS} s. "
    "The servers of Redis and PostgreSQL are not counted.",
    ["Scheduler", "Database", "Schedules"],
    [Figure("% of a core", 2), Figure("PSS, MiB"), Figure("Processes")],
    measure,
    has_peers=True,
)
