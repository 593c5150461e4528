"""The dates that pages take, in a form or in their address."""

from datetime import date, timedelta

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator

FIRST, LAST = date(1970, 1, 1), date(2999, 12, 31)
OUT_OF_RANGE = "Choose a date in the years 1970 to 2999."
# How far Pending and the time plan look ahead.
FURTHEST = timedelta(days=3660)


def date_field(label: str = "Date", help_text: str = "", *, required: bool = False) -> forms.DateField:
    limits = [MinValueValidator(FIRST, OUT_OF_RANGE), MaxValueValidator(LAST, OUT_OF_RANGE)]
    widget = forms.DateInput({"type": "date"}, "%Y-%m-%d")
    return forms.DateField(label=label, help_text=help_text, required=required, widget=widget, validators=limits)


class DateForm(forms.Form):
    date = date_field()


def read_date(text: str) -> date | None:
    """A date in a page's address."""
    try:
        day = date.fromisoformat(text.strip())
    except ValueError:
        return None
    return day if FIRST <= day <= LAST else None
