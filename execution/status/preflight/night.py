"""All the checks of one night."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime
from itertools import chain

from django.core.exceptions import ImproperlyConfigured

from calendars.rights import EVERY_COMPANY, CompanyScope
from execution.access import switches
from execution.engine import environment
from execution.functions import registry
from execution.models import Cursor, Engine, Night
from execution.models.causes import Cause, Code
from execution.models.lanes import user_of_group
from execution.status.forecast import Forecast
from execution.status.preflight import alerts, deadlines, holidays, outcomes
from execution.status.preflight.findings import Finding, Found, Place, by_cause
from execution.status.preflight.steps import StepCheck
from execution.status.preflight.works import ComingRun, coming_night, was_saved_late, watching, works_of
from execution.status.serving import Serving, nightrun_command
from execution.steps.probe import CheckFailure, unimportable

# The values of a user who may no longer have a report are not worth checking.
NO_RIGHT = (Code.USER_INACTIVE, Code.NOT_OFFERED, Code.USER_LACKS_COMPANY, Code.USER_HAS_NO_COMPANY)
SCOPE = (
    "Sources, remotes, secrets, functions, printers and files were looked for by this process, on {host}. "
    "An engine with another environment, or on another machine, may find otherwise. No step was run."
)


@dataclass(frozen=True)
class Preflight:
    """`findings` would go wrong as things stand. `doubts` may, and do not count against the night."""

    day: date
    runs: int
    findings: list[Finding]
    doubts: list[Finding]


def check(day: date | None = None, companies: CompanyScope = EVERY_COMPANY) -> Preflight:
    # Pauses and missing engines are findings of their own, and must not hide what would go wrong without them.
    forecast = Forecast(hopeful=True)
    timing, serving = forecast.timing, forecast.serving
    day = day or coming_night(forecast)
    planned = [work for work in works_of(day, forecast) if work.company in companies]
    works = [*planned, *(work for work in watching(day, timing) if work.company in companies)]
    forecast.skip_to(day)
    if day < serving.tonight or was_saved_late(day):
        forecast.start_night("", day)
    user, set_up = _set_up()
    steps = StepCheck(forecast.facts, user)
    runs = outcomes.runs_of(day, forecast)
    ends = list(outcomes.check(day, runs, forecast, companies))
    refused = {place for failure, place in ends if failure.found and failure.found.code in NO_RIGHT}
    of_steps = [found for work in works if not (refused and work.place() in refused) for found in steps.check(work)]
    not_taken = _not_taken_tonight(day, planned, forecast)
    of_site = chain(set_up, _held_back(works, serving), not_taken, holidays.check(day, timing))
    late = deadlines.check(runs, forecast, companies)
    every = chain(of_site, ends, late, of_steps, alerts.check(works, timing.site))
    found = by_cause((failure, place) for failure, place in every if place is None or place.company in companies)
    findings, doubts = ([each for each in found if each.failure.certain is which] for which in (True, False))
    return Preflight(day, len(planned), findings, doubts)


def _set_up() -> tuple[str, Found]:
    """The user of system entries, and what would keep an engine from starting at all."""
    try:
        registry.registered()
    except ImproperlyConfigured as error:
        return "", [(unimportable(error), None)]
    try:
        environment.category(None)
        return environment.checked(Engine.Kind.ENGINE).user_name, []
    except ImproperlyConfigured as error:
        return "", [(CheckFailure(str(error), "Correct this, or no engine or night run starts."), None)]


def _not_taken_tonight(day: date, works: list[ComingRun], forecast: Forecast) -> Found:
    """Slots whose night run cron has failed to start, or had started before they were saved."""
    estimates, serving = forecast.estimates, forecast.serving
    left = defaultdict(list)
    for work in works if day == serving.tonight else ():
        category = work.definition.category
        if work.kind == Cursor.Kind.NIGHT and work.at and estimates.next_night(category, serving.now).date > day:
            left[category].append(work)
    nights = list(Night.objects.filter(date=day)) if left else []
    for category, its in left.items():
        night_run = estimates.night_run_of(category)
        command = f"schedcal {nightrun_command(day, night_run, repair=False)}"
        if any(each.takes(category) for each in nights):
            cause, mend = "It was saved after its night run had begun.", f"To have it run for this date: {command}"
            failure = CheckFailure(cause, mend, certain=False)
        else:
            usual = estimates.night_begins(night_run, day).astimezone(serving.timing.zone)
            cause = f"Its night run has not begun, and usually does at {usual:%H:%M}."
            failure = CheckFailure(cause, f"Check what calls it, and start it with: {command}")
        yield from ((failure, work.place()) for work in its)


def _held_back(works: list[ComingRun], serving: Serving) -> Found:
    if switches.hold():
        yield CheckFailure.of(Cause(Code.COPY_UNDECLARED)), None
    failures: dict[tuple[str, str, datetime], list[CheckFailure]] = {}
    for work in works:
        category, at = work.definition.category, max(work.at or serving.now, serving.now)
        if (key := (category, work.kind, at)) not in failures:
            stop, gap = serving.stop(category, at), serving.gap(category, work.kind)
            failures[key] = (
                [CheckFailure.of(stop)] if stop and stop.code == Code.PAUSED and "until" not in stop.details else []
            )
            failures[key] += [CheckFailure.of(gap.cause, certain=gap.certain)] if gap else []
        yield from ((failure, work.place()) for failure in failures[key])
    for cursor in Cursor.objects.filter(fault__gt="").select_related("revision"):
        failure = CheckFailure.of(Cause(Code.UNREADABLE_SCHEDULE, fault=cursor.fault))
        yield failure, Place(cursor.entry_code, cursor.revision.definition.name, user_of_group(cursor.group))
