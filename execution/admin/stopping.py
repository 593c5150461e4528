"""Stopping or cancelling a run, and the question before that."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from calendars.admin.page import permitted, refusals_as_messages
from calendars.admin.question import Question, ask
from calendars.phrases import first_few, spelled
from calendars.rights import STOP, Actor
from calendars.saving.links import needing
from execution.admin import ways_back
from execution.models import Run, State
from execution.policy.facts import Facts
from execution.runs import transitions
from execution.status.serving import Serving

LOST_INSTEAD = (
    "The run could not be stopped, as its engine had died, so it has ended as lost. "
    "See what its step did before you resume it."
)


@require_POST
def stop_run(request: HttpRequest, run_id: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=run_id)
    actor = permitted(request, STOP, run.entry_code, run.company)
    if not run.ended and (asking := ask(request, _question(run, actor))):
        return asking
    with refusals_as_messages(request):
        transitions.stop(run, actor)
        if run.state == State.LOST:
            messages.warning(request, LOST_INSTEAD)
        else:
            messages.success(request, "The run was cancelled." if run.ended else "The run is being stopped.")
    return redirect(ways_back.to_run(run, actor)[1])


def _question(run: Run, actor: Actor) -> Question:
    which = f"This is the run for {spelled(run.date)}" + (f" and {run.company}." if run.company else ".")
    if Serving(Facts()).is_interrupted(run):
        verb, effect = "Stop", "Its engine has died, so it ends as lost. Nobody knows how far its step had come."
    elif run.state == State.RUNNING:
        verb, effect = "Stop", "Its step is ended at once, and may have done a part of its work. No further step runs."
    elif run.started:
        verb, effect = "Cancel", "What its steps have done so far stays done. No further step runs."
    else:
        verb, effect = "Cancel", "It has not begun, and will not."
    consequences = [which, effect]
    if run.leading and run.night_id:
        consequences.append("It is a leading entry, so the rest of its night is blocked.")
    elif actor.may("calendars.view_entry") and (others := needing([run.entry_code])):
        names = first_few([each.name for each in others], 10)
        consequences.append(f"What needs this run is blocked. These entries need it: {names}.")
    back = ways_back.to_run(run, actor)
    return Question(f"{verb} {run}?", consequences, f"{verb} the run", back, is_dangerous=True)
