"""The history of night runs, and the button that starts one."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, cast

from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html, format_html_join

from calendars.admin.lists.paging import paged
from calendars.admin.page import render
from calendars.rights import Actor
from execution.admin.log_admin import LogAdmin
from execution.admin.starting import start_night
from execution.models import Night, Run, State, Trigger
from execution.models.run_queries import RunQuerySet
from execution.policy.facts import Facts
from execution.policy.nights import bad_runs, own_runs, problems_of, runs_of
from execution.runs import log
from execution.status.morning.figures import INTERRUPTED, LABELS, MADE_GOOD, shown_state
from execution.status.night_work import PieceOfWork, pieces_of_work
from execution.status.serving import NightState, Serving

PER_PAGE = 200
# The list asks of so many of the latest bad runs whether they have been made good.
MOST_BAD = 2000
STATES = [*State.values, INTERRUPTED, MADE_GOOD]
BADGES = {INTERRUPTED: "failed", MADE_GOOD: "succeeded"}
ONE_REPAIR_WITHIN = timedelta(seconds=2)


@admin.register(Night)
class NightAdmin(LogAdmin):
    list_display = ["date", "result", "for_category", "state", "host", "started", "first_end"]
    list_filter = ["date"]
    list_per_page = 31
    ordering = ["-date", "category"]
    change_list_template = "execution/night_list.html"
    empty_hint = "There has been no night run yet. Each one is listed here, with how its runs ended."

    def get_urls(self) -> list[URLPattern]:
        return [path("start/", self.admin_site.admin_view(start_night), name="start_night"), *super().get_urls()]

    def get_changelist_instance(self, request: HttpRequest) -> ChangeList:
        changelist = super().get_changelist_instance(request)
        shown = {night.pk: night for night in changelist.result_list}
        serving = Serving(Facts())
        for night in shown.values():
            night.badge = _state_badge(night, serving)
        companies = Actor.of(request.user).companies
        runs = Run.objects.filter(companies.rows(), night__in=shown)
        counts = _counts(runs, bad_runs(runs, serving.timing, companies, MOST_BAD).made_good, serving)
        for pk, night in shown.items():
            night.counts = counts[pk]
        return changelist

    def page(self, request: HttpRequest, row: Night) -> HttpResponse:
        serving, actor = Serving(Facts()), Actor.of(request.user)
        own = runs_of(row).filter(actor.companies.rows())
        shown = paged(request, pieces_of_work(runs_of(row) & log.readable_by(actor)), PER_PAGE)
        problems = problems_of(row.date, own_runs(row.date, row.category), serving.timing, actor.companies)
        counts = sum(_counts(own, problems.made_good, serving).values(), Counter[str]())
        return render(
            request,
            "execution/night.html",
            str(row),
            night=row,
            state=_state_badge(row, serving),
            result=", ".join(f"{counts[state]:,} {LABELS.get(state, state)}" for state in STATES if counts[state]),
            repairs=_count_repairs(own),
            may_repair=actor.may_repair_nights,
            needs_repair=bool(problems.open),
            made_good={run.pk for run in problems.made_good},
            page=shown,
            rows=_rows(list(shown), serving),
            back=("Night runs", reverse("admin:execution_night_changelist")),
        )

    @admin.display(description="Category")
    def for_category(self, night: Night) -> str:
        return night.category or "All"

    def state(self, night: Any) -> str:
        return cast(str, night.badge)

    def result(self, night: Any) -> str:
        counts = [(state, f"{night.counts[state]:,}") for state in STATES if night.counts[state]]
        badges = ((BADGES.get(state, state), count, LABELS.get(state, state)) for state, count in counts)
        return format_html_join(" ", '<span class="badge {}">{} {}</span>', badges)

    @admin.display(description="Ended", ordering="ended")
    def first_end(self, night: Night) -> datetime | None:
        return night.first_ended or night.ended


def _counts(runs: RunQuerySet, made_good: Sequence[Run], serving: Serving) -> dict[int | None, Counter[str]]:
    """By night, how many of the latest tries are in each state."""
    counts: dict[int | None, Counter[str]] = defaultdict(Counter)
    latest = runs.unrepaired().annotate(shown=shown_state(serving))
    for night, state, count in latest.values_list("night", "shown").annotate(Count("pk")):
        counts[night][state] = count
    for run in made_good:
        if counts[run.night_id][run.state]:
            counts[run.night_id].update({run.state: -1, MADE_GOOD: 1})
    return counts


def _state_badge(night: Night, serving: Serving) -> str:
    if (state := serving.state_of(night)) == NightState.INTERRUPTED:
        return format_html('<span class="badge failed">{}</span>', "Interrupted")
    if state == NightState.RUNNING:
        return "Being repaired" if night.repairing else "Under way"
    if state == NightState.PARKED:
        return "Waiting for people" if serving.waits_for_people(night) else "Waiting for an engine or a night run"
    return "Ended" if state == NightState.ENDED else "Waiting for an engine"


def _rows(pieces: Sequence[PieceOfWork], serving: Serving) -> list[tuple[Run, list[Run], int]]:
    """Each as its latest run, its earlier attempts, and its depth below its callers."""
    ids = [pk for piece in pieces for pk in piece.attempts]
    runs: Mapping[int, Run] = Run.objects.annotate(shown=shown_state(serving)).in_bulk(ids)
    found = [([runs[pk] for pk in piece.attempts if pk in runs], piece.depth) for piece in pieces]
    return [(attempts[-1], attempts[:-1], depth) for attempts, depth in found if attempts]


def _count_repairs(runs: RunQuerySet) -> int:
    """The runs of one repair are made together, and none of them repairs another."""
    made = runs.filter(trigger=Trigger.REPAIR, repair__gt=0).values_list("pk", "repair_of", "created")
    count, together, last = 0, set[int](), None
    for pk, repair_of, created in sorted(made):
        if last is None or repair_of in together or created - last > ONE_REPAIR_WITHIN:
            count, together = count + 1, set()
        together.add(pk)
        last = created
    return count
