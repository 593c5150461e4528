"""When a success does the work of a run that ended badly. Repairs, needs and leading entries must agree on this."""

from datetime import datetime

from execution.models import Run, State
from execution.policy.timing import Timing


def undone_since(bad: Run, timing: Timing) -> datetime:
    """A missed slot is recorded later than it was due, and may have been made good by hand in between."""
    return bad.started or min(bad.created, bad.due or timing.night_begins(bad.date))


def makes_good(other: Run, bad: Run, timing: Timing) -> bool:
    """`policy.nights.bad_runs` asks the log the same."""
    if other.state != State.SUCCEEDED or other.work != bad.work or not (other.ended and bad.ended):
        return False
    return other.pk > bad.pk or other.ended > undone_since(bad, timing)
