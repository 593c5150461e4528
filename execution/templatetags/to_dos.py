from collections.abc import Mapping
from typing import Any

from django import template
from django.contrib.auth.models import User
from django.urls import reverse

from calendars.phrases import first_few
from calendars.rights import Actor
from execution.models import Run
from execution.policy import people
from execution.runs import log
from execution.status import to_dos
from execution.status.morning.report import MorningReport
from execution.steps.reports.access import lists_of

MOST_NAMED = 10
register = template.Library()


@register.simple_tag
def my_to_dos(user: User, report: MorningReport | None = None) -> list[to_dos.Waiting]:
    """A report that tells of every open sign-off, and has none, saves the query."""
    if report and report.night.is_current and report.night.is_read_whole and not report.sign_offs:
        return []
    return to_dos.waiting(to_dos.asked_of(user))


@register.simple_tag
def sign_offs_of(run: Run, user: User) -> list[dict[str, Any]]:
    if not (found := list(run.sign_offs.all()) if run.started else []):
        return []
    seen = {each: log.seen_at(each, Actor.of(user)) for each in found}
    kept = [step["list"]["id"] for steps in seen.values() for step in steps if step["list"]]
    readable = lists_of(user).filter(pk__in=kept).values_list("pk", flat=True)
    list_urls = {pk: reverse("admin:saved_list", args=[pk]) for pk in readable}
    shown: list[dict[str, Any]] = [{"sign_off": each, "steps": seen[each], "list_urls": list_urls} for each in found]
    if not (found[-1].answered or run.ended):
        users = list(people.users_for(found[-1].role, run.company).order_by("username"))
        names = [each.username for each in users if not people.has_started(each, run)]
        shown[-1] |= {"is_open": True, "approvers": first_few(names, MOST_NAMED), "may_answer": user in users}
    return shown


@register.filter
def url_of_list(step: Mapping[str, Any], urls: Mapping[int, str]) -> str:
    return urls.get(step["list"]["id"], "")
