"""Who is acting, and what they may do. The same answers hold in the admin, over HTTP and in Python."""

import os
import pwd
from dataclasses import dataclass
from typing import Self

from django.contrib.auth.models import User

from calendars.actions import ACTIONS
from calendars.definitions.faults import Fault, NotAllowed, Place
from calendars.definitions.values import Document
from calendars.models import Grant

WRITE_CODE = "calendars.write_code"
ARRANGE = "calendars.arrange_entry"
START, STOP, READ_LOG = "execution.start_run", "execution.stop_run", "execution.view_run"
START_NIGHT = "execution.start_night"
ARRANGING_KEYS = ("category", "sequence", "leading")


def system_account() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return str(os.getuid())


@dataclass(frozen=True)
class Actor:
    """With no `user`, someone on the machine itself, who holds the database and so every right."""

    name: str
    via: str
    user: User | None = None

    @classmethod
    def of(cls, user: object, via: str = "admin") -> Self:
        if not isinstance(user, User):
            raise NotAllowed("Log in first.")
        return cls(user.username, via, user)

    @classmethod
    def local(cls, via: str = "command") -> Self:
        return cls(system_account(), via)

    @property
    def signature(self) -> str:
        """Who and how, for the log."""
        return f"{self.name} ({self.via})"

    def may(self, permission: str, entry_code: str = "") -> bool:
        if self.user is None or self.user.has_perm(permission):
            return True
        return bool(entry_code) and entry_code in self.granted(permission)

    def granted(self, permission: str) -> list[str]:
        """The codes of the single entries for which one of the user's roles has this permission."""
        if self.user is None or not self.user.is_active or permission not in (START, STOP, READ_LOG):
            return []
        grants = Grant.objects.filter(role__user=self.user, **{permission.split(".")[1]: True})
        return list(grants.values_list("entry__code", flat=True))

    def require(self, permission: str, doing: str, entry_code: str = "") -> None:
        if not self.may(permission, entry_code):
            raise NotAllowed(f"{self.name} does not have the right to {doing}.")


def check_change(actor: Actor, old: Document, new: Document, place: Place, *, restoring: bool) -> None:
    """Refuse a change to an entry that takes more rights than the actor has."""
    if actor.user is None:
        return
    if not (old and _only_own_groups_differ(actor.user, old, new)):
        actor.require(
            "calendars.change_entry" if old else "calendars.add_entry", "change entries" if old else "add entries"
        )
    faults = []
    if not actor.may(ARRANGE):
        changed = (key for key in ARRANGING_KEYS if old.get(key) != new.get(key))
        faults += [Fault((*place, key), "Only operators may set this.") for key in changed]
    if not actor.may(WRITE_CODE):
        faults += [
            Fault(
                (*place, key, index),
                "This step holds code, a command, SQL, a URL or a path, and you may not write such steps.",
            )
            for key in ("steps", "failure_steps")
            for index, step in enumerate(new.get(key, ()))
            if ACTIONS[step["action"]].holds_code and (restoring or step not in old.get(key, ()))
        ]
    if faults:
        raise NotAllowed(faults)


def is_offered(user: User, roles: list[str]) -> bool:
    return user.is_active and user.groups.filter(name__in=roles).exists()


def _only_own_groups_differ(user: User, old: Document, new: Document) -> bool:
    def without_own(document: Document) -> Document:
        return document | {"groups": [group for group in document.get("groups", ()) if group["user"] != user.username]}

    return without_own(old) == without_own(new) and is_offered(user, old.get("roles", []))
