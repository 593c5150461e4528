import socket

from django.http import HttpRequest, HttpResponse

from calendars.admin.page import permitted, render
from execution.admin.dates import DateForm
from execution.status.preflight import night


def page(request: HttpRequest) -> HttpResponse:
    actor = permitted(request, "calendars.view_entry")
    form, result = DateForm(request.GET), None
    if form.is_valid():
        result = night.check(form.cleaned_data["date"], actor.companies)
        form = DateForm({"date": result.day.isoformat()})
    form.fields["date"].label = "The night of"
    scope = night.SCOPE.format(host=socket.gethostname())
    return render(request, "checks/preflight.html", "Pre-flight", form=form, result=result, scope=scope)
