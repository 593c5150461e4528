"""Whether a user may have a report run for them."""

from django.contrib.auth.models import User

from calendars.definitions.values import Definition
from calendars.rights import Actor, is_offered


def lost_right(definition: Definition, user_name: str, company: str) -> str:
    user = User.objects.filter(username=user_name, is_active=True).first()
    if user is None:
        return f"The user {user_name} is no longer active."
    if definition.roles and not user.is_superuser and not is_offered(user, definition.roles):
        return f"This report is no longer offered to any role of {user_name}."
    return ""


def is_own_group(actor: Actor, definition: Definition, group: str) -> bool:
    found = definition.groups_by_key.get(group)
    return bool(actor.user and found and found.user == actor.name)
