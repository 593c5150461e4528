"""The pages that start entries or a night run. Each first says what would happen."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.http import urlencode

from calendars.admin.page import permitted, refusals_as_messages
from calendars.admin.question import Question, ask
from calendars.documents.faults import Refused
from calendars.models import Category, Entry
from calendars.phrases import counted, first_few
from calendars.reports.parameters import Parameter, ParameterField, parameters_of
from calendars.rights import READ_LOG, START, START_NIGHT, Actor
from execution import clock
from execution.admin import ways_back
from execution.admin.dates import date_field
from execution.models import Run
from execution.policy.companies import companies_for
from execution.policy.facts import Facts
from execution.policy.timing import Timing
from execution.policy.values import parameters
from execution.policy.values.value import read_values
from execution.runs import nights, starting
from execution.status import start as preview
from execution.status.night_start import of_night
from execution.status.serving import NightState, Serving

MOST_AT_ONCE = 200
VALUE = "value-"


class StartForm(forms.Form):
    date = date_field(help_text="The date that its steps see. Today by default.")
    company = forms.ChoiceField(required=False)
    override = forms.CharField(
        label="Reason",
        required=False,
        max_length=500,
        help_text="Needed only to run it again for a date or period whose work has been done.",
    )

    def __init__(self, data: Any, companies: list[str], asked: list[Parameter]) -> None:
        super().__init__(data)
        self.fields |= (values := value_fields(asked))
        self.order_fields(values)
        self.fields["company"].choices = [("", "All"), *((code, code) for code in companies)]  # type: ignore[attr-defined]
        if not companies:
            del self.fields["company"]

    @property
    def values(self) -> dict[str, object]:
        return {name.removeprefix(VALUE): each for name, each in self.cleaned_data.items() if name.startswith(VALUE)}


class NightForm(forms.Form):
    category = forms.ModelChoiceField(Category.objects.all(), to_field_name="code", required=False, empty_label="All")
    date = date_field(
        help_text="Tonight by default. For a past date, only night slots that still wait or have no run are run."
    )


def start_entry(request: HttpRequest, entry_id: int) -> HttpResponse:
    entry = get_object_or_404(Entry, pk=entry_id)
    actor = permitted(request, START, entry.code)
    asked = parameters_of(entry.definition)
    data = request.POST if request.method == "POST" else filled_in(request, asked)
    form = StartForm(data, actor.companies.among(companies_for(entry.definition, "", Timing())), asked)
    consequences, button, which = [], "", {}
    if form.is_valid():
        given = form.cleaned_data
        which = {"day": given["date"], "company": given.get("company") or None, "override": given["override"]}
        which["values"] = form.values
        try:
            planned = starting.plan(entry.code, actor, **which)
            consequences, button = [*preview.of_starts([planned]), *_values_of(planned)], "Start now"
            consequences.append(
                f"Its steps are those that {entry.revision.author} saved as revision {entry.revision.number}."
            )
        except Refused as refusal:
            consequences = [fault.message for fault in refusal.faults]
    back = ways_back.to_entry(entry, actor)
    if asking := ask(request, Question(f"Start {entry}", consequences, button, back, form=form)):
        if isinstance(asking, TemplateResponse) and can_be_caught_up(entry):
            instead = ("Catch up several dates…", reverse("admin:start_catch_up", args=[entry.pk]))
            asking.context_data = {**(asking.context_data or {}), "instead": instead}
        return asking
    with refusals_as_messages(request):
        runs = starting.start(entry.code, actor, **which)
        _tell_started(request, entry, runs)
        if actor.may(READ_LOG, entry.code) and len(runs) == 1:
            return redirect("admin:execution_run_change", runs[0].pk)
        if actor.may(READ_LOG, entry.code):
            return redirect(f"{reverse('admin:execution_run_changelist')}?{urlencode({'entry_code': entry.code})}")
    return redirect(back[1])


@admin.action(description="Start now…", permissions=["start"])
def start_now(model_admin: object, request: HttpRequest, entries: QuerySet[Entry]) -> HttpResponse | None:
    actor, chosen = Actor.of(request.user), list(entries[: MOST_AT_ONCE + 1])
    if len(chosen) > MOST_AT_ONCE:
        messages.error(request, f"Nothing was started. Tick at most {MOST_AT_ONCE} entries, or start a night run.")
        return None
    starts, refusals = {}, []
    for entry in chosen:
        try:
            starts[entry] = starting.plan(entry.code, actor)
        except Refused as refusal:
            whose = f"{entry.code} cannot be started here. " if refusal.faults[0].place else ""
            refusals.append(whose + " ".join(fault.message for fault in refusal.faults))
    title = f"Start {counted(len(chosen), 'entry', 'entries')}?"
    consequences = [*preview.of_starts(list(starts.values())), *refusals]
    button = f"Start {counted(len(starts), 'entry', 'entries')}" if starts else ""
    if asking := ask(request, Question(title, consequences, button, ("Entries", request.get_full_path()))):
        return asking
    for entry in starts:
        with refusals_as_messages(request):
            _tell_started(request, entry, starting.start(entry.code, actor))
    return None


def start_night(request: HttpRequest) -> HttpResponse:
    actor = permitted(request, START_NIGHT)
    form = NightForm(request.POST if request.method == "POST" else request.GET)
    consequences, button, category, day = list[str](), "", "", None
    if form.is_valid():
        category = form.cleaned_data["category"].code if form.cleaned_data["category"] else ""
        try:
            planned, consequences = of_night(category, form.cleaned_data["date"])
            day, button = planned.date, "Start the night run"
        except Refused as refusal:
            consequences = [str(refusal)]
    is_past = bool(day and day < Timing().tonight(clock.now()))
    may_see = actor.may("execution.view_night")
    back = ("Night runs", reverse("admin:execution_night_changelist")) if may_see else ways_back.home()
    if asking := ask(request, Question("Start a night run", consequences, button, back, is_past, form)):
        return asking
    with refusals_as_messages(request):
        night, serving = nights.request_night(category, day, actor), Serving(Facts())
        if serving.stop(category):
            messages.warning(request, f"{night} waits, as new work is held.")
        elif serving.state_of(night) == NightState.RUNNING or serving.has_engine(category):
            messages.success(request, f"{night} was started.")
        else:
            messages.warning(request, f"{night} waits, as no engine is running for it.")
        if may_see:
            return redirect("admin:execution_night_change", night.pk)
    return redirect(back[1])


def value_fields(asked: list[Parameter]) -> dict[str, forms.Field]:
    fields: dict[str, forms.Field] = {VALUE + parameter.name: ParameterField(parameter) for parameter in asked}
    for field in fields.values():
        # The question says what is lacking, so that the page does not open with an error.
        field.required = False
    return fields


def filled_in(request: HttpRequest, asked: list[Parameter]) -> dict[str, str]:
    """What the form opens with. A link may fill it in, but only a POST can answer the question."""
    return {VALUE + each.name: "true" for each in asked if each.default is True} | request.GET.dict()


def _values_of(planned: starting.Start) -> list[str]:
    run = planned.runs[0]
    given = parameters.described(run.definition, read_values(run.values))
    said = ["; ".join(f"{label}: {text}" for label, text in given) + "."]
    if any(not need.span for need in run.definition.needs):
        said.append("Where a run that it needs has a value of the same name, that one counts instead.")
    return said if given else []


def can_be_caught_up(entry: Entry) -> bool:
    return entry.enabled and not entry.report_id and bool(entry.definition.schedules_of(""))


def _tell_started(request: HttpRequest, entry: Entry, runs: list[Run]) -> None:
    begun, left_out = ([run.company for run in runs if bool(run.ended) == ended] for ended in (False, True))
    companies = ""
    if left_out and all(left_out) and not entry.report_id:
        companies = f" for {first_few(begun, 5)}. The log says why it was not for {first_few(left_out, 5)}"
    if waits := preview.held_back(runs):
        messages.warning(request, f"{entry} was queued{companies}. {' '.join(waits)}")
    else:
        messages.success(request, f"{entry} was started{companies}.")
