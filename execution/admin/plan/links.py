"""The feed, and the page on which its links are made and revoked."""

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, HttpResponseNotFound
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from calendars.admin.page import render, shown_once, user_of
from calendars.admin.question import Question, ask
from execution import clock
from execution.models.feed import FeedLink
from execution.status.plan.feed import HORIZON, calendar_of
from execution.status.plan.scope import PlanScope

MOST_LINKS = 20


class LinkForm(forms.Form):
    name = forms.CharField(
        label="Where will you use it?", max_length=100, help_text="Such as: Phone, or Team calendar."
    )


def page(request: HttpRequest) -> HttpResponse:
    viewer, address = user_of(request), ""
    form = LinkForm(request.POST if request.method == "POST" else None)
    if form.is_bound and FeedLink.objects.filter(owner=viewer).count() >= MOST_LINKS:
        form.add_error("name", f"You have {MOST_LINKS} links, which is the limit. Revoke one first.")
    if form.is_valid():
        token = FeedLink.issue(viewer, form.cleaned_data["name"])
        form, address = LinkForm(), request.build_absolute_uri(reverse("plan_feed", args=[token]))
        messages.success(request, "The link was made.")
    label, name = ("My orders", "orders") if PlanScope.of(viewer).owner else ("Time plan", "plan")
    shown = render(
        request,
        "plan/links.html",
        "Calendar feed",
        back=(label, reverse(f"admin:{name}")),
        form=form,
        address=address,
        links=FeedLink.objects.filter(**_revocable_by(viewer)).select_related("owner").order_by("owner", "id"),
        scope=PlanScope.of(viewer),
        horizon=HORIZON.days,
    )
    return shown_once(shown, request.path) if address else shown


@require_POST
def revoke(request: HttpRequest, link_id: int) -> HttpResponse:
    link = get_object_or_404(FeedLink, pk=link_id, **_revocable_by(user_of(request)))
    consequence = "Calendars that subscribe to it get nothing more. A new link has another address."
    back = ("Calendar feed", reverse("admin:plan_links"))
    if asking := ask(request, Question(f"Revoke the link “{link.name}”?", [consequence], "Revoke", back, True)):
        return asking
    link.delete()
    messages.success(request, f"The link “{link.name}” is revoked.")
    return redirect("admin:plan_links")


def _revocable_by(viewer: User) -> dict[str, User]:
    return {} if viewer.has_perm("auth.change_user") else {"owner": viewer}


@require_safe
@never_cache
def feed(request: HttpRequest, token: str) -> HttpResponse:
    if (link := FeedLink.opened_by(token)) is None:
        return HttpResponseNotFound("This link is unknown, or has been revoked.", content_type="text/plain")
    FeedLink.objects.filter(pk=link.pk).update(fetched=clock.now())
    return HttpResponse(calendar_of(PlanScope.of(link.owner)), content_type="text/calendar; charset=utf-8")
