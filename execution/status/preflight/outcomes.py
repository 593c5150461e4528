"""The runs of a night that the forecast sees end badly, each under the cause at the start of its chain."""

from datetime import date

from calendars import phrases
from calendars.actions import roles_asked
from calendars.rights import CompanyScope
from execution.models import Night, Run, State
from execution.models.causes import Cause, Code
from execution.models.lanes import user_of_group
from execution.policy.sentences import remedy
from execution.status import dropped_runs
from execution.status.forecast import Forecast
from execution.status.preflight.findings import Found, Place
from execution.status.preflight.steps import failure_of
from execution.status.preflight.works import span_of
from execution.status.serving import NightState
from execution.steps.probe import CheckFailure


def runs_of(day: date, forecast: Forecast) -> list[Run]:
    """Those of each category's night run, and the others that are due meanwhile. They are played to their ends."""
    start, end = span_of(day, forecast.timing)
    # A slot that is due in a pause gets its run only after that.
    lasting = (pause.until for pause in forecast.facts.pauses if pause.until and pause.holds(pause.category, end))
    forecast.play_until(max([end, *lasting]))
    own = {night.pk: night.category for night in forecast.facts.nights.values() if night.date == day}
    # With no window, a category that starts after midnight has the next date.
    later = (night for night in forecast.facts.nights.values() if night.date > day and night.opened <= end)
    begun = {
        night.category
        for night in forecast.facts.nights.values()
        if night.date == day and night.opened >= forecast.began
    }
    nights = own.keys() | {night.pk for night in later if not begun & {"", night.category}}
    runs = [
        run
        for run in forecast.played
        if run.night_id in nights or (not run.night_id and start <= (run.due or start) <= end)
    ]
    own_runs = {forecast.settle(run).pk for run in runs}
    # They may have called others meanwhile.
    return [run for run in forecast.played if (run.root or run.pk) in own_runs or run.pk in own_runs]


def check(day: date, runs: list[Run], forecast: Forecast, companies: CompanyScope) -> Found:
    dropped = [run for run in dropped_runs.so_far(forecast) if run.company in companies]
    for said, mend in dropped_runs.by_night(dropped, "The next night run drops"):
        yield CheckFailure(said, mend), None
    overrun = _overrun(day, runs, forecast)
    for run in runs:
        # What was missed before this night cannot be mended for it.
        if (
            run.is_problem
            and run.cause_code != Code.NOT_MADE_UP
            and (cause := (root := _root(run, forecast, companies)).cause)
        ):
            place = _place(run, step=cause.details.get("step", "")) if run is root else _place(run, behind=str(root))
            yield (
                overrun if overrun and _lacks_time(cause) else failure_of(_for_all(cause, forecast)),
                place,
            )
        elif overrun and _ends_late(run, forecast):
            yield overrun, _place(run)
        elif not run.ended and (end := forecast.of_run(run)) and end.cause and end.cause.code == Code.PAUSED:
            yield CheckFailure.of(end.cause), _place(run)


def _root(run: Run, forecast: Forecast, companies: CompanyScope) -> Run:
    """The cause of a run that the reader cannot see may quote its output."""
    return root if (root := forecast.root_of(run)).company in companies else run


def _place(run: Run, **more: str) -> Place:
    return Place(run.entry_code, run.name, user_of_group(run.group), run.company, **more)


def _for_all(cause: Cause, forecast: Forecast) -> Cause:
    """Naming entries in place of single runs, so that the runs of all companies have one finding."""
    details = dict(cause.details)
    for name, value in cause.details.items():
        if isinstance(value, dict) and (definition := forecast.facts.definition_of(value["entry"])):
            details[name] = definition
    return Cause(cause.code, **details)


def _lacks_time(cause: Cause | None) -> bool:
    """Whether the window closes on a run although no pause has held it."""
    return cause is not None and cause.code == Code.WINDOW_CLOSED and "paused_by" not in cause.details


def _ends_late(run: Run, forecast: Forecast) -> bool:
    closes = forecast.facts.night(run.night_id).closes if run.night_id and run.is_scheduled else None
    # One that begins after the close has been let through, because a person held it up.
    is_late = closes and run.started and run.ended and run.started <= closes < run.ended
    return bool(is_late) and not run.definition.may_overrun and not _asks_a_person(run, forecast)


def _asks_a_person(run: Run, forecast: Forecast) -> bool:
    called = forecast.facts.called.get(run.pk, ())
    return bool(roles_asked(run.definition)) or any(_asks_a_person(each, forecast) for each in called)


def _overrun(day: date, runs: list[Run], forecast: Forecast) -> CheckFailure | None:
    missed = [run for run in runs if _lacks_time(run.cause)]
    if not forecast.timing.window or not (missed or any(_ends_late(run, forecast) for run in runs)):
        return None
    unended = Night.objects.filter(date=day, ended=None)
    interrupted = {night.pk: night for night in unended if forecast.serving.state_of(night) == NightState.INTERRUPTED}
    if missed and all(run.night_id in interrupted for run in missed):
        return failure_of(forecast.serving.interruption(interrupted[missed[0].night_id or 0]))
    closes = forecast.timing.window.closes(day)
    last = max(run.ended or closes for run in runs if run.night_id and run.state != State.WAITING)
    over = (last - closes).total_seconds() + sum(forecast.seconds_of(run.entry_code) for run in missed)
    cause = (
        f"By the usual durations, about {phrases.length(over)} of work is left when the window closes at "
        f"{closes.astimezone(forecast.timing.zone):%H:%M}. What has not started by then is missed."
    )
    guessed = sum(
        forecast.seconds_of(run.entry_code) for run in runs if run.night_id and run.entry_code not in forecast.usual
    )
    if not (certain := over > guessed):
        cause += " This rests on a guess of one minute for each entry that has not succeeded yet."
    return CheckFailure(cause, remedy(Cause(Code.WINDOW_CLOSED)), certain)
