"""What an engine reads from its environment and its arguments. A mistake here stops it from starting."""

import argparse
import os
from datetime import timedelta

from django.core.exceptions import ImproperlyConfigured, ValidationError

from calendars.definitions.fields import pick
from calendars.models import Category
from calendars.rules import parse_duration

DEFAULT_WORKERS, MOST_WORKERS = 4, 64


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--category", help="take only this category's work; by default CX_BATCH_ID, or else all")
    parser.add_argument("--workers", type=_workers, default=DEFAULT_WORKERS, help="runs side by side; 4 by default")


def category(argument: str | None) -> str:
    name = (os.environ.get("CX_BATCH_ID", "") if argument is None else argument).strip()
    try:
        return name and pick(name, Category.objects.values_list("code", "name"))
    except ValidationError as error:
        raise ImproperlyConfigured(f"{'CX_BATCH_ID' if argument is None else '--category'}: {error.message}") from None


def user_name() -> str:
    """The user that system entries run as."""
    return ""


def interval() -> timedelta | None:
    return _duration("CX_APP_SCHEDULE_SNIFFER_INTERVAL")


def stop_grace() -> timedelta:
    return _duration("SCHEDCAL_STOP_GRACE") or timedelta(seconds=60)


def _duration(variable: str) -> timedelta | None:
    if not (text := os.environ.get(variable, "").strip()):
        return None
    try:
        length = parse_duration(text)
    except ValueError as error:
        raise ImproperlyConfigured(f"{variable}: {error}") from None
    if length < timedelta(seconds=1) or length.microseconds:
        raise ImproperlyConfigured(f"{variable}: Give whole seconds, and at least 1s.")
    return length


def _workers(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= MOST_WORKERS:
        raise argparse.ArgumentTypeError(f"give a number from 1 to {MOST_WORKERS}")
    return int(text)
