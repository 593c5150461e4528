"""The page of the tasks that wait or run."""

from collections.abc import Callable

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.timezone import localtime
from django.views.decorators.http import require_POST

from calendars.admin.lists.paging import paged
from calendars.admin.page import refusals_as_messages, render
from calendars.admin.question import Question, ask
from calendars.documents.faults import Refused
from calendars.phrases import spelled
from calendars.rights import Actor
from execution.models import Run, State
from execution.runs import tasks

PER_PAGE = 100


def page(request: HttpRequest) -> HttpResponse:
    actor = _reader(request)
    shown = paged(request, tasks.visible_to(actor).open().order_by("due", "id"), PER_PAGE)
    rows = [
        {
            "task": task,
            "args": ", ".join(f"{name}: {value}" for name, value in task.main_steps[0].settings["args"].items()),
            "may_set_ready": not task.ready and tasks.may_set_ready(task, actor),
            "may_cancel": task.state == State.WAITING and tasks.may_cancel(task, actor),
        }
        for task in shown
    ]
    lead = "Functions that programs have asked for. Once a task has ended, it is in the log."
    return render(request, "access/tasks.html", "Scheduled tasks", page=shown, rows=rows, lead=lead)


@require_POST
def set_ready(request: HttpRequest, task_id: int) -> HttpResponse:
    return _act(request, task_id, tasks.set_ready, "set ready", _question_before_ready)


@require_POST
def cancel(request: HttpRequest, task_id: int) -> HttpResponse:
    return _act(request, task_id, tasks.cancel, "cancelled", _question_before_cancelling)


def _question_before_ready(task: Run, actor: Actor) -> Question:
    if not tasks.may_set_ready(task, actor):
        raise PermissionDenied
    due = spelled(localtime(task.wake or task.due))
    consequence = f"{task.name} then runs{f' for {task.company}' * bool(task.company)}, from {due} on."
    return Question(f"Set task {task.pk} ready?", [consequence], "Set it ready", _back())


def _question_before_cancelling(task: Run, actor: Actor) -> Question:
    if not tasks.may_cancel(task, actor):
        raise PermissionDenied
    consequence = f"{task.name} does not run, and cannot be brought back."
    return Question(f"Cancel task {task.pk}?", [consequence], "Cancel the task", _back(), is_dangerous=True)


def _back() -> tuple[str, str]:
    return "Scheduled tasks", reverse("admin:tasks")


def _act(
    request: HttpRequest,
    task_id: int,
    act: Callable[[Run, Actor], bool],
    done: str,
    question: Callable[[Run, Actor], Question],
) -> HttpResponse:
    actor = _reader(request)
    task = get_object_or_404(tasks.visible_to(actor), pk=task_id)
    if asking := ask(request, question(task, actor)):
        return asking
    with refusals_as_messages(request):
        if not act(task, actor):
            raise Refused(tasks.too_late(task, done))
        messages.success(request, f"Task {task.pk} was {done}.")
    return redirect("admin:tasks")


def _reader(request: HttpRequest) -> Actor:
    if not tasks.may_see(actor := Actor.of(request.user)):
        raise PermissionDenied
    return actor
