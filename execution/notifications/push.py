"""Chat and push services, through apprise. Its own log lines can quote a URL, so none is passed on."""

import logging
import os

from execution.systems.errors import RetriableError, StepError, UnreachableError


def send(recipient: str, subject: str, body: str) -> None:
    import apprise

    logging.getLogger("apprise").disabled = True
    is_literal = "://" in recipient
    name = "The URL" if is_literal else recipient
    if not (url := recipient if is_literal else os.environ.get(recipient, "").strip()):
        raise RetriableError(f"{name} is not set. Give the engine the apprise URL under that name.")
    services = apprise.Apprise()
    if not services.add(url):
        raise StepError(f"{name} is no URL that apprise knows, such as slack://… or ntfy://….")
    for service in services:
        # Left to itself, apprise sends a long message whole or as a file, and a chat service may refuse both.
        if "overflow=" not in url and service.body_maxlen < apprise.NotifyBase.body_maxlen:
            service.overflow_mode = apprise.OverflowMode.TRUNCATE
    if not services.notify(title=subject, body=body or subject, body_format=apprise.NotifyFormat.TEXT):
        raise UnreachableError("The service cannot be reached, or did not take the message.")
