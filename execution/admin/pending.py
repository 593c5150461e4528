"""The pending report as a page."""

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from calendars.admin.lists.paging import PRINT, paged
from calendars.admin.page import permitted, refusals_as_messages, render
from calendars.phrases import spelled
from execution import clock
from execution.admin.by_hand.intervening import may_for_some
from execution.admin.dates import FIRST, FURTHEST, OUT_OF_RANGE, date_field
from execution.models.causes import Code
from execution.policy.timing import Timing
from execution.status import catch_ups
from execution.status.pending import Pending, PendingItem
from execution.templatetags.interventions import LABELS
from execution.templatetags.viewer import Viewer

PER_PAGE = 200
MOST_PLAYED = 30_000
# With more pending than this, the forecast may take longer than all the rest. The page then fetches it afterwards.
MOST_FORESEEN_AT_ONCE = 1500


class PendingForm(forms.Form):
    date = date_field("By the end of")
    user = forms.CharField(required=False, widget=forms.Select)


def page(request: HttpRequest) -> HttpResponse:
    actor = permitted(request, "calendars.view_entry")
    today = Timing().today(clock.now())
    form = PendingForm({"date": request.GET.get("date") or today.isoformat(), "user": request.GET.get("user", "")})
    too_far = MaxValueValidator(today + FURTHEST, "Choose a date within the next ten years.")
    form.fields["date"].validators = [MinValueValidator(FIRST, OUT_OF_RANGE), too_far]
    items: list[PendingItem] = []
    pending = None
    if form.is_valid():
        with refusals_as_messages(request):
            pending = Pending(
                form.cleaned_data["date"], folded=True, most_played=MOST_PLAYED, companies=actor.companies
            )
            # A catch-up's line stands for those of its runs whose turn has not come.
            items = [item for item in pending.items if not (item.run and item.run.awaits_catch_up)]
    users = sorted({item.user for item in items} - {""})
    form.fields["user"].widget.choices = [("", "Everyone"), *((name, name) for name in users)]
    filters = [f"By the end of {spelled(form.cleaned_data['date'])}"] if pending else []
    if (user := form.cleaned_data.get("user")) in users:
        items = [item for item in items if item.user == user]
        filters.append(f"User: {user}")
    shown = paged(request, items, PER_PAGE, filters)
    may_wait = "forecast" not in request.GET and request.GET.get("page") != PRINT
    is_later = pending is not None and len(pending.items) > MOST_FORESEEN_AT_ONCE and may_wait
    listed = pending.foreseen(list(shown)) if pending and not is_later else list(shown)
    return render(
        request,
        "execution/pending.html",
        "Pending",
        form=form,
        by_hand=(Code.SKIPPED_BY_HAND, Code.DONE_BY_HAND, Code.HELD),
        catch_ups=catch_ups.under_way(Viewer.of(request).sight),
        actions=[(reverse(f"admin:{kind}"), label) for kind, label in LABELS.items() if may_for_some(actor, kind)],
        page=shown,
        items=listed,
        has_deadlines=any(item.deadline or item.definition.deadline is not None for item in listed),
        forecast_is_later=is_later,
        total=sum(item.count for item in items),
        nothing_for=user if user and user not in users else "",
    )
