"""Where a page leads afterwards, as far as its user may go there. A way back is a label and an address."""

from django.http import HttpRequest
from django.urls import reverse

from calendars.models import Entry
from calendars.rights import READ_LOG, Actor
from execution.models import Run


def home() -> tuple[str, str]:
    return "Home", reverse("admin:index")


def to_entry(entry: Entry, actor: Actor) -> tuple[str, str]:
    if actor.may("calendars.view_entry"):
        return str(entry), reverse("admin:entry_overview", args=[entry.pk])
    return "My entries", reverse("admin:my_entries")


def to_run(run: Run, actor: Actor) -> tuple[str, str]:
    if actor.may(READ_LOG, run.entry_code, run.company):
        return str(run), reverse("admin:execution_run_change", args=[run.pk])
    return home()


def asked_for(request: HttpRequest) -> str:
    """The address in the field `next`, if it is one of these pages."""
    address = request.POST.get("next") or request.GET.get("next", "")
    return address if address.startswith("/admin/") and address.isprintable() else ""
