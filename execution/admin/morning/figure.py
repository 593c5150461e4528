"""The runs behind one figure of a morning report."""

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse

from calendars.admin.lists.paging import paged
from calendars.admin.page import render
from calendars.phrases import spelled
from calendars.rights import READ_LOG, Actor
from execution.admin.dates import read_date
from execution.status.morning import by_hand, problems
from execution.status.morning.figures import DUE, LABELS, TO_RUN, runs_behind
from execution.status.morning.night import OneNight

PER_PAGE = 200


def page(request: HttpRequest, day: str, figure: str) -> HttpResponse:
    actor = Actor.of(request.user)
    if not actor.may_for_some(READ_LOG):
        raise PermissionDenied
    if figure not in LABELS or (its_date := read_date(day)) is None:
        raise Http404
    night = OneNight(actor, its_date)
    ids, label = list(runs_behind(night, figure).order_by("rank", "id").values_list("pk", flat=True)), LABELS[figure]
    if like := request.GET.get("like"):
        ids, label = _of_one_cause(night, like), "of one cause"
    slots = sorted(night.untaken) if figure in (DUE, TO_RUN) and not like else []
    found = paged(request, [*ids, *slots], PER_PAGE, [f"Night of {spelled(its_date)}"])
    shown = night.runs_and_calls.select_related("repair_of").annotate(hand=by_hand.kind())
    runs = shown.in_bulk([each for each in found if isinstance(each, int)])
    return render(
        request,
        "morning/figure.html",
        f"{found.paginator.count:,} {label}",
        page=found,
        runs=[runs[each] for each in found if isinstance(each, int) and each in runs],
        hand_labels=by_hand.LABELS.items(),
        slots=[each for each in found if not isinstance(each, int)],
        interrupted={pk for pk, run in runs.items() if night.serving.is_interrupted(run)},
        day=its_date,
        back=(f"Night of {spelled(its_date)}", f"{reverse('admin:index')}?date={its_date}"),
    )


def _of_one_cause(night: OneNight, run_id: str) -> list[int]:
    groups = ([run.pk for run in (*each.runs, *each.blocked)] for each in problems.of_the_night(night))
    return next((ids for ids in groups if run_id in map(str, ids)), [])
