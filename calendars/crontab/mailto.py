"""Whom a crontab's MAILTO names."""

import re

from django.core.exceptions import ValidationError
from django.core.validators import validate_email


def recipients(mailto: str) -> tuple[list[str], list[str]]:
    """The mail addresses, and the other names."""
    names = list(dict.fromkeys(re.findall(r"[^\s,;<>]+", re.sub(r"\s#.*", "", mailto))))
    addresses = [name for name in names if _is_address(name)]
    return addresses, [name for name in names if name not in addresses]


def _is_address(name: str) -> bool:
    try:
        validate_email(name)
    except ValidationError:
        return False
    return True


def no_address(names: list[str]) -> str:
    return (
        f"MAILTO names {', '.join(names)[:200]}, which is no mail address. That mail goes to the site's alert address."
    )
