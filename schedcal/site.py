"""The admin site, which holds every page."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import URLPattern, URLResolver, path


class AdminSite(admin.AdminSite):
    site_header = site_title = "schedcal"
    index_title = "Home"

    def get_urls(self) -> list[URLPattern | URLResolver]:
        # Imported late, here and below: Django builds the site before it has loaded the models.
        from schedcal.pages import PAGES

        return [*(path(route, self.admin_view(view), name=name) for route, view, name in PAGES), *super().get_urls()]

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        from calendars.rights import Actor
        from execution.notices import notices
        from schedcal.navigation import menu

        context = {"site_title": self.site_title, "has_permission": self.has_permission(request)}
        if not context["has_permission"]:
            return context
        return context | {"menu": menu(request), "notices": notices(Actor.of(request.user))}
