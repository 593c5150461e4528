"""The page on which a problem is taken, discussed, handed over and closed."""

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from calendars.admin.page import render
from calendars.admin.question import ANSWER, Question
from calendars.documents.faults import Refused
from calendars.models import Grant, Site
from calendars.phrases import counted, spelled
from calendars.rights import Actor, limited_users
from execution.admin import ways_back
from execution.models import Run
from execution.runs import log
from execution.runs.problems import LONGEST_TEXT, Action
from execution.status import problems
from execution.status.problems import RunProblem

MOST_NAMED = 30
READ_AGAIN = "Nothing was done yet. The problem has changed meanwhile, so read it again."


def page(request: HttpRequest, run_id: int) -> HttpResponse:
    actor = Actor.of(request.user)
    run, faults = get_object_or_404(log.readable_by(actor), pk=run_id), {}
    text = request.POST.get("text", "").replace("\r\n", "\n")
    if request.method == "POST":
        try:
            _act(request, run, actor, text)
            return redirect("admin:problem", run.pk)
        except Refused as refused:
            faults = {fault.place[0] if fault.place else "all": fault.message for fault in refused.faults}
    found = problems.problem_of(run, actor)
    question, runs, blocked = _question(found), found.readable(found.runs), found.readable(found.blocked)
    return render(
        request,
        "problems/page.html",
        question.title,
        problem=found,
        question=question,
        message=(runs or [run])[0].message,
        lists=[(name, its[:MOST_NAMED], len(its[MOST_NAMED:])) for name, its in (("Runs", runs), ("Blocked", blocked))],
        colleagues=_colleagues(found) if Action.HAND_OVER in found.actions else [],
        no_problem=problems.NO_PROBLEM,
        faults=faults,
        text=text,
        longest_text=LONGEST_TEXT,
        back=question.back,
    )


@transaction.atomic
def _act(request: HttpRequest, run: Run, actor: Actor, text: str) -> None:
    Site.lock()
    found = problems.problem_of(Run.objects.get(pk=run.pk), actor)
    if not found.may_handle:
        raise PermissionDenied
    if request.POST.get("action") not in Action.values:
        raise Refused("Press one of the buttons.")
    action = Action(request.POST["action"])
    # What is no longer possible is refused below, in words that say why.
    if action != Action.COMMENT and action in found.actions and request.POST.get(ANSWER) != _question(found).digest:
        raise Refused(READ_AGAIN)
    problems.handle(run, actor, action, text, request.POST.get("to", "") if action == Action.HAND_OVER else "")
    messages.success(request, f"You have {action.label} this problem.")


def _question(found: RunProblem) -> Question:
    run, owner = found.run, found.record.owner
    covers = counted(len(found.runs)) + (f", and {counted(len(found.blocked))} blocked" if found.blocked else "")
    consequences = [f"It covers {covers}.", f"{owner} has it in hand." if owner else "Nobody has taken it."]
    back = ways_back.home()
    return Question(f"Problem of {run}, for {spelled(run.date)}", consequences, "Take it", back)


def _colleagues(found: RunProblem) -> list[str]:
    """Those who may start or stop everything, or one of its entries, and are not limited to other companies."""
    rights = ("start_run", "stop_run")
    for_all = Q(is_superuser=True) | Q(groups__permissions__codename__in=rights)
    for_all |= Q(user_permissions__codename__in=rights)
    grants = Grant.objects.filter(Q(start_run=True) | Q(stop_run=True), entry__code__in=found.entry_codes)
    users = User.objects.filter(for_all | Q(groups__in=grants.values("role")), is_active=True)
    limited = limited_users().distinct()
    foreign = {
        each.username for each in limited if not all(code in Actor.of(each).companies for code in found.companies)
    }
    return sorted(set(users.values_list("username", flat=True)) - foreign - {found.record.owner})
