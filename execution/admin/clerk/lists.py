"""Saved lists: finding, reading, downloading and printing them."""

from contextlib import suppress
from datetime import datetime

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Prefetch
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from calendars.admin.lists.paging import paged
from calendars.admin.page import render, user_of
from calendars.models import Profile
from calendars.models.site import company_names
from execution import tables
from execution.models import Run
from execution.models.lists import NOT_PRINTED, SavedList
from execution.models.messages import Message
from execution.steps.reports import delivery, files
from execution.steps.reports.access import lists_of, matching, runs_of
from execution.systems import printing
from execution.systems.errors import StepError

RUNS_ON_A_PAGE, ROWS_ON_A_PAGE = 25, 100
LONGEST_CELL = 2000


def page(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    search = request.GET.get("q", "").strip()
    lists = matching(lists_of(user), search)
    shown = Prefetch("lists", lists, "shown_lists")
    unsent = Prefetch("messages", Message.objects.stuck().exclude(attachments=[]), "unsent")
    runs = Run.objects.filter(pk__in=lists.values("run")) if search else runs_of(user)
    runs = runs.prefetch_related(shown, unsent).order_by("-id")
    found = paged(request, runs, RUNS_ON_A_PAGE)
    is_live = any(not run.ended for run in found)
    return render(
        request,
        "clerk/lists.html",
        "Saved lists",
        page=found,
        is_live=is_live,
        search=search,
        company_names=company_names(),
    )


def read(request: HttpRequest, list_id: int) -> HttpResponse:
    saved = _own(request, list_id)
    return rows_page(
        request,
        saved,
        ("Saved lists", reverse("admin:saved_lists")),
        may_print=True,
        printers=[] if files.too_long_for_pdf(saved) else printing.printers(),
        chosen_printer=delivery.ordered_printer(saved) or Profile.of(user_of(request)).printer,
    )


def rows_page(request: HttpRequest, saved: SavedList, back: tuple[str, str], **more: object) -> HttpResponse:
    """Its downloads have the page's own address, with the format added."""
    try:
        with files.spool_of(saved) as spool:
            found = Paginator(spool, ROWS_ON_A_PAGE).get_page(request.GET.get("page"))
            rows = [[(_shown(value), tables.is_number(value)) for value in row] for row in found]
    except tables.TableError as error:
        messages.error(request, str(error))
        return redirect(back[1])
    return render(
        request,
        "clerk/list.html",
        saved.name,
        saved=saved,
        page=found,
        columns=[(name, any(row[index][1] for row in rows)) for index, name in enumerate(spool.columns)],
        rows=rows,
        no_pdf=files.too_long_for_pdf(saved),
        lead=saved.subtitle,
        back=back,
        **more,
    )


def download(request: HttpRequest, list_id: int, format: str) -> HttpResponseBase:
    return as_file(request, _own(request, list_id), format, reverse("admin:saved_list", args=[list_id]))


def as_file(request: HttpRequest, saved: SavedList, format: str, back: str) -> HttpResponseBase:
    if format not in tables.FORMATS:
        raise Http404
    try:
        return FileResponse(files.opened(saved, format), as_attachment=True, filename=saved.file_name(format))
    except tables.TableError as error:
        messages.error(request, str(error))
        return redirect(back)


@require_POST
def send_to_printer(request: HttpRequest, list_id: int) -> HttpResponse:
    saved = _own(request, list_id)
    printer = request.POST.get("printer") or delivery.ordered_printer(saved)
    try:
        messages.success(request, delivery.print_list(saved, printer))
    except (StepError, tables.TableError) as error:
        messages.error(request, f"{NOT_PRINTED} {error}")
    return redirect("admin:saved_list", saved.pk)


def _own(request: HttpRequest, list_id: int) -> SavedList:
    return get_object_or_404(lists_of(user_of(request)), pk=list_id)


def _shown(value: object) -> str:
    if isinstance(value, datetime) and value.tzinfo:
        with suppress(OverflowError):
            value = timezone.localtime(value)
    text = tables.as_display(value)
    return text if len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]}… (the rest is in the download)"
