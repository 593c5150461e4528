"""One entry on one date, with what can be done to it by hand."""

from datetime import date

from django.core.exceptions import PermissionDenied
from django.db.models import Min
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from calendars.admin.page import render
from calendars.documents.faults import Refused
from calendars.models import Entry
from calendars.rights import Actor
from execution import clock
from execution.admin import ways_back
from execution.admin.dates import DateForm
from execution.models import Cursor
from execution.policy.intervening import Target
from execution.policy.timing import DAY, Timing
from execution.runs import interventions
from execution.templatetags.interventions import LABELS, RIGHTS, question_url, target

MEANINGS = {
    "skip": "It does not run, and that is no problem. What needs it is skipped too.",
    "hold": "It waits until a time, or until it is released. What needs it waits too.",
    "done": "It counts as succeeded, and does not run. What needs it goes on.",
}


def page(request: HttpRequest, code: str) -> HttpResponse:
    actor = Actor.of(request.user)
    if not (kinds := [kind for kind, right in RIGHTS.items() if actor.may(right, code)]):
        raise PermissionDenied
    entry, form = get_object_or_404(Entry, code=code.replace("\0", "")), DateForm(request.GET)
    offers, refusals, day = [], [], None
    if form.is_valid():
        day = form.cleaned_data["date"] or _next_date(entry.code)
        form = DateForm({"date": day.isoformat()})
        for kind in kinds:
            try:
                interventions.plan(kind, [Target(entry.code, day)], actor)
                url = question_url(kind, [target(entry.code, day)], f"{request.path}?date={day}")
                offers.append((LABELS[kind], url, MEANINGS[kind]))
            except Refused as refusal:
                refusals.append(str(refusal))
    return render(
        request,
        "by_hand/slot.html",
        f"Skip, hold or mark as done: {entry}",
        entry=entry,
        form=form,
        day=day,
        before=day and day - DAY,
        after=day and day + DAY,
        offers=offers,
        refusals=refusals[:1],
        back=ways_back.to_entry(entry, actor),
    )


def _next_date(code: str) -> date:
    """That of its next slot, or else today."""
    timing, now = Timing(), clock.now()
    night, at = Cursor.objects.filter(entry_code=code, active=True).aggregate(Min("next_date"), Min("next_at")).values()
    dates = [night and max(night, timing.tonight(now)), at and timing.today(max(at, now))]
    return min(filter(None, dates), default=timing.today(now))
