"""Going back to a list finds it as it was left: with its search, filters, order and page.

A cookie holds them, so that looking at a list writes nothing to the database.
"""

from typing import Any

from django.conf import settings
from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from calendars.admin.lists.paging import paginator_in
from schedcal.security import View

COOKIE, MOST_BYTES = "list_filters", 3000


class KeepListFilters:
    """Completes the link `back` of a page, and the redirect that leads from a form to the list that it belongs to."""

    def __init__(self, get_response: View) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        target = response.get("Location", "")
        if request.method == "POST" and target and request.path.startswith(target):
            response["Location"] = _as_left(request, target)
        return response

    def process_template_response(self, request: HttpRequest, response: TemplateResponse) -> TemplateResponse:
        context = response.context_data or {}
        if back := context.get("back"):
            context["back"] = (back[0], _as_left(request, str(back[1])))
        paginator = paginator_in(context)
        if request.method == "GET" and not (paginator and paginator.is_printing):
            _remember(request, response, request.GET.urlencode() if paginator else "")
        return response


def _as_left(request: HttpRequest, url: str) -> str:
    query = _queries(request).get(url)
    return f"{url}?{query}" if query else url


def _remember(request: HttpRequest, response: HttpResponse, query: str) -> None:
    before = _queries(request)
    queries = {path: each for path, each in before.items() if path != request.path}
    queries |= {request.path: query} if query else {}
    if queries == before:
        return
    while len(value := _signer(request).sign_object(queries, compress=True)) > MOST_BYTES:
        del queries[next(iter(queries))]
    response.set_cookie(COOKIE, value, httponly=True, samesite="Lax", secure=settings.SESSION_COOKIE_SECURE)


def _queries(request: HttpRequest) -> dict[str, Any]:
    """By the list's path, the oldest first."""
    try:
        return dict(_signer(request).unsign_object(request.COOKIES.get(COOKIE, "")))
    except signing.BadSignature:
        return {}


def _signer(request: HttpRequest) -> signing.Signer:
    """The next user of this browser does not get them."""
    return signing.Signer(salt=f"{COOKIE} {request.user.pk}")
