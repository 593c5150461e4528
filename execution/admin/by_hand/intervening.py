"""The question before a skip, a hold, a done or a release, of one run or of several."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Case, QuerySet, When
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from calendars.admin.page import refusals_as_messages
from calendars.admin.question import ANSWER, Question, ask
from calendars.documents.faults import Refused
from calendars.phrases import counted
from calendars.rights import READ_LOG, START, Actor
from execution.admin import ways_back
from execution.admin.by_hand import fields
from execution.admin.dates import date_field, read_date
from execution.models import Run
from execution.policy.companies import companies_for
from execution.policy.facts import Facts
from execution.policy.intervening import Change, Target
from execution.policy.interventions import Kind
from execution.runs import interventions
from execution.runs.interventions import MOST_AT_ONCE, RELEASE
from execution.runs.log import printable
from execution.status.interventions import consequences, what_it_does
from execution.status.sight import Sight
from execution.templatetags.interventions import LABELS, RIGHTS

TITLES = {"skip": "Skip {}?", "hold": "Hold {}?", "done": "Mark {} as done?", RELEASE: "Release {}?"}
WHOLE_DATE = "It holds for all of the entry's slots and users on that date."
ONLY_THE_FAILURE = "After a failure, only what failed is marked as done. Later slots of that date still run."
MOST_TOLD = 10


class InterventionForm(forms.Form):
    """Only for a single target are the date and the companies chosen here."""

    def __init__(self, data: Any, kind: str, *, is_single: bool, companies: Sequence[str]) -> None:
        super().__init__(data)
        if kind != RELEASE:
            self.fields["reason"] = fields.reason_field("For the log and the audit trail.")
            self.fields["reason"].widget.attrs["aria-required"] = "true"
        if is_single:
            self.fields["date"] = date_field("Date", " ".join(_reach(kind)), required=True)
        if kind == Kind.HOLD:
            self.fields["until"] = fields.time_field("Until", "Leave it empty to hold it until it is released.")
        if len(companies) > 1:
            self.fields["company"] = forms.MultipleChoiceField(
                label="Companies",
                choices=[(code, code) for code in companies],
                widget=forms.CheckboxSelectMultiple,
                error_messages={"required": "Tick at least one."},
            )


def _reach(kind: str) -> list[str]:
    return [WHOLE_DATE, ONLY_THE_FAILURE] if kind == Kind.DONE else [WHOLE_DATE]


def rights_for(kind: str) -> list[str]:
    """One of them is needed. A release takes the right to what it withdraws."""
    return list(RIGHTS.values()) if kind == RELEASE else [RIGHTS[kind]]


def may_for_some(actor: Actor, kind: str) -> bool:
    return any(map(actor.may, rights_for(kind))) or bool(actor.granted(*rights_for(kind)))


def page(request: HttpRequest, kind: str) -> HttpResponse:
    if not may_for_some(Actor.of(request.user), kind):
        raise PermissionDenied
    back = ways_back.asked_for(request) or reverse("admin:index")
    return _intervene(request, kind, list(map(_target, request.POST.getlist("on") or request.GET.getlist("on"))), back)


def action_for(kind: str) -> Callable[..., HttpResponse]:
    """For the ticked runs of the log."""

    def act(model_admin: object, request: HttpRequest, runs: QuerySet[Run]) -> HttpResponse:
        rows = runs.exclude(entry_code="").order_by("date", "entry_code", "company")
        with_values = Case(When(variant__isnull=False, then="id"))
        chosen = rows.values_list("entry_code", "date", "company", with_values).distinct()[: MOST_AT_ONCE + 1]
        targets = [
            Target(code, day, (company,) if company else (), (run,) if run else ())
            for code, day, company, run in chosen
        ]
        return _intervene(request, kind, targets, request.get_full_path())

    act.__name__ = kind
    return admin.action(description=f"{LABELS[kind]}…", permissions=[kind])(act)


def _target(text: str) -> Target:
    code, _, rest = printable(text).partition("/")
    typed, company, run = [*rest.split("/"), "", ""][:3]
    if (day := read_date(typed)) is None or not re.fullmatch("[0-9]{0,18}", run):
        raise Http404
    return Target(code, day, (company,) if company else (), (int(run),) if run else ())


def _intervene(request: HttpRequest, kind: str, targets: list[Target], back: str) -> HttpResponse:
    actor, targets = Actor.of(request.user), list(dict.fromkeys(targets))
    if not 0 < len(targets) <= MOST_AT_ONCE:
        messages.error(
            request, f"Nothing was done. Tick from 1 to {MOST_AT_ONCE} rows of entries, then press the button."
        )
        return redirect(back)
    if not any(actor.may(right, each.code) for each in targets for right in rights_for(kind)):
        raise PermissionDenied
    form, subject = _form(request, kind, targets)
    changes, said, until = list[Change](), list[str](), None
    if form.is_valid():
        until = form.cleaned_data.get("until")
        try:
            targets, said = _possible(kind, _chosen(form, targets), actor, until)
            changes = (
                interventions.plan(kind, targets, actor, form.cleaned_data.get("reason", ""), until) if targets else []
            )
        except Refused as refusal:
            said = fields.add_faults(form, refusal)
    said = [*(consequences(changes, Sight(actor)) if changes else fields.faults_of(form)), *said]
    said += _reach(kind) if changes and "date" not in form.fields else []
    if changes and request.POST.get(ANSWER) and kind != RELEASE and not form.cleaned_data["reason"]:
        form.add_error("reason", "Give a reason.")
    button = LABELS[kind] if changes else ""
    question = Question(TITLES[kind].format(subject), said, button, ("Back", back), form=form if form.fields else None)
    if asking := ask(request, question):
        return asking
    with refusals_as_messages(request):
        changes = interventions.carry_out(kind, targets, actor, form.cleaned_data.get("reason", ""), until)
        _tell(request, changes, Sight(actor))
        back = _repair_url(changes, actor) or back
    return redirect(back)


def _form(request: HttpRequest, kind: str, targets: list[Target]) -> tuple[InterventionForm, str]:
    """With the words for what it is about."""
    facts, first = Facts(), targets[0]
    if len({each[:2] for each in targets}) > 1:
        form = InterventionForm(fields.typed_or(request, {}), kind, is_single=False, companies=[])
        return form, counted(len(targets))
    if (definition := facts.definition_of(first.code)) is None:
        return InterventionForm({}, RELEASE, is_single=False, companies=[]), first.code[:64]
    named = [company for each in targets for company in each.companies]
    own = Actor.of(request.user).companies.among(companies_for(definition, "", facts.timing))
    companies = list(dict.fromkeys([*own, *named]))
    data = fields.typed_or(request, {"date": first.date, "company": named or companies})
    return InterventionForm(data, kind, is_single=True, companies=companies), definition.name


def _chosen(form: InterventionForm, targets: list[Target]) -> list[Target]:
    if not (day := form.cleaned_data.get("date")):
        return targets
    runs = [run for each in targets for run in each.runs] if all(each.runs for each in targets) else []
    return [Target(targets[0].code, day, tuple(form.cleaned_data.get("company", targets[0].companies)), tuple(runs))]


def _possible(kind: str, targets: list[Target], actor: Actor, until: datetime | None) -> tuple[list[Target], list[str]]:
    """Those to which it can apply, and why it cannot to the others."""
    possible, refusals = [], []
    for target in targets:
        try:
            interventions.plan(kind, [target], actor, until=until)
            possible.append(target)
        except Refused as refusal:
            if refusal.faults[0].place == ("until",):
                raise
            refusals += [fault.message for fault in refusal.faults]
    return possible, refusals


def _tell(request: HttpRequest, changes: list[Change], sight: Sight) -> None:
    told = [each for index, each in enumerate(changes) if index < MOST_TOLD or each.is_too_late]
    for change in told:
        level = messages.WARNING if change.is_too_late else messages.SUCCESS
        messages.add_message(request, level, " ".join(what_it_does(change, sight, is_done=True)))
    if more := len(changes) - len(told):
        messages.success(request, f"The same was done for {more:,} more.")


def _repair_url(changes: list[Change], actor: Actor) -> str:
    """The page that goes on with what a failure had blocked, if the actor may do that."""
    unblocked = [run for change in changes for run in change.unblocked if run.company in actor.companies]
    if (nights := [run.date for run in unblocked if run.night_id]) and actor.may_repair_nights:
        return reverse("admin:repair_night", args=[min(nights).isoformat()])
    own = (run for run in unblocked if actor.may(START, run.entry_code) and actor.may(READ_LOG, run.entry_code))
    return next((reverse("admin:execution_run_change", args=[run.pk]) for run in own), "")
