"""The flow as a page, and its record as a file."""

import io
from typing import Any

from django import forms
from django.core.exceptions import PermissionDenied
from django.http import FileResponse, Http404, HttpRequest, HttpResponseBase
from django.urls import reverse
from django.utils.html import format_html_join
from django.utils.http import urlencode

from calendars.admin.lists.paging import paged
from calendars.admin.page import refusals_as_messages, render
from calendars.models import Company, Entry
from calendars.rights import READ_LOG, Actor
from execution.admin.dates import DateForm
from execution.admin.flow.cards import BoxCard, tally
from execution.admin.flow.drawing import Drawing
from execution.admin.to_dos import has_to_dos
from execution.policy.timing import DAY
from execution.runs import log
from execution.status.flow import Flow, folding, of_entry, of_night, record
from execution.status.flow.graph import so_many

PER_PAGE = 100
MOST_OPENED = 12
# Seconds between two looks, and the number of nodes that add one.
FOLLOW_EVERY, NODES_A_SECOND = 2, 300


class FlowForm(DateForm):
    entry = forms.CharField(required=False, max_length=64)
    company = forms.CharField(required=False, max_length=64)
    category = forms.CharField(required=False, max_length=64)
    run = forms.IntegerField(required=False, min_value=1, max_value=2**63 - 1)


def show(request: HttpRequest, format: str = "") -> HttpResponseBase:
    actor, form, flow = Actor.of(request.user), FlowForm(request.GET), None
    if not actor.may_for_some(READ_LOG):
        raise PermissionDenied
    if format and format not in record.FORMATS:
        raise Http404
    if form.is_valid():
        with refusals_as_messages(request):
            flow = _asked_for(actor, form.cleaned_data)
            if format:
                return download(flow, actor, format)
    entries = Entry.objects.all() if actor.may(READ_LOG) else Entry.objects.filter(code__in=actor.granted(READ_LOG))
    rows = list(entries.order_by("name", "code").values_list("code", "name", "pk"))
    companies = Company.objects.filter(actor.companies.rows("code"))
    context: dict[str, Any] = {"companies": companies.order_by("code").values_list("code", flat=True)}
    if flow:
        asked = form.cleaned_data | {"date": flow.day}
        form = FlowForm(asked)
        context |= _presented(request, flow, asked, {code: pk for code, _, pk in rows})
    # Django's own widget takes a tenth of a millisecond for each option.
    options = ((code, " selected" * (code == form.data.get("entry")), name) for code, name, _ in rows)
    context["entry_options"] = format_html_join("", '<option value="{}"{}>{}</option>', options)
    return render(request, "flow/page.html", f"Flow: {flow.title}" if flow else "Flow", form=form, **context)


def download(flow: Flow, actor: Actor, format: str) -> FileResponse:
    content, name = io.BytesIO(record.write(flow, actor, format)), record.file_name(flow, format)
    return FileResponse(content, as_attachment=True, filename=name, content_type=record.FORMATS[format])


def _asked_for(actor: Actor, asked: dict[str, Any]) -> Flow:
    """A run stands for its entry, date and company, which are added to `asked`."""
    run = None
    if asked["run"]:
        if not (run := log.readable_by(actor).exclude(entry_code="").filter(pk=asked["run"]).first()):
            raise Http404
        asked |= {"entry": run.entry_code, "date": run.date, "company": run.company}
    if not asked["entry"]:
        return of_night(actor, asked["date"], asked["category"], asked["company"])
    if not actor.may(READ_LOG, asked["entry"]):
        raise PermissionDenied
    return of_entry(actor, asked["entry"], asked["date"], asked["company"], run)


def _presented(request: HttpRequest, flow: Flow, asked: dict[str, Any], ids: dict[str, int]) -> dict[str, Any]:
    actor, here = Actor.of(request.user), reverse("admin:flow")
    subject = {name: value for name, value in asked.items() if value}
    opened = request.GET.getlist("open")[-MOST_OPENED:]

    def url(**changes: Any) -> str:
        return f"{here}?{urlencode({name: its for name, its in (subject | changes).items() if its}, doseq=True)}"

    context: dict[str, Any] = {}
    if request.GET.get("view") == "table":
        context["page"] = paged(request, flow.nodes, PER_PAGE, [])
        cards = [BoxCard(folding.single(node)) for node in context["page"]]
    else:
        context["drawing"] = Drawing(list(map(BoxCard, folding.fold(flow, opened))), is_night=flow.is_night)
        cards = context["drawing"].cards
    may_ask_why = actor.may("calendars.view_entry")
    for card in cards:
        if card.box.part_of:
            card.fold_url = url(open=[each for each in opened if each != card.box.part_of])
        if not (node := card.node):
            card.unfold_url = url(open=[*opened, card.box.id])
            continue
        key = node.key
        if flow.is_night or node not in flow.subjects:
            card.flow_url = url(
                entry=key.entry, date=key.date, company=key.company, category="", run=node.run and node.run.pk
            )
        if may_ask_why and key.entry in ids:
            card.why_url = f"{reverse('admin:entry_why', args=[ids[key.entry]])}?date={key.date}"
    return context | {
        "flow": flow,
        "cards": cards,
        "tally": [(tone, so_many(count, word)) for tone, word, count in tally(flow.needed)],
        "subject": urlencode(subject),
        "is_unfolded": bool(opened),
        "has_to_dos": has_to_dos(actor),
        "earlier": url(date=flow.day - DAY, run=None),
        "later": url(date=flow.day + DAY, run=None),
        "follow_every": FOLLOW_EVERY + len(flow.nodes) // NODES_A_SECOND,
    }
