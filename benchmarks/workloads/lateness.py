import random
from collections.abc import Iterator
from functools import partial
from statistics import median

from benchmarks import schedulers
from benchmarks.lab import Lab
from benchmarks.workload import Figure, Row, Workload

JOBS = 40
MOST_FOR_PEERS = 10_000
LABELS = ["Scheduler", "Database", "Other schedules"]
FIGURES = [
    Figure("Earliest, ms", 1, min),
    Figure("Median, ms", 1),
    Figure("Worst, ms", 1, max),
    Figure("Lost or doubled", 0, sum),
]
METHOD = (
    f"From the due time to the job's first line, for {JOBS} one-off jobs at random times within 10 s. "
    "For django-q2, which looks every 30 s, they lie within 25 s."
)


def measure(crowds: list[int], lab: Lab) -> Iterator[Row]:
    for crowd in crowds:
        for kind in schedulers.chosen(lab) if crowd <= MOST_FOR_PEERS else [schedulers.Schedcal]:
            chance = random.Random(0)
            with schedulers.running(kind, lab, lab.database, lab.size(crowd)) as scheduler:
                outcome = scheduler.run([chance.uniform(0, kind.spread_seconds) for _ in range(JOBS)])
            late = [1000 * seconds for seconds in outcome.lateness]
            labels = (kind.name, lab.database, f"{lab.size(crowd):,}")
            yield Row(labels, (late[0], median(late), late[-1], outcome.lost_or_doubled))


ALONE = Workload("Lateness", METHOD, LABELS, FIGURES, partial(measure, [0]), has_peers=True)
CROWD = Workload(
    "Lateness beside many schedules",
    f"{METHOD} The other schedules are daily, and none is due within the hour.",
    LABELS,
    FIGURES,
    partial(measure, [10_000, 100_000]),
    has_peers=True,
)
