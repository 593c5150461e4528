from django.http import HttpRequest, HttpResponse

from calendars.admin.page import render


def home(request: HttpRequest) -> HttpResponse:
    return render(request, "admin/base_site.html", "Home")
