"""The admin site, which holds every page."""

from typing import Any, cast

from django.conf import settings
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import URLPattern, URLResolver, path

# Django's own ways to reach any model, which none of our pages needs.
UNUSED = ("app_list", "autocomplete", "view_on_site")


class AdminSite(admin.AdminSite):
    site_header = site_title = "schedcal"
    index_title = "Home"

    def has_permission(self, request: HttpRequest) -> bool:
        """Every active user may log in. Their roles decide the rest, and `is_staff` means nothing."""
        return request.user.is_active

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        # Imported late, here and below: Django builds the site before it has loaded the models.
        from schedcal.login.password import PasswordLogin

        return cast(HttpResponse, PasswordLogin.as_view()(request))

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> Any:
        if vars(request)["login_demands"].is_from_provider:
            return redirect("admin:second_factor")
        return super().password_change(request, extra_context)

    def get_urls(self) -> list[URLPattern | URLResolver]:
        from schedcal.pages import PAGES

        ours = [path(route, self.admin_view(view), name=name) for route, view, name in PAGES]
        return [*ours, *(url for url in super().get_urls() if getattr(url, "name", None) not in UNUSED)]

    def index(self, request: HttpRequest, extra_context: Any = None) -> Any:
        from execution.admin.morning import home

        return home(request)

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        from calendars.rights import Actor
        from execution.status.notices import notices
        from schedcal.navigation import menu

        demands = vars(request).get("login_demands")
        context = {
            "has_permission": self.has_permission(request) and not (demands and demands.lacks_factor),
            "has_firm_login": bool(settings.SCHEDCAL_OIDC["ISSUER"]),
        }
        if not context["has_permission"]:
            return context | {"notices": notices(None)}
        return context | {"menu": menu(request), "notices": notices(Actor.of(request.user))}


def not_allowed(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _refusal(request, 403)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _refusal(request, 404)


def not_a_page(request: HttpRequest) -> HttpResponse:
    return _refusal(request, 405)


def _refusal(request: HttpRequest, status: int) -> HttpResponse:
    from schedcal.kept_input import typed_in

    context = admin.site.each_context(request) | {"typed": typed_in(request)}
    return render(request, f"{status}.html", context, status=status)
