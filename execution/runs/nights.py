"""Opens night runs, and keeps their waiting runs in line with the window and with later nights."""

from datetime import date
from typing import Any

from django.db import transaction
from django.db.models import Max, Q

from calendars.models import Site
from calendars.rights import START_NIGHT, Actor
from execution import clock
from execution.models import Cursor, Engine, Night, Run, State
from execution.models.engine import in_category
from execution.policy import lateness
from execution.policy.facts import Facts
from execution.policy.nights import CARRY_ON_WITHIN, choose_date, is_abandoned, opened
from execution.policy.timing import Timing
from execution.runs import transitions


@transaction.atomic
def open_night(category: str, asked: date | None, started_by: str, *, for_engines: bool) -> Night:
    """The night that a call now means: the one under way, or else one that is opened for it."""
    Site.lock()
    timing, now = Timing(), clock.now()
    day = choose_date(category, asked, timing, now)
    night = Night.objects.filter(date=day, category=category).first()
    night = night or Night(date=day, category=category, started_by=started_by, ended=now)
    is_stale = night.ended or night.repairing or night.opened < now - CARRY_ON_WITHIN
    # An earlier night that waits for people is only gone on with.
    if day >= timing.tonight(now) if night.parked else is_stale:
        if night.repairing:
            # Its holder has gathered nothing. Whoever takes it next does.
            night.repairing, night.holder, night.host = False, None, ""
        opened(night, timing, now).for_engines = False
    night.for_engines |= for_engines
    night.save()
    return night


def open_for_repair(night: Night, *, for_engines: bool) -> Night:
    """Have its waiting runs executed, whether or not the window is open. Call this under the site's lock."""
    night, now = Night.objects.select_for_update().get(pk=night.pk), clock.now()
    is_about_to_be_taken = not (night.ended or night.host or night.parked) and night.opened >= now - CARRY_ON_WITHIN
    # A holder that has died keeps the night until an engine finds that out.
    if not (night.has_living_holder or is_about_to_be_taken):
        lift_window(night)
        night.first_ended, night.parked = night.first_ended or night.ended, None
        night.opened, night.ended, night.host, night.repairing, night.for_engines = now, None, "", True, False
    night.for_engines |= for_engines
    night.save()
    return night


def lift_window(night: Night) -> None:
    if night.closes:
        night.runs.filter(ended=None, expires__gte=night.closes).update(expires=None)


def request_night(category: str, asked: date | None, actor: Actor) -> Night:
    """Leave a night run for an engine to take."""
    actor.require(START_NIGHT, "start a night run")
    return open_night(category, asked, actor.signature, for_engines=True)


def left_without_category(day: date) -> list[str]:
    """The codes of entries that are due, and that no night run for one category will take."""
    due = Q(next_date__lte=day) | Q(kind=Cursor.Kind.TIMED, next_at__lte=clock.now())
    return sorted(set(Cursor.objects.filter(due, category="").values_list("entry_code", flat=True)))


def abandoned_before(night: Night) -> list[Night]:
    now = clock.now()
    unheld = Night.objects.filter(ended=None, holder=None)
    left = (other for other in unheld if is_abandoned(other, night, now, Engine.objects.serve))
    return [other for other in left if not (other.parked and _may_stay(other))]


def _may_stay(parked: Night) -> bool:
    """What stands aside holds up no later night. What an engine is at work on stays in its own."""
    unended = Run.objects.open().filter(night=parked)
    return unended.exists() and (not unended.holding_their_turn().exists() or unended.running().exists())


def adopt_abandoned(night: Night) -> None:
    """Take over what an interrupted or parked night run left waiting, unless a later slot has overtaken it."""
    for each in abandoned_before(night):
        with transaction.atomic():
            facts, other = Facts(), Night.objects.select_for_update().get(pk=each.pk)
            if not is_abandoned(other, night, facts.now, Engine.objects.serve):
                continue
            left = list(Run.objects.open().filter(in_category(night.category), night=other, worker=None))
            for run in left:
                if cause := lateness.overtaken(run, night, facts):
                    transitions.end(run, State.MISSED, cause)
                else:
                    transitions.change(run, **lateness.moved_to(night, run, facts))
            if not Run.objects.open().filter(night=other).exists():
                last_end = other.runs.filter(ended__lt=facts.now).aggregate(last=Max("ended"))["last"]
                Night.objects.filter(pk=other.pk).update(ended=last_end if last_end and not left else facts.now)


def follow_window(**_: Any) -> None:
    """A night that is under way closes when the site's window now does."""
    timing = Timing()
    for night in Night.objects.filter(ended=None, repairing=False).exclude(closes=None):
        window, closed_at = timing.window, night.closes
        night.closes = window.closes(window.night_of(night.opened)) if window else None
        if night.closes != closed_at:
            night.save(update_fields=["closes"])
            for run in Run.objects.unstarted().filter(night=night):
                transitions.change(run, expires=lateness.latest_start_in(night, run, closed_at, timing))
