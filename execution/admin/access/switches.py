"""The page that pauses work, switches integrations, and declares a database production or a test system."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from calendars.admin.page import permitted, refusals_as_messages, render
from calendars.models import Category
from calendars.rights import SWITCH, Actor
from execution.models import Pause, Run
from execution.readiness import pauses, switches
from execution.runs import log


def page(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        _switch(request, permitted(request, SWITCH))
        return redirect("admin:switches")
    may_switch = Actor.of(request.user).may(SWITCH)
    if not may_switch:
        permitted(request, "execution.view_switches")
    return render(
        request,
        "access/switches.html",
        "Switches",
        reading=switches.read(),
        are_on=switches.integrations_are_on(),
        environment_allows=switches.environment_allows_integrations(),
        may_switch=may_switch,
        pauses=Pause.objects.order_by("category"),
        categories=Category.objects.all(),
        running=Run.objects.running().count(),
    )


def _switch(request: HttpRequest, actor: Actor) -> None:
    with refusals_as_messages(request):
        if (kind := request.POST.get("declare")) in ("production", "test"):
            switches.declare(actor, test_system=kind == "test")
            messages.success(request, f"This database is now {'a test system' if kind == 'test' else 'production'}.")
        elif (position := request.POST.get("integrations")) in ("on", "off"):
            switches.set_integrations(position == "on", actor)
            messages.success(request, f"Integrations were switched {position}.")
        elif "pause" in request.POST:
            messages.success(request, f"{pauses.pause(log.printable(request.POST.get('category', '')), actor)}.")
        elif "resume" in request.POST:
            pauses.resume(log.printable(request.POST["resume"]), actor)
            messages.success(request, "The pause was lifted.")
