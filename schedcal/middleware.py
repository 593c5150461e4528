from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from calendars.models import Profile
from schedcal.security import View
from schedcal.site import not_a_page


def viewers_time_zone(get_response: View) -> View:
    """Show every page in one zone, whatever this host's is: the user's own, else the site's."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if not request.path.startswith("/admin/"):
            return get_response(request)
        user = request.user if isinstance(request.user, User) else None
        with timezone.override(Profile.of(user).zone):
            return get_response(request)

    return middleware


def explaining_buttons(get_response: View) -> View:
    """Django answers with an empty page when the address of a button is opened, as from a bookmark."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if response.status_code == 405 and request.method == "GET" and request.path.startswith("/admin/"):
            response.content = not_a_page(request).content
        return response

    return middleware
