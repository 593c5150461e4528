from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from calendars.models import Site

View = Callable[[HttpRequest], HttpResponse]


def viewers_time_zone(get_response: View) -> View:
    """Show every page in one zone, whatever this host's is."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if not request.path.startswith("/admin/"):
            return get_response(request)
        with timezone.override(Site.current().zone):
            return get_response(request)

    return middleware
