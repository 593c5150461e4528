"""What the admin's own views share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from django.template.response import TemplateResponse

from calendars.documents.faults import Refused
from calendars.rights import Actor

# Among the fields of a POST by which a page's script asks for a part of the page. Such a request changes nothing.
PREVIEW = "_preview"
# Pages that belong to no model: route, view and URL name. Each view checks its own permission.
Pages = list[tuple[str, Callable[..., HttpResponseBase], str]]


def render(request: HttpRequest, template: str, title: str, **context: Any) -> TemplateResponse:
    return TemplateResponse(request, template, admin.site.each_context(request) | {"title": title} | context)


def shown_once(page: TemplateResponse, afterwards: str) -> TemplateResponse:
    """For the answer that shows a new secret. A reload makes no second one, and leads to `afterwards`."""
    page.status_code, page["Location"] = 201, afterwards
    return page


def user_of(request: HttpRequest) -> User:
    """The admin site lets nobody else as far as a view."""
    assert isinstance(request.user, User)
    return request.user


def permitted(request: HttpRequest, permission: str, entry_code: str = "", company: str | None = None) -> Actor:
    actor = Actor.of(request.user)
    if not actor.may(permission, entry_code, company):
        raise PermissionDenied
    return actor


@contextmanager
def refusals_as_messages(request: HttpRequest) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        messages.error(request, str(refusal))
