from collections.abc import Iterator

from benchmarks import big_database, entries
from benchmarks.lab import WORKERS, Lab, timed_command
from benchmarks.workload import Figure, Row, Workload


def night_seconds(lab: Lab, count: int) -> float:
    with lab.installation() as site:
        nightly = [entries.entry(f"job{number}", {"daily": {}}, sequence=number % 17 * 10) for number in range(count)]
        big_database.apply(site, {"entries": nightly})
        seconds, summary = timed_command(site, "nightrun", "--workers", WORKERS)
        if site.sql("select count(*) from execution_run where state = 'succeeded'") != [(count,)]:
            raise RuntimeError(f"{count} runs should have succeeded. {summary}")
    return seconds


def measure(lab: Lab) -> Iterator[Row]:
    times = {count: night_seconds(lab, count) for count in map(lab.size, (0, 1000, 10_000))}
    for count, seconds in times.items():
        yield Row((lab.database, f"{count:,}"), (seconds, seconds / times[lab.size(1000)]))


NIGHT = Workload(
    "A night run",
    "`nightrun` with two workers, from its start to its exit. The entries have one `python` step and 17 sequences.",
    ["Database", "Entries"],
    [Figure("Seconds", 2), Figure("Times the second row", 1)],
    measure,
)
