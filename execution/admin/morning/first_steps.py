"""The first steps on Home, and the question before they are hidden."""

from typing import Any

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from calendars.admin.question import Question, ask
from calendars.models import Site
from calendars.rights import Actor
from execution.admin import ways_back
from execution.status import first_steps

HIDDEN = [
    "Home will no longer show them to anyone.",
    "You can still take any step later. Site settings has the night window and the alert address, "
    "and Connections says how to add a mail server or a database.",
]


def for_empty_site(actor: Actor, site: Site) -> dict[str, Any]:
    return _context(first_steps.first_steps(actor, site, has_entry=False), site)


def above_report(actor: Actor, site: Site, *, has_entry: bool) -> dict[str, Any]:
    """Nothing once they are all done, or hidden."""
    steps = [] if site.hides_first_steps else first_steps.first_steps(actor, site, has_entry=has_entry)
    if all(step.is_done for step in steps):
        return {}
    return _context(steps, site) | {"may_hide_first_steps": first_steps.may_set_up(actor)}


def _context(steps: list[first_steps.FirstStep], site: Site) -> dict[str, Any]:
    return {
        "first_steps": steps,
        "site": site,
        "sends_mail": settings.SENDS_MAIL,
        "env_file": settings.SCHEDCAL_HOME / ".env",
    }


@require_POST
def hide(request: HttpRequest) -> HttpResponse:
    if not first_steps.may_set_up(Actor.of(request.user)):
        raise PermissionDenied
    if asking := ask(request, Question("Hide the first steps?", HIDDEN, "Hide them", ways_back.home())):
        return asking
    first_steps.hide()
    return redirect("admin:index")
