"""The entries that a user has rights for one by one. Without the list of all entries, this is their way to them."""

from django.http import HttpRequest, HttpResponse

from calendars.admin.page import render
from calendars.models import Entry
from calendars.rights import READ_LOG, START, Actor


def has_some(actor: Actor) -> bool:
    return bool(actor.granted(START) or actor.granted(READ_LOG))


def page(request: HttpRequest) -> HttpResponse:
    actor = Actor.of(request.user)
    entries = Entry.objects.filter(code__in={*actor.granted(START), *actor.granted(READ_LOG)}).order_by("name")
    rows = [(entry, actor.may(START, entry.code), actor.may(READ_LOG, entry.code)) for entry in entries]
    return render(request, "access/granted.html", "My entries", rows=rows)
