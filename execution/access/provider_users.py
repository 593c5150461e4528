"""The users of the firm's login. The provider says who they are, and their groups there decide their rights."""

import re
from dataclasses import dataclass
from itertools import count
from typing import Any

from django.contrib.auth.models import Group as Role
from django.contrib.auth.models import Permission, User
from django.db.models import Q, QuerySet
from django.db.models.signals import pre_save
from django.dispatch import receiver

from calendars.documents.faults import Refused
from calendars.models import Company, Profile
from calendars.rights import company_limit, limited_users, system_account
from execution import clock
from execution.models.logins import ProviderGroup, ProviderIdentity

GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


@dataclass(frozen=True)
class Person:
    """What the provider has said at one login. Where it named no groups, `why_no_groups` may know the cause."""

    issuer: str
    subject: str
    name: str
    first_name: str
    last_name: str
    email: str
    groups: list[str]
    why_no_groups: str = ""


def group_name(text: str) -> str:
    """Only in a GUID does case mean nothing. Elsewhere Admins and admins may be two groups."""
    return text.lower() if GUID.fullmatch(text) else text


def is_from_provider(user: User) -> bool:
    return bool(user.pk) and ProviderIdentity.objects.filter(user=user).exists()


def identity_of(person: Person) -> ProviderIdentity | None:
    """Never found by a name or an address. A newcomer gets a user only if their groups give a role."""
    found = ProviderIdentity.objects.filter(issuer=person.issuer, subject=person.subject).first()
    if found or not _roles_of(person.groups).exists():
        return found
    user = User(username=_free_name(person.name), **_details(person))
    user.set_unusable_password()
    user.save()
    return ProviderIdentity.objects.create(user=user, issuer=person.issuer, subject=person.subject)


def follow_login(identity: ProviderIdentity, person: Person) -> None:
    user, roles = identity.user, list(_roles_of(person.groups))
    vars(user).update(details := _details(person))
    user.save(update_fields=list(details))
    identity.groups, identity.admitted = person.groups, clock.now()
    _give(identity, roles, list(_companies_of(person.groups)))


def take_away_lost_rights(identity: ProviderIdentity) -> None:
    """After a login group was changed. What is gained waits for a login, as the user may have left the group."""
    roles = _roles_of(identity.groups).filter(user=identity.user)
    _give(identity, list(roles), list(_companies_of(identity.groups).filter(profile__user=identity.user)))
    # A limit is no gain, and so cannot wait. The role that brings it may give more, so they must log in for it.
    is_to_be_limited = _roles_of(identity.groups).filter(permissions=company_limit()).exists()
    if is_to_be_limited and not limited_users().filter(pk=identity.user_id).exists():
        identity.admitted = None
        identity.save()


def _give(identity: ProviderIdentity, roles: list[Role], companies: list[Company]) -> None:
    user, companies = identity.user, companies if roles else []
    # A role that limits a user to their companies may go with their last company. The limit must not go with it.
    limit = Permission.objects.filter(Q(group__user=user) | Q(user=user), pk=company_limit().pk)
    user.user_permissions.set([] if companies else list(limit))
    user.groups.set(roles)
    Profile.objects.get_or_create(user=user)[0].companies.set(companies)
    identity.admitted = identity.admitted if roles else None
    identity.save()


def _roles_of(groups: list[str]) -> QuerySet[Role]:
    return Role.objects.filter(provider_groups__in=ProviderGroup.objects.filter(name__in=groups)).distinct()


def _companies_of(groups: list[str]) -> QuerySet[Company]:
    return Company.objects.filter(provider_groups__in=ProviderGroup.objects.filter(name__in=groups)).distinct()


def _details(person: Person) -> dict[str, str]:
    return {"first_name": person.first_name[:150], "last_name": person.last_name[:150], "email": person.email}


def _free_name(wanted: str) -> str:
    """The log holds the machine's own account by its name too."""
    taken = {name.casefold() for name in (system_account(), *User.objects.values_list("username", flat=True))}
    stem = re.sub(r"[^\w.@+-]+", "-", User.normalize_username(wanted)).strip("-")[:140] or "user"
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if name.casefold() not in taken)


@receiver(pre_save, sender=User)
def _refuse_a_password(instance: User, update_fields: frozenset[str] | None, **_: Any) -> None:
    """It would let them in after the provider has shut them out."""
    is_saved = update_fields is None or "password" in update_fields
    if is_saved and instance.has_usable_password() and is_from_provider(instance):
        raise Refused(f"{instance} uses the firm's login, and so cannot have a password here.")
