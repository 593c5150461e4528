"""Prunes this data folder's log files."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from django.utils import timezone

from execution.retention.sweep import Sweep
from execution.retention.terms import Terms
from execution.runs import logfiles

KEPT_AT_EACH_END = 2 * 2**20
CUT = b"[... The middle of this month is no longer kept. ...]\n"


def prune_log_files(sweep: Sweep, terms: Terms) -> None:
    for path, is_over in past_log_files(sweep, terms):
        if is_over:
            path.unlink()
            sweep.removed["log files"] += 1
            with suppress(OSError):
                path.parent.rmdir()
        elif path.stat().st_size > 2 * KEPT_AT_EACH_END + len(CUT):
            _shorten(path)
            sweep.removed["middles of long log files"] += 1


def past_log_files(sweep: Sweep, terms: Terms) -> Iterator[tuple[Path, bool]]:
    """Each with whether its time is over. A file of this month is still being written."""
    for path in sorted(logfiles.folder().glob("[0-9][0-9][0-9][0-9]-[0-9][0-9]/*.log")):
        if (end := _end_of(path.parent.name)) and end <= sweep.now - timedelta(minutes=1):
            yield path, end < sweep.now - terms.of(path.stem).keep_log_files


def _end_of(month: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        first = datetime.strptime(month, "%Y-%m").replace(tzinfo=timezone.get_default_timezone())
        return (first + timedelta(days=31)).replace(day=1)
    return None


def _shorten(path: Path) -> None:
    with path.open("rb") as file:
        head = file.read(KEPT_AT_EACH_END)
        file.seek(-KEPT_AT_EACH_END, 2)
        tail = file.read()
    shorter = path.with_suffix(".shorter")
    shorter.write_bytes(head[: head.rfind(b"\n") + 1] + CUT + tail.partition(b"\n")[2])
    shorter.replace(path)
