"""Django's settings for the mail server that EMAIL_URL names."""

import re
from contextlib import suppress
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured

PORTS = {"smtp": 25, "smtp+tls": 587, "smtp+ssl": 465, "smtps": 465}
ADVICE = (
    "EMAIL_URL is no URL such as smtp://mail.example.org or smtp+tls://user:password@mail.example.org:587. "
    "In a password, write %23 for #, %2F for / and %3F for ?."
)


def mail_settings(url: str) -> dict[str, Any]:
    config: dict[str, Any] = {}
    # The library's own message can quote a part of the password.
    with suppress(ValueError, TypeError, ImproperlyConfigured):
        config = environ.Env.email_url_config(url.strip())
    scheme, _, rest = url.strip().lower().partition("://")
    if not config or (scheme in PORTS and (not config["EMAIL_HOST"] or re.search("[/?#].*@", rest))):
        raise ImproperlyConfigured(ADVICE)
    if not f"{config['EMAIL_HOST_USER']}{config['EMAIL_HOST_PASSWORD']}".isascii():
        raise ImproperlyConfigured("The user and the password in EMAIL_URL can hold only ASCII characters.")
    config["EMAIL_PORT"] = config["EMAIL_PORT"] or PORTS.get(scheme)
    if scheme == "smtps" and config["EMAIL_PORT"] not in (25, 587):
        # Elsewhere it means TLS from the first byte. django-environ reads it as STARTTLS, which fits those two ports.
        config["EMAIL_USE_SSL"] = config.pop("EMAIL_USE_TLS")
    return config
