"""The way to the entries and runs that a user may act on, without the list of all entries or the log."""

from django.db.models import Q
from django.http import HttpRequest, HttpResponse

from calendars.admin.lists.paging import paged
from calendars.admin.page import render
from calendars.models import Entry
from calendars.rights import FOR_SINGLE_ENTRIES, HOLD, MARK_DONE, READ_LOG, SKIP, START, STOP, Actor
from execution.admin.morning.personal import granted_entries, with_rights
from execution.runs import log
from execution.templatetags.viewer import Viewer

MOST_SHOWN = 100


def has_some(actor: Actor) -> bool:
    stops_unseen = actor.may(STOP) and not actor.may(READ_LOG)
    return stops_unseen or _acts_unseen(actor) or bool(actor.granted(*FOR_SINGLE_ENTRIES))


def page(request: HttpRequest) -> HttpResponse:
    viewer, query = Viewer.of(request), log.printable(request.GET.get("q", ""))[:200]
    actor = viewer.actor
    if lists_all := _acts_unseen(actor):
        found = Entry.objects.filter(Q(code__icontains=query) | Q(name__icontains=query))
        entries = with_rights(found, viewer, MOST_SHOWN + 1)
    else:
        entries = granted_entries(viewer)
    stoppable = log.runs_for(actor, STOP).open()
    return render(
        request,
        "access/granted.html",
        "My entries",
        entries=entries[:MOST_SHOWN] if lists_all else entries,
        has_more=lists_all and len(entries) > MOST_SHOWN,
        query=query if lists_all else "",
        may_stop=actor.may_for_some(STOP),
        page=paged(request, stoppable.order_by("id"), MOST_SHOWN),
    )


def _acts_unseen(actor: Actor) -> bool:
    return any(map(actor.may, (START, SKIP, HOLD, MARK_DONE))) and not actor.may("calendars.view_entry")
