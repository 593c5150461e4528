"""The parts of the home page that are a user's own: their reports, and the entries that they have rights for."""

from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db.models import OuterRef, QuerySet, Subquery

from calendars.models import Entry, Group
from calendars.models.site import company_names
from calendars.rights import HOLD, MARK_DONE, READ_LOG, SKIP, START
from execution import clock
from execution.access.offers import offered_to
from execution.admin.clerk.cards import cards_of
from execution.models import Run, State
from execution.policy.timing import Timing
from execution.steps.reports.access import lists_of, runs_of
from execution.templatetags.viewer import Viewer

MOST_SHOWN = 8
FRESH = timedelta(days=7)


def reports_of(user: User, *, only_if_ordered: bool) -> dict[str, Any] | None:
    """None for a user who has nothing to do with reports."""
    has_orders = Group.objects.filter(user=user).exists()
    if not has_orders and (only_if_ordered or not any(each.enabled for each in offered_to(user))):
        return None
    runs = runs_of(user).filter(user_name=user.username, created__gte=clock.now() - FRESH).order_by("-id")
    # Only an order's latest run matters: a failure is old news once a later list is there.
    latest = {(run.entry_code, run.group, run.company): run for run in reversed(runs.exclude(group="")[:200])}
    bad = [run for run in latest.values() if run.ended and run.state not in (State.SUCCEEDED, State.SKIPPED)]
    return {
        "lists": lists_of(user).filter(user=user).order_by("-id")[:MOST_SHOWN],
        "failures": bad[:MOST_SHOWN],
        "orders": cards_of(user),
        "company_names": company_names(),
    }


def granted_entries(viewer: Viewer) -> list[tuple[Entry, bool, bool]]:
    codes = viewer.actor.granted(START, READ_LOG, SKIP, HOLD, MARK_DONE)
    return with_rights(Entry.objects.filter(code__in=codes), viewer) if codes else []


def with_rights(entries: QuerySet[Entry], viewer: Viewer, most: int | None = None) -> list[tuple[Entry, bool, bool]]:
    """Each with whether the user may start it, and read its log.

    `own_state` is that of the user's last start of it for today. They see that without the right to its log.
    """
    today = Timing().today(clock.now())
    own = Run.objects.filter(entry_code=OuterRef("code"), date=today, started_by=viewer.actor.signature)
    found = entries.annotate(own_state=Subquery(own.order_by("-id").values("state")[:1])).order_by("name")[:most]
    return [(each, viewer.may(START, each.code), viewer.may(READ_LOG, each.code)) for each in found]
