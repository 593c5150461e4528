"""What holds work back across the site."""

import os

from django.core.exceptions import ImproperlyConfigured
from django.db.models import Q

from calendars.definitions.fields import TRUTHS
from execution.models import Pause

NOTHING = Q(pk__in=[])


def integrations_are_on() -> bool:
    value = os.environ.get("SCHEDCAL_INTEGRATIONS", "").strip().lower() or "on"
    if value not in TRUTHS:
        raise ImproperlyConfigured(f"SCHEDCAL_INTEGRATIONS is {value!r}. Set it to on or off.")
    return TRUTHS[value]


def hold() -> str:
    """Why nothing at all may run on this database, if that is so."""
    return ""


def unpaused() -> Q:
    """The runs or cursors whose category may start new work."""
    paused = list(Pause.objects.values_list("category", flat=True))
    return NOTHING if "" in paused or hold() else ~Q(category__in=paused) if paused else Q()


def is_test_system() -> bool:
    """Whether this database was declared a test system, which calls no partner, mails nobody and prints nothing."""
    return False
