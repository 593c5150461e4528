"""The reports on offer, and the page on which one is ordered."""

from django.contrib import messages
from django.contrib.auth.models import User
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from calendars import rules
from calendars.admin.conflicts import SEEN
from calendars.admin.page import PREVIEW, render, user_of
from calendars.documents.faults import Refused
from calendars.documents.values import Definition, Document
from calendars.models import Entry, Report, Site
from calendars.models.site import company_names
from calendars.reports.meaning import why_stopped
from calendars.reports.parameters import in_words, parameters_of
from calendars.rights import Actor, is_offered
from calendars.saving import orders
from execution.access.offers import offered_to
from execution.admin.clerk.order_form import OrderForm
from execution.policy.companies import companies_for
from execution.policy.timing import Timing
from execution.steps.reports.timetable import Timetable
from execution.systems import printing

REMOVED = "This order has been removed or replaced meanwhile. Save again to order it anew."
STOPPED_MEANWHILE = "The report has been changed meanwhile. Check the values, and save again."
NEVER = "With this schedule it would never arrive. Choose another."


def offers(request: HttpRequest) -> HttpResponse:
    user, timing, reports = user_of(request), Timing(), Report.objects.in_bulk(field_name="code")
    rows = [
        (definition, reports[definition.report], _hindrance(definition, user, timing))
        for definition in offered_to(user)
        if definition.enabled
    ]
    return render(request, "clerk/offers.html", "Order a report", offers=rows)


def order(request: HttpRequest, code: str, key: str = "") -> HttpResponse:
    user, timing = user_of(request), Timing()
    entry = get_object_or_404(Entry.objects.select_related("revision", "report"), code=code)
    definition = entry.definition
    if not (entry.report and is_offered(user, definition.roles) and (definition.enabled or key)):
        raise Http404
    data, previewing = request.POST.copy() if request.method == "POST" else None, PREVIEW in request.POST
    is_sent = SEEN in request.POST
    old = _order_meant(orders.orders_of(code, user.username), key, is_sent=is_sent)
    is_gone = bool(key and not old)
    if refusal := orders.GONE if is_gone and not is_sent else _hindrance(definition, user, timing):
        messages.error(request, refusal)
        return redirect("admin:orders" if key else "admin:offers")
    if data and is_gone:
        data.pop(SEEN, None)
    form = OrderForm(
        data,
        entry.report,
        Timetable(definition, user.username, timing),
        user,
        old,
        [] if previewing else printing.printers(),
    )
    if previewing:
        return TemplateResponse(request, "clerk/arrival.html", _preview(form, user))
    if is_gone:
        form.add_error(None, REMOVED)
    elif old and old.key != key and why_stopped(old.step, entry.report):
        form.add_error(None, STOPPED_MEANWHILE)
    if form.is_valid() and (response := _save(request, form, old.key if old else "")):
        return response
    return render(
        request,
        "clerk/order.html",
        old.step["name"] if old else definition.name,
        **_preview(form, user) if form.is_bound else {},
        form=form,
        action=reverse("admin:order_change", args=[code, old.key]) if old else reverse("admin:order", args=[code]),
        lead=entry.report.description,
        stopped=old and why_stopped(old.step, entry.report),
        other_addresses=old and isinstance(to := old.settings.get("email"), list) and to != [user.email] and to,
        back=("My orders", reverse("admin:orders")) if old else ("Order a report", reverse("admin:offers")),
    )


def _order_meant(own: list[orders.Order], key: str, *, is_sent: bool) -> orders.Order | None:
    """A page that is sent also finds an order that has been changed since, and then shows how."""
    place = key.rpartition("-")[0]
    changed = (each for each in own if is_sent and not each.shares_group and each.key.startswith(f"{place}-"))
    return next((each for each in own if each.key == key), None) or next(changed, None)


def _hindrance(definition: Definition, user: User, timing: Timing) -> str:
    if companies_for(definition, "", timing) and not companies_for(definition, user.username, timing, alone=True):
        return "You have none of the companies that this report is for. An administrator sets them."
    return ""


def _preview(form: OrderForm, user: User) -> Document:
    form.is_valid()
    if form.schedules is None:
        return {"fault": " ".join(str(error) for name in form.parts["When"] for error in form.errors.get(name, ()))}
    try:
        arrival = form.next_arrival()
    except rules.RuleError as error:
        return {"fault": str(error)}
    if arrival is None:
        return {"fault": NEVER}
    if fault := form.period_fault(arrival.date):
        return {"fault": fault}
    companies = companies_for(form.timetable.definition, user.username, form.timetable.timing, alone=True)
    names = company_names()
    values, dated = form.values(), [each for each in parameters_of(form.report) if each.type == "date"]
    return {
        "arrival": arrival,
        "period": in_words(dated, {each.name: each.given(values.get(each.name), arrival.date) for each in dated}),
        "companies": [names[code] for code in companies],
    }


def _save(request: HttpRequest, form: OrderForm, key: str) -> HttpResponse | None:
    actor, entry, new = Actor.of(request.user), form.timetable.definition, form.order()
    preview = _preview(form, user_of(request))
    try:
        if "fault" in preview:
            raise Refused(preview["fault"])
        with transaction.atomic():
            # Under the lock that a night run gathers with, so that no one-off is spent meanwhile.
            Site.lock()
            spent = Timetable(entry, actor.name, form.timetable.timing).spent_groups()
            orders.place(entry, new, actor, replacing=key, spent=spent)
    except Refused as refusal:
        form.add_error(None, [fault.message for fault in refusal.faults])
        return None
    outlook = "It is still paused." if form.old and form.old.paused else f"It will arrive {preview['arrival'].words}."
    messages.success(request, f"“{new.step['name']}” is ordered. {outlook}")
    return redirect("admin:orders")
