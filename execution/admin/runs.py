"""The log, and a page for each run."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Case, QuerySet, When
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.utils.text import Truncator

from calendars.admin.page import render, user_of
from calendars.catalogue import Catalogue
from calendars.description import describe
from calendars.models import Category, Company
from calendars.phrases import length
from calendars.rights import EVERY_COMPANY, READ_LOG, STOP, Actor
from execution.admin import run_output, stopping
from execution.admin.by_hand import intervening
from execution.admin.log_admin import LogAdmin
from execution.admin.period import Period, export_page
from execution.models import PROBLEMS, Run, State
from execution.runs import log
from execution.steps.reports.access import lists_of
from execution.templatetags.interventions import LABELS
from execution.templatetags.runs import state_badge

RUN_NUMBER = re.compile(r"(?P<word>(?:run|task)\s*#?|#)?\s*(?P<number>[0-9]{1,18})", re.IGNORECASE)
EXPORTED = {
    "Run": "id",
    "Entry": "entry_code",
    "Name": "name",
    "Revision": "revision__number",
    "User": "user_name",
    "Company": "company",
    "Category": "category",
    "Date": "date",
    "Due": "due",
    "Slots": "slots",
    "State": "state",
    "Started": "started",
    "Ended": "ended",
    "Attempts": "attempts",
    "Trigger": "trigger",
    "Started by": "started_by",
    "Stopped by": "stopped_by",
    "Run again because": "override",
    "Repair of": "repair_of",
    "Message": "message",
    "Counters": "counters",
}


class StateFilter(admin.SimpleListFilter):
    title = parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("problems", "All problems"), *State.choices]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Run]) -> QuerySet[Run]:
        states = PROBLEMS if self.value() == "problems" else [self.value()]
        return queryset.filter(state__in=states) if self.value() else queryset


def code_filter(model: type[Category | Company], field: str) -> type[admin.SimpleListFilter]:
    class CodeFilter(admin.SimpleListFilter):
        title = parameter_name = field

        def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
            scope = Actor.of(request.user).companies if model is Company else EVERY_COMPANY
            return [(row.code, str(row)) for row in model.objects.filter(scope.rows("code"))]

        def queryset(self, request: HttpRequest, queryset: QuerySet[Run]) -> QuerySet[Run]:
            return queryset.filter(**{field: self.value()}) if self.value() else queryset

    return CodeFilter


@admin.register(Run)
class RunAdmin(LogAdmin):
    list_display = ["run", "result", "date", "started", "took", "summary"]
    list_filter = [StateFilter, "date", code_filter(Category, "category"), code_filter(Company, "company"), "trigger"]
    search_fields = ["entry_code", "name", "user_name"]
    search_help_text = "Entry, user, file name or run number"
    sortable_by = ["date"]
    change_list_template = "access/log_list.html"
    empty_hint = "Nothing has run yet. Start an entry, or wait for its schedule."
    actions = [intervening.action_for(kind) for kind in LABELS]

    def get_urls(self) -> list[URLPattern]:
        return [
            path("<int:run_id>/stop/", self.admin_site.admin_view(stopping.stop_run), name="stop_run"),
            path("<int:run_id>/output/", self.admin_site.admin_view(run_output.download), name="run_output"),
            path("export/", self.admin_site.admin_view(self.export), name="export_log"),
            *super().get_urls(),
        ]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return Actor.of(request.user).may_for_some(READ_LOG)

    def has_skip_permission(self, request: HttpRequest) -> bool:
        return intervening.may_for_some(Actor.of(request.user), "skip")

    def has_hold_permission(self, request: HttpRequest) -> bool:
        return intervening.may_for_some(Actor.of(request.user), "hold")

    def has_done_permission(self, request: HttpRequest) -> bool:
        return intervening.may_for_some(Actor.of(request.user), "done")

    def has_release_permission(self, request: HttpRequest) -> bool:
        return intervening.may_for_some(Actor.of(request.user), "release")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        return log.readable_by(Actor.of(request.user))

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Run], search_term: str
    ) -> tuple[QuerySet[Run], bool]:
        """Searching for "run 13" finds that run alone. "13" finds it first, and then the names that hold the number."""
        by_name, _ = super().get_search_results(request, queryset, search_term)
        if search_term.strip() and "\0" not in search_term:
            by_name |= queryset.filter(log.with_file(search_term.strip()))
        asked = RUN_NUMBER.fullmatch(search_term.strip())
        if not asked or not (by_number := queryset.filter(pk=asked["number"])).exists():
            return by_name, False
        first = Case(When(pk=asked["number"], then=0), default=1)
        return by_number if asked["word"] else (by_number | by_name).order_by(first, *queryset.query.order_by), False

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        code = request.GET.get("entry_code")
        return super().changelist_view(request, {"title": f"Log of {code}" if code else "Log"})

    def export(self, request: HttpRequest) -> HttpResponseBase:
        if not self.has_view_permission(request):
            raise PermissionDenied
        back = ("Log", reverse("admin:execution_run_changelist"))
        return export_page(request, "log", list(EXPORTED), partial(_exported, self.get_queryset(request)), back)

    def page(self, request: HttpRequest, row: Run) -> HttpResponse:
        steps = list(row.steps.all())
        return render(
            request,
            "execution/run.html",
            str(row),
            run=row,
            steps=steps,
            has_output=any(step.output for step in steps),
            lists=lists_of(user_of(request)).filter(run=row),
            sections=describe(row.document, Catalogue()),
            is_unmended=Run.objects.filter(pk=row.pk).unrepaired().not_made_good().exists(),
            may_stop=not row.ended and Actor.of(request.user).may(STOP, row.entry_code),
            back=("Log", reverse("admin:execution_run_changelist")),
        )

    def run(self, run: Run) -> str:
        return format_html("{}<small> {} · run {}</small>", run, run.entry_code or "task", run.pk)

    @admin.display(description="State")
    def result(self, run: Run) -> str:
        return state_badge(run)

    def took(self, run: Run) -> str | None:
        return None if run.duration is None else length(run.duration)

    @admin.display(description="Message")
    def summary(self, run: Run) -> str:
        return Truncator(run.message or log.counters(run.counters)).chars(140)


def _exported(runs: QuerySet[Run], period: Period) -> Iterator[list[object]]:
    for *facts, counters in runs.filter(date__range=period).order_by("id").values_list(*EXPORTED.values()).iterator():
        yield [*facts, log.counters(counters)]
