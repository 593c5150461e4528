"""Whether those who are to be told of the night's runs can be reached. Nobody would be told that they cannot."""

import os

from django.conf import settings

from calendars.definitions.recipients import is_url
from calendars.models import Site
from execution.preflight.findings import Found, Trouble
from execution.preflight.probe import ENVIRONMENT
from execution.preflight.works import Work
from execution.readiness import switches


def check(works: list[Work], site: Site) -> Found:
    if switches.is_test_system():
        return
    for recipient in [*site.alert_to, *site.morning_report_to]:
        if trouble := _unreachable(recipient):
            yield trouble, None
    for work in works:
        for recipient in (each for item in work.definition.notify for each in item.get("to", ())):
            if trouble := _unreachable(recipient):
                yield trouble, work.place()


def _unreachable(recipient: str) -> Trouble | None:
    if not is_url(recipient):
        return None if settings.SENDS_MAIL else _unset("EMAIL_URL")
    return None if "://" in recipient or os.environ.get(recipient) else _unset(recipient)


def _unset(variable: str) -> Trouble:
    return Trouble(f"Alerts would not be sent, as {variable} is not set.", f"Set it {ENVIRONMENT}.", certain=False)
