"""The home page: the morning report for those who read the log, and for everyone what is their own."""

from collections.abc import Sequence
from datetime import date
from functools import partial
from typing import Any

from django.contrib import messages
from django.db.models import Count, Exists
from django.http import HttpRequest, HttpResponse

from calendars.admin.page import render, user_of
from calendars.models import Entry, Site
from calendars.phrases import spelled
from calendars.rights import CREATE_TASK, READ_LOG, START, STOP, Actor
from execution.access import switches
from execution.admin.dates import read_date
from execution.admin.morning import first_steps, personal
from execution.admin.morning.timeline import Timeline
from execution.admin.to_dos import has_to_dos
from execution.models import Engine, Run
from execution.models.deadlines import DeadlineWatch
from execution.policy.nights import is_timed_in_window
from execution.policy.timing import DAY
from execution.status import catch_ups, repair
from execution.status.deadlines import watch
from execution.status.deadlines.late import late_slots
from execution.status.deadlines.words import LateSlot
from execution.status.morning import present, problems
from execution.status.morning.figures import REPAIRED, runs_behind
from execution.status.morning.night import OneNight
from execution.status.morning.report import MorningReport
from execution.templatetags.viewer import Viewer

MOST_PROBLEMS, MOST_ENGINES, MOST_EARLIER, MOST_DEADLINES = 20, 20, 5, 5
# Planning the repair of more is left to its own page, so that a ruined night does not slow this one.
MOST_PLANNED = 200


def home(request: HttpRequest) -> HttpResponse:
    user, viewer = user_of(request), Viewer.of(request)
    actor = viewer.actor
    is_program = actor.may(CREATE_TASK) and not actor.may("execution.view_night")
    has_report = actor.may_for_some(READ_LOG) and not is_program
    context: dict[str, Any] = {
        "is_program": is_program,
        "reports": personal.reports_of(user, only_if_ordered=has_report),
        "entries": personal.granted_entries(viewer),
        "catch_ups": catch_ups.under_way(viewer.sight),
    }
    if not has_report:
        return render(request, "morning/personal.html", "Home", has_to_dos=partial(has_to_dos, actor), **context)
    # One query says both whether there is an entry, and whether any has a deadline.
    an_entry = Entry.objects.order_by().values_list(Exists(DeadlineWatch.objects.all()), flat=True)[:1]
    if not (an_entry or Run.objects.exists()):
        context = first_steps.for_empty_site(actor, Site.current()) | _engines(actor)
        return render(request, "morning/welcome.html", "Welcome to schedcal", **context)
    if asked := request.GET.get("deadlines"):
        context = _deadlines(
            late_slots(OneNight(actor).only, actor.companies), None if asked == "all" else MOST_DEADLINES
        )
        return render(request, "morning/deadlines_page.html", "Threatened and missed", **context)
    report = MorningReport.of(actor, _asked_date(request, actor))
    context |= _night(report, actor) | _repair(report, actor) | _now(report) | _engines(actor)
    context |= first_steps.above_report(actor, report.night.timing.site, has_entry=bool(an_entry))
    if report.night.is_current and any(an_entry) and (watched := watch.current()):
        report = report.with_deadlines() if (is_quick := watch.is_quick(watched)) else report
        context |= _deadlines(report.late, MOST_DEADLINES) if is_quick else {"deadlines_are_later": True}
    return render(request, "morning/home.html", "Morning report", report=report, **context)


def _asked_date(request: HttpRequest, actor: Actor) -> date | None:
    if not (text := request.GET.get("date")):
        return None
    if (day := read_date(text)) is None:
        messages.error(request, "That is no date such as 2027-01-31, so this is last night.")
    elif day > OneNight(actor).tonight:
        to_come = f"The night of {spelled(day)} is still to come"
        messages.info(request, f"{to_come}, so this is last night. The time plan shows it.")
        return None
    return day


def _night(report: MorningReport, actor: Actor) -> dict[str, Any]:
    night = report.night
    handles_all = actor.may(START) or actor.may(STOP)
    repairs = runs_behind(night, REPAIRED).select_related("repair_of").order_by("rank", "id")
    return {
        "day": night.day.isoformat(),
        "previous": (night.day - DAY).isoformat(),
        "following": (night.day + DAY).isoformat() if night.day < night.tonight else "",
        "earlier": report.earlier[:MOST_EARLIER],
        "yet_earlier": report.earlier[MOST_EARLIER:],
        "problems": report.problems[:MOST_PROBLEMS],
        "others": report.others[:MOST_PROBLEMS],
        "unshown": len(report.problems[MOST_PROBLEMS:]) + len(report.others[MOST_PROBLEMS:]),
        "repairs": repairs[: problems.MOST_NAMED] if report.figures.repaired else [],
        "handles_all": handles_all,
        "handled": [] if handles_all else actor.granted(START, STOP),
        "timeline": Timeline(report),
        "most": problems.MOST_NAMED,
    }


def _repair(report: MorningReport, actor: Actor) -> dict[str, Any]:
    bad = sum(len(problem.runs) + len(problem.blocked) for problem in report.problems if not problem.is_over)
    in_window = any(
        is_timed_in_window(run, report.night.timing) for each in report.others if not each.is_over for run in each.runs
    )
    if switches.hold() or not (actor.may(READ_LOG) and (bad or in_window)):
        return {"may_repair": actor.may_repair_nights and not switches.hold()}
    plan = repair.plan(report.night.day, companies=actor.companies) if bad <= MOST_PLANNED else None
    return {
        "may_repair": actor.may_repair_nights,
        "plan": plan,
        "more_reruns": len(plan.reruns[problems.MOST_NAMED :]) if plan else 0,
        "too_many_to_plan": 0 if plan else bad,
    }


def _deadlines(slots: Sequence[LateSlot], most: int | None) -> dict[str, Any]:
    return {"deadlines": slots[:most], "more_deadlines": len(slots) - len(slots[:most])}


def _now(report: MorningReport) -> dict[str, Any]:
    running, more = present.running(report.night)
    return {
        "running": running,
        "more_running": more,
        "overrunning": [each for each in running if each.overrun],
        "coming": present.coming(report.night),
    }


def _engines(actor: Actor) -> dict[str, Any]:
    if not actor.may("execution.view_engine"):
        return {}
    engines = Engine.objects.filter(ended=None).order_by("category", "id")[:MOST_ENGINES]
    busy = dict(Run.objects.running().values_list("engine").annotate(Count("pk"))) if engines else {}
    return {"engines": [(engine, busy.get(engine.pk, 0)) for engine in engines]}
