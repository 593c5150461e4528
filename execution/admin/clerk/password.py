"""Resetting a password by mail. The link is a secret, so it is sent at once and never kept among the messages."""

import logging
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import forms, views
from django.contrib.auth.models import User
from django.core.cache import cache
from django.http import HttpResponse
from django.template.loader import render_to_string
from django.urls import reverse_lazy

from execution.access import audit, masking, switches
from execution.systems import mail, smtp
from execution.systems.errors import StepError

SECONDS_BETWEEN_MAILS = 60
FAILED = "failed"
NOT_SENT = "The mail could not be sent. Try again in a few minutes, or ask an administrator to set a new password."
logger = logging.getLogger(__name__)


def can_mail() -> bool:
    return bool(settings.SENDS_MAIL) and not switches.is_test_system()


class ResetForm(forms.PasswordResetForm):
    has_failed = False

    def get_users(self, email: str) -> Any:
        """Also those who have no password. Their mail says why it holds no link."""
        users = User.objects.filter(email__iexact=email, is_active=True)
        return [user for user in users if user.email.casefold() == email.casefold()]

    def send_mail(self, _: str, template: str, context: dict[str, Any], *rest: Any, **more: Any) -> None:  # type: ignore[override]
        user = context["user"]
        if cache.add(key := f"password-reset-{user.pk}", "", SECONDS_BETWEEN_MAILS):
            try:
                body = render_to_string(template, context)
                mail.send(settings.DEFAULT_FROM_EMAIL, [user.email], "A new password for schedcal", body)
            except StepError as error:
                logger.warning("The link for a new password was not mailed to %s. %s", user, error)
                audit.record(user, "not mailed", [("The link for a new password", "", masking.mask(str(error)))])
                cache.set(key, FAILED, SECONDS_BETWEEN_MAILS)
        self.has_failed |= cache.get(key) == FAILED


def _server_answers() -> bool:
    try:
        smtp.require_server()
    except StepError:
        return False
    return True


class Ask(views.PasswordResetView):
    form_class = ResetForm
    template_name = "registration/ask_for_reset.html"
    email_template_name = "registration/reset_mail.txt"
    success_url = reverse_lazy("admin:login")
    title = "Forgotten password"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(**context, can_mail=can_mail())

    def form_valid(self, form: Any) -> HttpResponse:
        if not can_mail():
            return self.form_invalid(form)
        response = super().form_valid(form)
        # Asked for every address, so that a server that is down does not give away who has an account.
        if not _server_answers() or form.has_failed:
            form.add_error(None, NOT_SENT)
            return self.form_invalid(form)
        messages.success(self.request, "If an account has this address, a mail about a new password is on its way.")
        return response


class Choose(views.PasswordResetConfirmView):
    template_name = "registration/choose_password.html"
    success_url = reverse_lazy("admin:login")
    title = "Choose a new password"

    def form_valid(self, form: Any) -> HttpResponse:
        messages.success(self.request, "Your password is set. Log in with it.")
        return super().form_valid(form)
