"""Showing a repair, and starting it: for a night, and for one run."""

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from calendars.admin.page import permitted, refusals_as_messages, render
from calendars.phrases import counted, spelled
from calendars.rights import READ_LOG, START, Actor
from execution.admin import ways_back
from execution.admin.dates import read_date
from execution.engine import recovery
from execution.models import Run
from execution.policy.nights import runs_of_night
from execution.policy.repair import blockers
from execution.runs.repair import Repair
from execution.status import repair

MOST_LISTED = 500


def night(request: HttpRequest, day: str) -> HttpResponse:
    actor = Actor.of(request.user)
    if not (actor.may_repair_nights or (request.method != "POST" and actor.may(READ_LOG))):
        raise PermissionDenied
    if (asked := read_date(day)) is None:
        raise Http404
    category = (request.POST.get("category") or request.GET.get("category", "")).replace("\0", "")
    if actor.may_repair_nights:
        recovery.bury_local_dead()  # A killed run can be confirmed only once it is lost.
    if request.method == "POST":
        confirmed = [int(pk) for pk in request.POST.getlist("confirm") if pk.isdecimal() and len(pk) < 19]
        with refusals_as_messages(request):
            made = repair.carry_out(asked, actor, category, confirmed, shown=request.POST.get("shown", ""))
            _tell(request, made, f"nightrun --repair --date {asked}")
        return redirect(ways_back.asked_for(request) or request.get_full_path())
    plan = repair.plan(asked, category, companies=actor.companies)
    unblocked = blockers.made_good([item.run for item in plan.items])
    for item in plan.items:
        item.unblocked = unblocked.get(item.run.pk)
    pks = {item.run.pk for item in plan.to_confirm}
    confirmed_plan = (
        {item.run.pk: item for item in repair.plan(asked, category, pks, companies=actor.companies).items}
        if pks
        else {}
    )
    left_out = [item for item in plan.left_out if not item.needs_confirming]
    released = {pk for pk, item in confirmed_plan.items() if not item.cause}
    repairs = runs_of_night(asked, category).filter(actor.companies.rows(), repair__gt=0)
    return render(
        request,
        "checks/repair.html",
        f"Repair the night of {spelled(asked)}" + (f", category {category}" if category else ""),
        plan=plan,
        reruns=plan.reruns[:MOST_LISTED],
        to_confirm=[(item, confirmed_plan.get(item.run.pk)) for item in plan.to_confirm],
        released=[item for item in left_out if item.run.pk in released][:MOST_LISTED],
        carried_on=plan.carried_on[:MOST_LISTED],
        left_out=[item for item in left_out if item.run.pk not in released][:MOST_LISTED],
        runs=repairs.order_by("rank", "id")[:MOST_LISTED] if actor.may(READ_LOG) else [],
        blocked_later=blockers.blocked_later(asked, actor.companies) if actor.may(READ_LOG) else {},
        under_way=repairs.open().exists(),
        may_repair=actor.may_repair_nights,
        back=ways_back.home(),
    )


@require_POST
def resume(request: HttpRequest, run_id: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=run_id)
    actor = permitted(request, START, run.entry_code, run.company)
    with refusals_as_messages(request):
        made = repair.resume(run, actor, confirmed="confirm" in request.POST)
        _tell(request, made, "engine")
        run = made.runs[-1]
    return redirect(ways_back.to_run(run, actor)[1])


def _tell(request: HttpRequest, made: Repair, command: str) -> None:
    count = len(made.runs)
    if made.lacks_an_engine:
        messages.warning(
            request, f"The repair waits for an engine or the next night run. To run it now: schedcal {command}"
        )
    elif count:
        messages.success(request, f"The repair has begun, with {counted(count)}.")
    else:
        messages.info(request, "The night goes on." if made.nights else "There was nothing to run again.")
    if count := len(made.plan.to_confirm):
        messages.warning(request, f"{counted(count, 'run is', 'runs are')} left out until someone confirms it.")
