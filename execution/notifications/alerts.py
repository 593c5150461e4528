"""Remembers a lane's problems, and decides which of them are news."""

import re
import zlib
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from enum import Enum

from django.db.models import Q

from calendars.models import Site
from execution import clock
from execution.models import PROBLEMS, Run, State, Trigger
from execution.models.causes import OVERLAPS
from execution.models.messages import AlertState
from execution.models.problems import ProblemLink
from execution.notifications.grouping import cause_key

SKIPS_IN_A_ROW = 3
NEW_CAUSE_AFTER, REMIND_AFTER = timedelta(hours=1), timedelta(days=7)
MOST_CAUSES = 20
# The times, ids and counts in a step's own error differ from run to run, and are no reason for another mail.
NUMBERS = re.compile(r"[\w-]*\d[\w-]*")


class AlertKind(Enum):
    PROBLEM = "problem"
    NEW_CAUSE = "new cause"
    REMINDER = "reminder"
    RECOVERY = "recovery"


@dataclass(frozen=True)
class News:
    kind: AlertKind
    since: datetime
    count: int
    # For a recovery, what it has recovered from.
    states: tuple[str, ...] = ()


def is_problem(run: Run) -> bool:
    """A skip counts only where the run before was in the way: the others are what the entry asked for."""
    return run.is_problem or (run.state == State.SKIPPED and run.cause_code in OVERLAPS)


def note_problem(run: Run) -> News | None:
    now = clock.now()
    alert, _ = AlertState.objects.select_for_update().get_or_create(
        **AlertState.lane_of(run), defaults={"since": now, "latest": now}
    )
    alert.count, alert.latest = alert.count + run.slots, now
    audience = zlib.crc32(ascii([run.definition.notify, Site.current().alert_to]).encode())
    if audience != alert.audience:
        alert.audience, alert.told = audience, None
    cause = zlib.crc32(NUMBERS.sub("", " ".join(cause_key(run)[1:])).encode())
    night = _night_of(run)
    is_another_night = alert.told and night and night != alert.night_told
    if kind := _news(alert, run, cause, now) or (AlertKind.REMINDER if is_another_night else None):
        alert.night_told = night or alert.night_told
        causes = {cause, *alert.causes.get(run.state, [])[: MOST_CAUSES - 1]}
        alert.told, alert.causes[run.state] = now, list(causes)
    alert.save()
    return kind and News(kind, alert.since, alert.count)


def _night_of(run: Run) -> date | None:
    """The night run that took a slot, or the date of a timed one or a file. An interval's next slot does its work."""
    if run.trigger == Trigger.ARRIVAL:
        return run.date
    if not run.slot or run.repair:
        return None
    if run.night:
        return run.night.date
    return None if run.definition.has_interval(run.group) else run.date


def _news(alert: AlertState, run: Run, cause: int, now: datetime) -> AlertKind | None:
    state = run.state
    if alert.told is None:
        return None if not run.is_problem and alert.count < SKIPS_IN_A_ROW else AlertKind.PROBLEM
    if (state not in alert.causes or run.arrival_id) and run.is_problem:
        return AlertKind.NEW_CAUSE
    told, silence = alert.causes.get(state, [cause]), now - alert.told
    # The wait doubles, since some messages never read the same twice.
    if cause not in told and silence >= NEW_CAUSE_AFTER * 2 ** (len(told) - 1):
        return AlertKind.NEW_CAUSE
    return AlertKind.REMINDER if silence >= REMIND_AFTER and not _is_in_hand(alert, run) else None


def _is_in_hand(alert: AlertState, run: Run) -> bool:
    """Whether someone has taken one of the problems that this lane has had since its last success."""
    lane = Q(run__entry_code=run.entry_code, run__company=run.company)
    lane &= Q(run__group=run.group) if run.entry_code else Q(run__name=run.name)
    return ProblemLink.objects.in_hand().filter(lane, record__taken__gte=alert.since).exists()


def note_skip(run: Run) -> None:
    """Skipping a lane's latest failure by hand ends its alert. Nothing has recovered, so nobody is told."""
    later = Run.objects.in_lane_of(run).filter(pk__gt=run.repair_of_id or run.pk).in_states(*PROBLEMS)
    if not later.unrepaired().exists():
        AlertState.objects.filter(**AlertState.lane_of(run)).delete()


def note_success(run: Run) -> News | None:
    if (alert := AlertState.objects.select_for_update().filter(**AlertState.lane_of(run)).first()) is None:
        return None
    if alert.causes.keys() <= {State.SKIPPED} and run.started and alert.latest >= run.started:
        return None  # This run is itself the one that was in the way.
    if run.variant or run.catch_up_id:
        # The alert is stored a moment after the end of its first run.
        since = Q(ended__gte=alert.since - timedelta(minutes=1)) | Q(arrival__isnull=False)
        bad = Run.objects.in_lane_of(run).filter(since, problem_link__record__closed=None).in_states(*PROBLEMS)
        if bad.unrepaired().not_made_good().exists():
            return None  # It has done other work than what failed.
    alert.delete()
    # Slots are found missed just before the latest one is made up.
    is_catching_up = alert.causes.keys() == {State.MISSED} and clock.now() - alert.since < timedelta(hours=12)
    news = News(AlertKind.RECOVERY, alert.since, alert.count, tuple(alert.causes))
    return news if alert.told and not is_catching_up else None
