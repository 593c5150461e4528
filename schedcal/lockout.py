"""What django-axes needs of us to lock a user out at one address for a while."""

from typing import Any

from axes.handlers.database import AxesDatabaseHandler
from axes.utils import reset
from django.conf import settings
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render


class Handler(AxesDatabaseHandler):
    def user_login_failed(self, sender: object, credentials: Any, request: Any = None, **kwargs: Any) -> None:
        """Axes would store the request's fields, and masks a password only under the one name that it expects."""
        fields = request.GET, request.POST
        request.GET = request.POST = QueryDict()
        try:
            super().user_login_failed(sender, credentials, request, **kwargs)
        finally:
            request.GET, request.POST = fields


class NewPassword:
    """Lifts the lockout, however a password is set. Django tells its password validators of that."""

    def validate(self, password: str, user: Any = None) -> None:
        """Any will do."""

    def get_help_text(self) -> str:
        return "A new password also ends a lockout after failed logins."

    def password_changed(self, password: str, user: Any) -> None:
        reset(username=user.get_username())


def refuse(request: HttpRequest, *_: object) -> HttpResponse:
    # Imported late: every command loads this module, and none of them needs the API.
    from schedcal.api.problems import problem

    seconds = int(settings.AXES_COOLOFF_TIME.total_seconds())
    text = f"Too many logins have failed for this user from this address. Try again in {seconds // 60} minutes."
    if request.path.startswith("/admin/"):
        response = render(request, "admin/base_site.html", {"title": "Locked out", "lead": text}, status=429)
    else:
        response = problem(429, text)
    response["Retry-After"] = seconds
    return response


def forgive(user_name: str, address: str | None) -> None:
    reset(username=user_name, ip=address)
