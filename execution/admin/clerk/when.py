"""When an order runs, as a clerk chooses it."""

from datetime import date

from django import forms
from django.core.exceptions import ValidationError

from calendars.admin.schedules import WEEKDAYS
from calendars.definitions import fields as f
from calendars.definitions.values import Document

USUAL, KEPT = "usual", "kept"
KINDS = [("nightly", "Every night"), ("weekdays", "On chosen days"), ("monthly", "Monthly"), ("once", "Once")]
DAYS = [*((str(day), str(day)) for day in range(1, 31)), ("31", "The last")]


def when_fields(kinds: list[tuple[str, str]]) -> dict[str, forms.Field]:
    return {
        "when": f.Choice("When", choices=kinds, required=True),
        "weekdays": f.Several("In the night runs of", choices=WEEKDAYS),
        "day": f.Choice("Day of the month", "A shorter month takes its last day.", choices=DAYS),
        "night": f.Day("In the night run of", "Left empty, it is the next one."),
    }


def to_page(schedules: list[Document]) -> Document | None:
    """None for schedules that a clerk could not have chosen."""
    match schedules:
        case [{"daily": details, **rest}] if not (details or rest):
            return {"when": "nightly"}
        case [{"weekly": {"weekdays": days, **details}, **rest}] if not (details or rest):
            return {"when": "weekdays", "weekdays": days}
        case [{"monthly": {"day": day, **details}, **rest}] if not (details or rest) and day > 0:
            return {"when": "monthly", "day": str(day)}
        case [{"once": details, **rest}] if not rest and len(details.get("at", "")) <= len("2027-01-31"):
            return {"when": "once", "night": details.get("at", "")}
    return None


def to_rule(values: Document, first_night: date) -> Document:
    match values["when"]:
        case "weekdays" if not values["weekdays"]:
            raise ValidationError({"weekdays": "Choose at least one day."})
        case "weekdays":
            return {"weekly": {"weekdays": values["weekdays"]}}
        case "monthly":
            return {"monthly": {"day": values["day"] or "1"}}
        case "once" if values["night"] and date.fromisoformat(values["night"]) < first_night:
            raise ValidationError({"night": f"The first night run that can still take it is that of {first_night}."})
        case "once":
            return {"once": {"at": values["night"]} if values["night"] else {}}
    return {"daily": {}}
