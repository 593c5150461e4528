from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from calendars.admin.page import permitted, render
from calendars.models import Entry
from calendars.rights import READ_LOG
from execution.admin.dates import DateForm
from execution.policy.timing import DAY
from execution.status.why.answer import answer


def page(request: HttpRequest, entry_id: int) -> HttpResponse:
    actor = permitted(request, "calendars.view_entry")
    entry = get_object_or_404(Entry, pk=entry_id)
    entry_admin: Any = admin.site.get_model_admin(Entry)
    form, context = DateForm(request.GET), entry_admin.entry_context(request, entry, "Why?")
    if form.is_valid():
        found = answer(entry.code, form.cleaned_data["date"], actor.companies)
        form = DateForm({"date": found.day.isoformat()})
        context |= {"answer": found, "before": found.day - DAY, "after": found.day + DAY}
    may_read = actor.may(READ_LOG, entry.code)
    return render(request, "checks/why.html", str(entry), form=form, may_read_log=may_read, **context)
