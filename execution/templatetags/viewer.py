"""The user who looks at a page: their rights, and where a cause leads them. No link or button starts work."""

from collections.abc import Collection
from datetime import date
from functools import cache, cached_property
from typing import NamedTuple, cast

from django.http import HttpRequest
from django.template import RequestContext
from django.urls import reverse
from django.utils.html import escape, format_html
from django.utils.http import urlencode

from calendars.models import Entry
from calendars.rights import READ_LOG, START, START_NIGHT, SWITCH, Actor
from execution.models import Run
from execution.models.causes import Cause
from execution.policy.sentences import Reference, next_step
from execution.policy.wordings import NextStep
from execution.status.sight import Sight
from execution.status.standing_interventions import WithdrawableIntervention, standing
from execution.status.why.waiting import Waits

VIEW_ENTRY, CHANGE_ENTRY = "calendars.view_entry", "calendars.change_entry"
# The label, the address and the right of each.
PAGES = {
    NextStep.OPEN_SWITCHES: ("Open the switches", "admin:switches", SWITCH),
    NextStep.OPEN_SITE_SETTINGS: ("Open the site settings", "admin:calendars_site_changelist", "calendars.change_site"),
    NextStep.OPEN_ENGINES: ("See the engines", "admin:execution_engine_changelist", "execution.view_engine"),
}


class Button(NamedTuple):
    label: str
    url: str


class Subject(NamedTuple):
    """What a cause is about: a stored run, or as much as is known of a forecast one."""

    entry: str
    day: date | None
    run: Run | None = None


class KnownEntry(NamedTuple):
    pk: int
    name: str
    enabled: bool


class Viewer:
    def __init__(self, request: HttpRequest) -> None:
        self.actor, self.path = Actor.of(request.user), request.path
        self.sight = Sight(self.actor)
        self._granted = cache(self.actor.granted)
        own_runs = Run.objects.filter(self.actor.companies.rows())
        self._is_of_own_company = cache(lambda pk: own_runs.filter(pk=pk).exists())

    @classmethod
    def of(cls, request: HttpRequest) -> "Viewer":
        """One for each request, so that a list asks the database nothing for each of its rows."""
        if "viewer" not in vars(request):
            vars(request)["viewer"] = cls(request)
        return cast(Viewer, vars(request)["viewer"])

    def may(self, permission: str, code: str = "") -> bool:
        return self.actor.may(permission) or (bool(code) and code in self._granted(permission))

    def may_one_of(self, permissions: Collection[str], code: str) -> bool:
        return any(map(self.actor.may, permissions)) or code in self._granted(*permissions)

    @cached_property
    def interventions(self) -> dict[tuple[str, date, str], WithdrawableIntervention]:
        """Those that can still be withdrawn, by entry, date and company."""
        return {(each.asked.entry_code, each.asked.date, each.asked.company): each for each in standing(self.sight)}

    @cached_property
    def waits(self) -> Waits:
        return Waits()

    def is_enabled(self, code: str) -> bool:
        return code in self._entries and self._entries[code].enabled

    def link(self, reference: Reference) -> str:
        """To the run, or else to its entry."""
        url = self._run_url(reference)
        if not url and reference["entry"] and self.may(VIEW_ENTRY):
            url = reverse("admin:entry_by_code", args=[reference["entry"]])
        return format_html('<a href="{}">{}</a>', url, reference["name"]) if url else escape(reference["name"])

    def button(self, cause: Cause, subject: Subject) -> Button | None:
        """None where the viewer lacks the right, or is on that page already."""
        found = self._button(cause, subject)
        return found if found and found.url.partition("#")[0] != self.path else None

    def _button(self, cause: Cause, subject: Subject) -> Button | None:
        details, run = cause.details, subject.run
        other = details.get("other", {})
        match step := next_step(cause):
            case NextStep.OPEN_ENTRY:
                return self._open(subject.entry)
            case NextStep.OPEN_OTHER_ENTRY:
                return self._open(other.get("entry", ""))
            case NextStep.REPAIR if run:
                return self._repair(run)
            case NextStep.OPEN_OTHER_RUN | NextStep.REPAIR if url := self._run_url(other):
                return Button(f"Open the run of {other['name']}", url)
            case NextStep.START_ENTRY:
                return self._start(subject.entry, date=subject.day, company=run and run.company)
            case NextStep.START_OTHER_ENTRY:
                return self._start(other.get("entry", ""), date=details.get("date"), company=details.get("company"))
            case NextStep.START_NIGHT if self.may(START_NIGHT):
                # With no date, that page goes on with the night that a waiting run belongs to.
                day = details.get("date") or (run and run.ended and run.date)
                return Button(
                    "Start a night run…", _url("admin:start_night", date=day, category=details.get("category"))
                )
            case NextStep.OPEN_USER if self.may("auth.change_user") and "user" in details:
                return Button(f"Find the user {details['user']}", _url("admin:auth_user_changelist", q=details["user"]))
        if step in PAGES:
            label, name, right = PAGES[step]
            return Button(label, reverse(name)) if self.may(right) else None
        return None

    def _run_url(self, reference: Reference) -> str:
        may_read = "run" in reference and self.may(READ_LOG, reference["entry"])
        if may_read and self.actor.companies.is_limited:
            may_read = self._is_of_own_company(reference["run"])
        return reverse("admin:execution_run_change", args=[reference["run"]]) if may_read else ""

    def _open(self, code: str) -> Button | None:
        entry = self._entries.get(code) if self.may(CHANGE_ENTRY) else None
        return entry and Button(f"Open {entry.name}", _url("admin:calendars_entry_change", entry.pk))

    def _start(self, code: str, **given: object) -> Button | None:
        entry = self._entries.get(code) if self.may(START, code) and self.sight.shows_part(code, "") else None
        return entry and Button(f"Start {entry.name}…", _url("admin:start_entry", entry.pk, **given))

    def _repair(self, run: Run) -> Button | None:
        if run.night_id and self.actor.may_repair_nights:
            return Button("Repair the night…", _url("admin:repair_night", run.date.isoformat()))
        if run.ended and self.may(START, run.entry_code) and (url := self._run_url(run.reference)):
            return Button("Resume…", f"{url}#resume")
        return None

    @cached_property
    def _entries(self) -> dict[str, KnownEntry]:
        rows = Entry.objects.values_list("code", "pk", "name", "enabled")
        return {code: KnownEntry(pk, name, enabled) for code, pk, name, enabled in rows}


def viewer_in(context: RequestContext) -> Viewer:
    return Viewer.of(context.request)


def _url(name: str, *args: object, **query: object) -> str:
    given = urlencode({key: str(value) for key, value in query.items() if value})
    return reverse(name, args=args) + (f"?{given}" if given else "")
