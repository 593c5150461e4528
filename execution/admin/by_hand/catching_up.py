"""The pages that start a catch-up, follow it and stop it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from calendars.admin.lists.paging import paged
from calendars.admin.page import permitted, refusals_as_messages, render
from calendars.admin.question import Question, ask
from calendars.documents.faults import Refused
from calendars.models import Entry
from calendars.phrases import counted
from calendars.reports.parameters import Parameter, parameters_of
from calendars.rights import START, STOP, Actor
from calendars.saving.links import needing
from execution import clock
from execution.admin import ways_back
from execution.admin.by_hand import fields
from execution.admin.dates import date_field
from execution.admin.starting import VALUE, filled_in, value_fields
from execution.models import Run
from execution.models.interventions import CatchUp
from execution.policy.catching_up import Range
from execution.policy.companies import companies_for
from execution.policy.timing import DAY, Timing
from execution.runs import catch_ups, log
from execution.status.catch_ups import is_shown, outlook, preview, progress_of
from execution.status.sight import Sight

PER_PAGE = 100
FIRST_OFFERED = 7 * DAY


class CatchUpForm(forms.Form):
    def __init__(self, data: Any, companies: list[str], asked: list[Parameter], *, is_needed: bool) -> None:
        super().__init__(data)
        self.asked = asked
        self.fields["from"], self.fields["to"] = date_field("From", required=True), date_field("To", required=True)
        if len(companies) > 1:
            choices = [("", "All"), *((code, code) for code in companies)]
            self.fields["company"] = forms.ChoiceField(choices=choices, required=False)
        if is_needed:
            self.fields["with_dependents"] = forms.BooleanField(label="And all that needs it", required=False)
        self.fields |= value_fields(asked)
        self.fields["reason"] = fields.reason_field("For the audit trail. It may be left empty.")

    def range_of(self, code: str) -> Range:
        given, with_dependents = self.cleaned_data, self.cleaned_data.get("with_dependents", False)
        values = {each.name: given[VALUE + each.name] for each in self.asked}
        # The fields open with the defaults, which are no values of the user's own.
        is_untouched = all(values[each.name] in (None, each.default) for each in self.asked)
        own = None if is_untouched else values
        return Range(code, given["from"], given["to"], given.get("company", ""), with_dependents, own)


def start(request: HttpRequest, entry_id: int) -> HttpResponse:
    entry = get_object_or_404(Entry, pk=entry_id)
    actor, timing, asked = permitted(request, START, entry.code), Timing(), parameters_of(entry.definition)
    today = timing.today(clock.now())
    first = {"from": today - FIRST_OFFERED, "to": today - DAY}
    data = fields.typed_or(request, first | filled_in(request, asked))
    companies = actor.companies.among(companies_for(entry.definition, "", timing))
    form = CatchUpForm(data, companies, asked, is_needed=bool(needing([entry.code])))
    said, button = [], ""
    if form.is_valid():
        try:
            plan = catch_ups.plan(wanted := form.range_of(entry.code), actor)
            said, button = preview(plan, Sight(actor)), "Catch up" if plan.runs else ""
        except Refused as refusal:
            said = fields.add_faults(form, refusal, VALUE)
    back = ways_back.to_entry(entry, actor)
    if asking := ask(request, Question(f"Catch up {entry}", [*fields.faults_of(form), *said], button, back, form=form)):
        return asking
    with refusals_as_messages(request):
        catch_up, plan = catch_ups.start(wanted, actor, form.cleaned_data["reason"])
        if catch_up:
            messages.success(request, f"The catch-up was started, with {counted(len(plan.runs))}.")
            return redirect("admin:catch_up", catch_up.pk)
        messages.info(request, "Nothing is left to catch up.")
    return redirect(back[1])


def page(request: HttpRequest, catch_up_id: int) -> HttpResponse:
    actor, catch_up = Actor.of(request.user), get_object_or_404(CatchUp, pk=catch_up_id)
    if not is_shown(catch_up, sight := Sight(actor)):
        raise PermissionDenied
    runs = log.readable_by(actor).filter(catch_up=catch_up).order_by("turn", "id")
    return render(
        request,
        "by_hand/catch_up.html",
        str(catch_up),
        catch_up=catch_up,
        progress=progress_of(catch_up, sight),
        outlook=outlook(catch_up),
        page=paged(request, runs, PER_PAGE, []),
        may_stop=actor.may(STOP, catch_up.entry_code)
        and catch_ups.is_all_theirs(catch_up, actor)
        and Run.objects.unstarted().filter(catch_up=catch_up).exists(),
        back=ways_back.home(),
    )


@require_POST
def stop(request: HttpRequest, catch_up_id: int) -> HttpResponse:
    catch_up = get_object_or_404(CatchUp, pk=catch_up_id)
    actor = permitted(request, STOP, catch_up.entry_code)
    if not catch_ups.is_all_theirs(catch_up, actor):
        raise PermissionDenied
    back = (str(catch_up), reverse("admin:catch_up", args=[catch_up.pk]))
    # With no count, which would change while the question is read.
    said = [
        "Its runs that have not begun are cancelled. Those that have begun finish.",
        "A new catch-up of the same dates goes on with what is left.",
    ]
    if asking := ask(request, Question("Stop this catch-up?", said, "Stop the catch-up", back, is_dangerous=True)):
        return asking
    with refusals_as_messages(request):
        count = catch_ups.stop(catch_up, actor)
        messages.success(request, f"The catch-up was stopped, and {counted(count, 'run was', 'runs were')} cancelled.")
    return redirect(back[1])
