"""The tab of an entry that charts its durations and counters."""

import math
from collections import Counter
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from calendars.admin.page import permitted, render
from calendars.models import Entry
from calendars.phrases import length
from calendars.rights import READ_LOG
from execution.admin.morning.chart import TIME_STEPS, Chart
from execution.models import Run, State
from execution.models.lanes import group_number, user_of_group
from execution.policy.timing import Timing
from execution.runs import log
from execution.status.morning.flags import sample_of, to_judge
from execution.status.morning.report import SAMPLE
from execution.status.morning.unusual import OutlierDetector

TAB = "Trends"
MOST_RUNS, MOST_COUNTERS, LANES_AMONG = 60, 8, 500


def page(entry_admin: Any, request: HttpRequest, entry_id: int) -> HttpResponse:
    entry = get_object_or_404(Entry, pk=entry_id)
    actor = permitted(request, READ_LOG, entry.code)
    ran = (
        log.readable_by(actor)
        .filter(entry_code=entry.code, started__isnull=False, ended__isnull=False)
        .order_by("-date", "-id")
    )
    lanes = {_label(*lane): lane for lane in sorted(set(ran.values_list("group", "company")[:LANES_AMONG]))}
    chosen = request.GET["for"] if request.GET.get("for") in lanes else next(iter(lanes), "")
    group, company = lanes.get(chosen, ("", ""))
    runs = list(ran.filter(group=group, company=company)[:MOST_RUNS])[::-1]
    context = entry_admin.entry_context(request, entry, TAB) if actor.may("calendars.view_entry") else {}
    return render(
        request, "morning/trends.html", str(entry), lanes=list(lanes), chosen=chosen, **_drawn(runs), **context
    )


def _label(group: str, company: str) -> str:
    user, number = user_of_group(group), group_number(group) if group else 1
    return " · ".join(filter(None, [user if number == 1 else f"{user} ({number})", company])) or "No company"


def _drawn(runs: list[Run]) -> dict[str, Any]:
    if not runs:
        return {}
    detector, whole = (
        OutlierDetector(Timing()),
        [run for run in runs if run.state == State.SUCCEEDED and not run.repair_of_id],
    )
    judged = to_judge(whole)
    slow = {pk for pk, both in judged.items() if detector.overrun(*both)}
    lacking = {pk: detector.lacking(*both) for pk, both in judged.items()}
    charts = [Chart("Duration", [(run, sample_of(run).seconds) for run in runs], slow, length, TIME_STEPS)]
    for name, _ in Counter(name for run in runs for name in run.counters).most_common(MOST_COUNTERS):
        points = [(run, n if math.isfinite(n := run.counters.get(name, 0)) else 0) for run in runs]
        if any(n for _, n in points):
            charts.append(Chart(f"Counter: {name}", points, {pk for pk in lacking if name in lacking[pk]}, _number))
    rows = [(run, " ".join(detector.remarks(*judged[run.pk])) if run.pk in judged else "") for run in reversed(runs)]
    return {"charts": charts, "rows": rows, "has_samples": any(run.started_by == SAMPLE for run in runs)}


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
