from datetime import date

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator

FIRST, LAST = date(1970, 1, 1), date(2999, 12, 31)
OUT_OF_RANGE = "Choose a date in the years 1970 to 2999."


class DateForm(forms.Form):
    date = forms.DateField(
        required=False,
        widget=forms.DateInput({"type": "date"}),
        validators=[MinValueValidator(FIRST, OUT_OF_RANGE), MaxValueValidator(LAST, OUT_OF_RANGE)],
    )


def read_date(text: str) -> date | None:
    """A date in a page's address."""
    try:
        day = date.fromisoformat(text.strip())
    except ValueError:
        return None
    return day if FIRST <= day <= LAST else None
