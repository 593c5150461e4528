"""What a workload can ask of a scheduler, be it schedcal or a peer."""

import itertools
import time
from abc import ABC, abstractmethod
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen

import psutil

from benchmarks.job import read_marks
from benchmarks.lab import WORKERS, Lab

PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Outcome:
    """For each job that ran, the seconds from its due time to its first line, in rising order."""

    lateness: list[float]
    lost_or_doubled: int


class Scheduler(ABC):
    name: str
    marks: Path
    # How long before its due time a job must have been stored, for this scheduler to know of it by then.
    notice_seconds = 1.0
    # The lateness workload spreads its jobs over this span.
    spread_seconds = 10.0

    def __init__(self, lab: Lab, database: str, stack: ExitStack) -> None:
        self.lab, self.database, self.stack = lab, database, stack
        self.leaders: list[Popen[bytes]] = []
        self._batches = itertools.count()

    @abstractmethod
    def add_daily(self, count: int) -> None:
        """Schedules that are not due within the hour."""

    @abstractmethod
    def add_once(self, jobs: dict[str, float]) -> None:
        """The jobs' names, with their due times in seconds since the epoch."""

    @abstractmethod
    def launch(self) -> None:
        """Start its processes, and put them in `leaders`."""

    def start(self) -> None:
        """Returns once it has run a few jobs."""
        jobs = {f"warm{number}": time.time() for number in range(2 * WORKERS)}
        self.add_at_once(jobs)
        self.launch()
        self._outcome(jobs)

    def add_at_once(self, jobs: dict[str, float]) -> None:
        self.add_once(jobs)

    def run(self, offsets: list[float]) -> Outcome:
        """Jobs that are due at these seconds after a near instant. If storing them was too slow, it begins again."""
        allowance = 2 + len(offsets) / 400
        while True:
            batch, stored_by = next(self._batches), time.time() + allowance
            first = round(stored_by + self.notice_seconds, 3)
            jobs = {f"job{batch}-{number}": round(first + offset, 3) for number, offset in enumerate(offsets)}
            self.add_once(jobs)
            in_time, outcome = time.time() <= stored_by, self._outcome(jobs)
            if in_time:
                return outcome
            allowance *= 2

    def processes(self) -> list[psutil.Process]:
        leaders = [psutil.Process(leader.pid) for leader in self.leaders]
        return [member for leader in leaders for member in (leader, *leader.children(recursive=True))]

    def processor_seconds(self) -> float:
        seconds = 0.0
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                times = process.cpu_times()
                seconds += times.user + times.system + times.children_user + times.children_system
        return seconds

    def _outcome(self, jobs: dict[str, float]) -> Outcome:
        last_due = max(jobs.values())
        time.sleep(max(0, last_due - time.time()))
        while True:
            time.sleep(0.5)
            marks = [(name, at) for name, at in read_marks(self.marks) if name in jobs]
            first_runs = dict(reversed(marks))
            has_died = any(leader.poll() is not None for leader in self.leaders)
            if has_died or len(first_runs) == len(jobs) or time.time() > last_due + PATIENCE_SECONDS:
                break
        if has_died or not marks:
            logs = "\n".join(log.read_text()[-2000:] for log in self.marks.parent.glob("*.log"))
            raise RuntimeError(f"{self.name} has died, or ran nothing:\n{logs}")
        lost, doubled = len(jobs) - len(first_runs), len(marks) - len(first_runs)
        return Outcome(sorted(at - jobs[name] for name, at in first_runs.items()), lost + doubled)
