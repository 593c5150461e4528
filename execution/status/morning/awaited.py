"""The files that runs are waiting for now."""

from dataclasses import dataclass
from datetime import datetime

from execution.models import FileWait
from execution.status.file_times import FileTimes
from execution.status.morning.night import OneNight


@dataclass(frozen=True)
class AwaitedFile:
    wait: FileWait
    usually: datetime | None
    is_late: bool


def awaited_files(night: OneNight) -> list[AwaitedFile]:
    """The longest wait first."""
    if not night.awaits_files:
        return []
    times, found = FileTimes(night.timing), []
    for wait in FileWait.objects.open().filter(night.of_its_runs).select_related("run"):
        usually = times.of_wait(wait.run, wait.name)
        found.append(AwaitedFile(wait, usually, usually is not None and usually < night.now))
    return found
