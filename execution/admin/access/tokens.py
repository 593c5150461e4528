"""The pages of API tokens."""

from datetime import timedelta

from django import forms
from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from calendars.admin.page import permitted, refusals_as_messages, render, shown_once
from calendars.admin.question import Question, ask
from calendars.rights import MANAGE_TOKENS
from execution import clock
from execution.access import tokens
from execution.admin.log_admin import LogAdmin
from execution.models.access import Token
from execution.models.logins import PROVIDER_TOKENS_LAST


class TokenForm(forms.Form):
    user = forms.ModelChoiceField(
        User.objects.filter(is_active=True).order_by("username"),
        empty_label="Choose…",
        help_text="The token has this user's rights. For a user of the firm's login it works only for "
        f"{PROVIDER_TOKENS_LAST.days} days after each login, so give a program a local user.",
    )
    purpose = forms.CharField(required=False, max_length=200, help_text="Such as the program that will use it.")
    days = forms.IntegerField(
        label="Expires after days",
        required=False,
        min_value=1,
        max_value=tokens.LONGEST.days,
        help_text="Left empty, it lasts until it is revoked.",
    )


@admin.register(Token)
class TokenAdmin(LogAdmin):
    list_display = ["token", "state", "created", "expires", "last_used"]
    list_select_related = ["user"]
    search_fields = ["user__username", "purpose", "ending"]
    change_list_template = "access/token_list.html"
    empty_hint = "No program has a token yet. Add a user with the role program, and issue a token for it."

    def get_urls(self) -> list[URLPattern]:
        return [
            path("issue/", self.admin_site.admin_view(issue), name="issue_token"),
            path("<int:token_id>/revoke/", self.admin_site.admin_view(require_POST(revoke)), name="revoke_token"),
            *super().get_urls(),
        ]

    def page(self, request: HttpRequest, row: Token) -> HttpResponse:
        return render(request, "access/token.html", f"Token of {row}", token=row, state=self.state(row), back=_back())

    def token(self, token: Token) -> str:
        return format_html("{}<small> {}</small>", token, token.purpose)

    def state(self, token: Token) -> str:
        has_expired = token.expires and token.expires <= clock.now()
        word = "revoked" if token.revoked else "expired" if has_expired else "" if token.user.is_active else "user off"
        if not (word or Token.objects.valid().filter(pk=token.pk).exists()):
            word = "waits for a login"
        return format_html('<span class="badge {}">{}</span>', "" if word else "succeeded", word or "valid")


def issue(request: HttpRequest) -> HttpResponse:
    actor = permitted(request, MANAGE_TOKENS)
    form = TokenForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        user, purpose, days = (form.cleaned_data[name] for name in ("user", "purpose", "days"))
        with refusals_as_messages(request):
            secret = tokens.issue(user, actor, purpose=purpose, lasts=timedelta(days) if days else None)
            messages.success(request, f"A token was issued for {user}.")
            page = render(request, "access/new_token.html", f"New token of {user}", secret=secret, back=_back())
            return shown_once(page, _back()[1])
    return render(request, "parts/form_page.html", "Issue a token", form=form, button="Issue", back=_back())


def revoke(request: HttpRequest, token_id: int) -> HttpResponse:
    actor = permitted(request, MANAGE_TOKENS)
    token = get_object_or_404(Token, pk=token_id)
    back = (f"Token of {token}", reverse("admin:execution_token_change", args=[token.pk]))
    consequence = "Programs that use it are shut out at once, and for good."
    if asking := ask(request, Question(f"Revoke the token of {token}?", [consequence], "Revoke", back, True)):
        return asking
    with refusals_as_messages(request):
        tokens.revoke(token, actor)
        messages.success(request, f"The token of {token} was revoked.")
    return redirect("admin:execution_token_changelist")


def _back() -> tuple[str, str]:
    return "Tokens", reverse("admin:execution_token_changelist")
