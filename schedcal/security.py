"""What holds for every request, and how the site is served behind an HTTPS proxy."""

import ipaddress
import os
from collections.abc import Callable

from django.core.exceptions import ImproperlyConfigured
from django.http import HttpRequest, HttpResponse

View = Callable[[HttpRequest], HttpResponse]
POLICY = (
    "default-src 'self'; img-src 'self' data:; style-src-attr 'unsafe-inline'; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


def content_security_policy(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        return response

    return middleware


def on_record(get_response: View) -> View:
    """Have the audit trail put what a request changes down to whoever is logged in."""
    # Imported late, since the settings import this module.
    from calendars.rights import Actor, acting_as

    def middleware(request: HttpRequest) -> HttpResponse:
        visitor = Actor("someone not logged in", request.META.get("REMOTE_ADDR", ""))
        with acting_as(Actor.of(request.user) if request.user.is_authenticated else visitor):
            return get_response(request)

    return middleware


def https_proxy() -> str:
    """The address of the one peer whose X-Forwarded-For and X-Forwarded-Proto are believed."""
    text = os.environ.get("SCHEDCAL_BEHIND_HTTPS", "").strip()
    try:
        return text and str(ipaddress.ip_address(text))
    except ValueError:
        raise ImproperlyConfigured(
            f"SCHEDCAL_BEHIND_HTTPS is {text!r}. Give the IP address that the proxy connects from, such as 127.0.0.1."
        ) from None
