"""What the visitor asks of the time plan, and the addresses of its neighbours."""

from calendar import monthrange
from datetime import date, timedelta
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib.auth.models import User
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Q
from django.http import QueryDict

from calendars.models import Category, Company
from calendars.rules import parse_duration
from execution.admin.dates import FURTHEST, date_field
from execution.policy.timing import DAY
from execution.status.plan.scope import PlanScope

VIEWS = ("month", "week", "day")
LONGEST_JOB = DAY


class PlanForm(forms.Form):
    view = forms.ChoiceField(choices=[(view, view) for view in VIEWS], required=False, widget=forms.HiddenInput)
    date = date_field()
    category = forms.ChoiceField(required=False)
    company = forms.ChoiceField(required=False)
    user = forms.ChoiceField(required=False)
    every = forms.BooleanField(required=False, widget=forms.HiddenInput)
    full = forms.BooleanField(required=False, widget=forms.HiddenInput)
    length = forms.CharField(
        label="Free windows for", required=False, widget=forms.TextInput({"placeholder": "such as 45min", "size": 11})
    )

    def __init__(self, data: QueryDict, viewer: User, today: Any) -> None:
        super().__init__({"view": "month", "date": today.isoformat()} | {key: data[key] for key in data if data[key]})
        too_far = "Choose a date within ten years of today."
        self.fields["date"].validators = [
            MinValueValidator(today - FURTHEST, too_far),
            MaxValueValidator(today + FURTHEST, too_far),
        ]
        self.fields["view"].error_messages["invalid_choice"] = "The plan shows a month, a week or a day."
        # Which categories, companies and users there are is nothing that a report user is told.
        for name, choices in _choices(PlanScope.of(viewer)).items():
            field = self.fields[name]
            if isinstance(field, forms.ChoiceField) and (choices or data.get(name)):
                field.choices = [("", "All"), *choices]
                field.error_messages["invalid_choice"] = f"There is no {name} %(value)s to choose, so all are shown."
            else:
                del self.fields[name]

    def clean_length(self) -> timedelta | None:
        if not (text := self.cleaned_data["length"]):
            return None
        try:
            length = parse_duration(text)
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None
        if not timedelta(0) < length <= LONGEST_JOB:
            raise forms.ValidationError("Give a length of time above zero and up to 24h.")
        return length


def _choices(scope: PlanScope) -> dict[str, list[tuple[str, str]]]:
    if scope.owner:
        return {"category": [], "company": [], "user": []}
    users = User.objects.filter(is_active=True) | User.objects.filter(user_groups__isnull=False)
    if scope.companies.is_limited:
        users = users.filter(scope.companies.rows("profile__companies__code") | Q(is_superuser=True))
    return {
        "category": [(row.code, str(row)) for row in Category.objects.all()],
        "company": [(row.code, str(row)) for row in Company.objects.filter(scope.companies.rows("code"))],
        "user": [(name, name) for name in users.values_list("username", flat=True).distinct().order_by("username")],
    }


class PlanQuery:
    """What is wrong in the form is left out, and the form says so."""

    def __init__(self, form: PlanForm, today: date) -> None:
        form.is_valid()
        given = form.cleaned_data
        self.view: str = given.get("view") or "month"
        self.date: date = given.get("date") or today
        self.length: timedelta | None = given.get("length")
        self.every: bool = given.get("every", False)
        self.in_full: bool = given.get("full", False)
        self.filters = {name: given[name] for name in ("category", "company", "user") if given.get(name)}
        self._kept = self.filters | ({"length": form.data["length"]} if self.length else {})
        self._kept |= {"full": 1} if self.in_full else {}
        self.first, self.last = _period(self.view, self.date)

    def url(self, view: str, day: date, *, every: bool = False) -> str:
        """`every` asks for a day with a row for each entry, however many there are."""
        return "?" + urlencode({"view": view, "date": day, **self._kept, **({"every": 1} if every else {})})

    @property
    def url_in_full(self) -> str:
        return f"{self.url(self.view, self.date, every=self.every)}&full=1"

    @property
    def earlier(self) -> str:
        return self.url(self.view, _period(self.view, self.first - DAY)[0])

    @property
    def later(self) -> str:
        return self.url(self.view, self.last + DAY)

    @property
    def heading(self) -> str:
        if self.view == "week":
            return f"{self.first:%-d %b} – {self.last:%-d %b %Y}"
        return self.date.strftime("%B %Y" if self.view == "month" else "%A, %-d %B %Y")


def _period(view: str, day: date) -> tuple[date, date]:
    if view == "month":
        return day.replace(day=1), day.replace(day=monthrange(day.year, day.month)[1])
    monday = day - day.weekday() * DAY
    return (monday, monday + 6 * DAY) if view == "week" else (day, day)
