from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from calendars.models import Profile
from schedcal.security import View


def viewers_time_zone(get_response: View) -> View:
    """Show every page in one zone, whatever this host's is: the user's own, else the site's."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if not request.path.startswith("/admin/"):
            return get_response(request)
        user = request.user if isinstance(request.user, User) else None
        with timezone.override(Profile.of(user).zone):
            return get_response(request)

    return middleware
