"""Keeps the secrets and addresses of the environment out of what is stored and shown."""

import os
import re
from contextlib import suppress
from functools import cache
from urllib.parse import unquote, urlsplit

from django.conf import settings

SECRET, SOURCE, REMOTE = "SCHEDCAL_SECRET_", "SCHEDCAL_SOURCE_", "SCHEDCAL_REMOTE_"
MAIL_LOGIN = ("SCHEDCAL_MAIL_CLIENT_SECRET", "SCHEDCAL_MAIL_REFRESH_TOKEN", "SCHEDCAL_MAIL_KEY_FILE")
FIRM_LOGIN = "SCHEDCAL_OIDC_CLIENT_SECRET"
OWN = ("DATABASE_URL", "EMAIL_URL", "SECRET_KEY", FIRM_LOGIN, *MAIL_LOGIN)
MASK = "********"
# `storable` leaves no NUL in a text, so nobody can type a reference.
REFERENCE = re.compile("(\0[^\0]*\0)")
# Python's stand-ins for the bytes of a file's name that are no UTF-8, and the references that keep them.
_STRAY_BYTE, _KEPT_BYTE = re.compile("([\udc80-\udcff])"), re.compile("\0byte ([0-9a-f]{4})\0")


def is_confidential(name: str) -> bool:
    return name.startswith((SECRET, SOURCE, REMOTE)) or name in OWN


@cache
def confidential_texts() -> dict[str, str]:
    """Each with its reference. Longest first, so that a whole address is masked and not just the password in it."""
    names = sorted({"SECRET_KEY", *filter(is_confidential, os.environ)})
    texts = {text: f"\0{form} {name}\0" for name in names for form, text in _forms(name).items() if text}
    return {text: texts[text] for text in sorted(texts, key=len, reverse=True)}


def mask(text: str) -> str:
    """Masks secrets in the text, and replaces the characters that a database cannot store."""
    return storable(any_secret().sub(MASK, text))


def storable(text: str) -> str:
    return re.sub("[\0\ud800-\udfff]", "\ufffd", text)


def one_line(text: str) -> str:
    """For a text from outside, such as a file's name, in a message or a mail's header."""
    return " ".join(storable(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)).split())


def storable_exactly(text: str) -> str:
    """For a text that may be a path: `with_secrets` gives it back with all its bytes."""
    parts = _STRAY_BYTE.split(text)
    parts[::2], parts[1::2] = map(storable, parts[::2]), (f"\0byte {ord(each):x}\0" for each in parts[1::2])
    return "".join(parts)


def with_references(text: str) -> str:
    """For a text that is needed again: each secret gives way to the name of its variable."""
    parts = REFERENCE.split(text)
    parts[::2] = [any_secret().sub(lambda found: confidential_texts()[found[0]], part) for part in parts[::2]]
    return "".join(parts)


def with_masks(text: str) -> str:
    return mask(REFERENCE.sub(lambda found: "\ufffd" if _KEPT_BYTE.match(found[0]) else MASK, text))


def with_secrets(text: str) -> str:
    """Raises ValueError if this process lacks one."""

    def secret(reference: re.Match[str]) -> str:
        if byte := _KEPT_BYTE.match(reference[0]):
            return chr(int(byte[1], 16))
        form, name = reference[0].strip("\0").split(" ", 1)
        if not (found := _forms(name).get(form)):
            raise ValueError(f"It holds the secret {name}, which is not set here.")
        return found

    return REFERENCE.sub(secret, text)


def any_secret() -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, confidential_texts())))


def _forms(name: str) -> dict[str, str]:
    value = os.environ.get(name, "")
    forms = {"own": str(settings.SECRET_KEY)} if name == "SECRET_KEY" else {}
    forms |= {"whole": value, "stripped": value.strip()}
    with suppress(ValueError):
        password = urlsplit(value).password or ""
        forms |= {"password": password, "unquoted": unquote(password)}
    return forms
