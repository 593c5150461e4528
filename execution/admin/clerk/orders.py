"""A clerk's orders: the list of them, trying, pausing and removing."""

from collections.abc import Callable
from functools import partial

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from calendars.admin.lists.paging import paged
from calendars.admin.page import refusals_as_messages, render, user_of
from calendars.admin.question import Question, ask
from calendars.documents.faults import Refused
from calendars.documents.values import UserGroup
from calendars.phrases import spelled
from calendars.rights import Actor
from calendars.saving import orders
from execution import clock
from execution.admin.clerk.cards import OrderCard, cards_of
from execution.models.causes import Code
from execution.policy.facts import Facts
from execution.policy.timing import Timing
from execution.runs import starting
from execution.status.serving import Serving

PER_PAGE = 100


def page(request: HttpRequest) -> HttpResponse:
    shown = paged(request, cards_of(user_of(request)), PER_PAGE)
    return render(request, "clerk/orders.html", "My orders", cards=shown, page=shown)


@require_POST
def act(request: HttpRequest, code: str, key: str, verb: str) -> HttpResponse:
    if verb not in VERBS or not orders.orders_of(code, user_of(request).username):
        raise Http404
    with refusals_as_messages(request):
        if response := VERBS[verb](request, _card(request, code, key)):
            return response
    return redirect("admin:orders")


def _card(request: HttpRequest, code: str, key: str) -> OrderCard:
    for card in cards_of(user_of(request)):
        if (card.entry_code, card.order.key) == (code, key):
            return card
    raise Refused(orders.GONE)


def _pause(request: HttpRequest, card: OrderCard, *, paused: bool) -> None:
    orders.pause(card.entry_code, card.order.key, Actor.of(request.user), paused=paused)
    now = _card(request, card.entry_code, card.order.key)
    state = "paused." if paused else f"no longer paused. {now.stop or now.outlook}"
    messages.success(request, f"“{card.title}” is {state}")


def _remove(request: HttpRequest, card: OrderCard) -> HttpResponse | None:
    if not card.may_remove:
        raise Refused(orders.OPERATORS_ONLY)
    said = ["It makes no more lists. Those that it has made stay among your saved lists."]
    if asking := ask(request, Question(f"Remove “{card.title}”?", said, "Remove it", _back(), is_dangerous=True)):
        return asking
    orders.remove(card.entry_code, card.order.key, Actor.of(request.user))
    messages.success(request, f"“{card.title}” was removed. The lists that it made are still there.")
    return None


def _try(request: HttpRequest, card: OrderCard) -> HttpResponse:
    if card.stop:
        raise Refused(f"“{card.title}” has stopped. {card.stop}")
    actor, order = Actor.of(request.user), card.order
    companies = f", for {', '.join(card.companies)}" if card.companies else ""
    said = [
        f"Only this order runs, with the date {spelled(Timing().today(clock.now()))}{companies}.",
        f"Its list is saved{f', and {card.sending}' if card.sending else ''}.",
        "This takes the place of its one scheduled run." if card.uses_up else "Its schedule stays as it is.",
    ]
    if asking := ask(request, Question(f"Try “{card.title}” now?", said, "Try it now", _back())):
        return asking
    tried = order.position if order.shares_group or order.paused else None
    lane = UserGroup(actor.name, (), order.number, tried=tried)
    (run, *_) = starting.start(card.entry_code, actor, group=lane.key)
    if (obstacle := Serving(Facts()).obstacle(run)) is None:
        messages.success(request, f"“{card.title}” has started. Its list appears here.")
    elif obstacle.code == Code.PAUSED:
        messages.warning(request, "Work is paused, so it waits until the pause is over.")
    else:
        messages.warning(request, "No engine is running, so it waits for one, or for the next night run.")
    return redirect("admin:saved_lists")


def _back() -> tuple[str, str]:
    return "My orders", reverse("admin:orders")


VERBS: dict[str, Callable[[HttpRequest, OrderCard], HttpResponse | None]] = {
    "pause": partial(_pause, paused=True),
    "resume": partial(_pause, paused=False),
    "remove": _remove,
    "try": _try,
}
