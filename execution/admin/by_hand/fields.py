"""What the forms of these questions share."""

from typing import Any

from django import forms
from django.http import HttpRequest

from calendars.admin.page import PREVIEW
from calendars.admin.question import ANSWER
from calendars.documents.faults import Refused
from execution.policy.given import LONGEST_REASON


def time_field(label: str, help_text: str) -> forms.DateTimeField:
    widget = forms.DateTimeInput({"type": "datetime-local"})
    return forms.DateTimeField(label=label, help_text=help_text, required=False, widget=widget)


def reason_field(help_text: str) -> forms.CharField:
    return forms.CharField(required=False, max_length=LONGEST_REASON, help_text=help_text)


def typed_or(request: HttpRequest, first: dict[str, Any]) -> Any:
    """What the question's own form has sent, or else the values that it opens with."""
    return request.POST if ANSWER in request.POST or PREVIEW in request.POST else first


def add_faults(form: forms.BaseForm, refusal: Refused, prefix: str = "") -> list[str]:
    """Puts each fault at its field, and returns those that have none. `prefix` is that of the parameters' fields."""
    others = []
    for fault in refusal.faults:
        name = prefix.join(["", *map(str, fault.place[1:])]) or "".join(map(str, fault.place))
        if name in form.fields:
            form.add_error(name, fault.message)
        else:
            others.append(fault.message)
    return others


def faults_of(form: forms.BaseForm) -> list[str]:
    """They stand in place of the consequences, since only those follow what is typed."""
    return [f"{field.label}: {error}" for field in form for error in field.errors]
