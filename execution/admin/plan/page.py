"""The time plan as a page."""

from collections import defaultdict
from datetime import date
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from calendars.admin.page import render, user_of
from calendars.phrases import length
from execution import clock
from execution.admin.plan import month, week
from execution.admin.plan.day import DayChart
from execution.admin.plan.form import VIEWS, PlanForm, PlanQuery
from execution.policy.timing import Timing
from execution.status import lengths
from execution.status.plan import words
from execution.status.plan.plan import Plan
from execution.status.plan.scope import PlanScope

Spans = list[tuple[int, int]]
MOST_SPANS_A_DAY = {"month": 4, "week": 8, "day": 60}


def page(request: HttpRequest) -> HttpResponse:
    viewer, today = user_of(request), Timing().today(clock.now())
    form = PlanForm(request.GET, viewer, today)
    asked = PlanQuery(form, today)
    plan = Plan(asked.first, asked.last, PlanScope.of(viewer, **asked.filters), in_full=asked.in_full)
    free = plan.free_windows(asked.length.total_seconds()) if asked.length else []
    start, end = plan.days[plan.first].start, plan.days[plan.last].end
    crowded = plan.load.crowded(start, end) if asked.view != "month" else []
    return render(
        request,
        f"plan/{asked.view}.html",
        "Time plan",
        form=form,
        asked=asked,
        plan=plan,
        is_other_zone=str(timezone.get_current_timezone()) != plan.timing.zone.key,
        views=[(view, asked.url(view, asked.date)) for view in VIEWS],
        today_url=asked.url(asked.view, today),
        job=asked.length and length(asked.length),
        free_windows=_by_day(plan, asked, free),
        crowded_times=_by_day(plan, asked, crowded),
        pauses=plan.pauses_between(start, end),
        is_cut=any(day.date in plan.past.cut for day in plan.shown_days),
        is_empty=not (
            plan.between(start, end) or any(plan.by_day[day.date] for day in plan.shown_days) or plan.nights_not_run
        ),
        default_length=length(lengths.DEFAULT),
        **_drawn(plan, asked, request, free),
    )


def _drawn(plan: Plan, asked: PlanQuery, request: HttpRequest, free: Spans) -> dict[str, Any]:
    if asked.view == "day":
        return DayChart(plan, asked, request).draw(free)
    return month.draw(plan, asked) if asked.view == "month" else week.draw(plan, asked, free)


def _by_day(plan: Plan, asked: PlanQuery, spans: Spans) -> list[dict[str, Any]]:
    """Of a day with many, the longest."""
    days: dict[date, Spans] = defaultdict(list)
    for span in spans:
        days[plan.days.at(span[0]).date].append(span)
    most, found = MOST_SPANS_A_DAY[asked.view], []
    for day, its in days.items():
        longest = sorted(sorted(its, key=lambda span: span[0] - span[1])[:most])
        named = [_named(plan, *span) for span in longest]
        found.append({"date": day, "url": asked.url("day", day), "spans": named, "more": len(its) - len(named)})
    return found


def _named(plan: Plan, start: int, end: int) -> tuple[str, str]:
    if end == plan.days.end:
        return f"from {words.time_of(start, plan.timing.zone)}", f"at least {length(end - start)}"
    return words.span(start, end, plan.timing.zone), length(end - start)
