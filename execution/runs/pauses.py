"""Holds new work back, for maintenance. `switches.unpaused` is how engines learn of it."""

from contextlib import suppress
from datetime import datetime

from django.db import OperationalError, connection, transaction
from django.db.models import Q

from calendars.documents.faults import Fault, Refused
from calendars.models import Category, Site
from calendars.phrases import spelled_in
from calendars.rights import SWITCH, Actor, acting_as
from execution import clock
from execution.access import switches
from execution.models import Engine, Pause, Run
from execution.models.engine import LiftedPause, in_category
from execution.models.run_queries import BEGUN
from execution.policy import given
from execution.policy.timing import Timing


def plan(
    category: str,
    actor: Actor,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    reason: str = "",
) -> Pause:
    """Not stored. From now and until it is resumed, unless these times are given."""
    actor.require(SWITCH, "pause work")
    if category and not Category.objects.filter(code=category).exists():
        raise Refused([Fault(("category",), f"There is no category {category[:64]!r}.")])
    timing, now, reason = Timing(), clock.now(), given.reason_from(reason, required=False)
    begins = max(given.instant(since, "from", now, timing) or now, now)
    if (ends := given.instant(until, "until", begins, timing)) and ends <= begins:
        when = "has passed" if ends <= now else "is not after the pause's beginning"
        raise Refused([Fault(("until",), f"{spelled_in(timing.zone, ends)} {when}.")])
    by = actor.signature[:150]
    return Pause(category=category, since=begins, until=ends, is_planned=begins > now, reason=reason, by=by)


def pause(
    category: str,
    actor: Actor,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    reason: str = "",
) -> Pause:
    """Stores what `plan` gives. The same pause is not stored twice."""
    new = plan(category, actor, since, until, reason)
    with transaction.atomic(), acting_as(actor):
        Site.lock()
        alike = Pause.objects.to_come().filter(since=new.since) if new.is_planned else Pause.objects.in_force()
        if (row := alike.filter(category=category, until=new.until).first() or new) is new:
            new.save()
    switches.forget()
    return row


@transaction.atomic
def resume(category: str, actor: Actor) -> int:
    """With no category it lifts the pause of all work or, if there is none, every category's. Returns how many.

    Pauses that are still to come stay.
    """
    actor.require(SWITCH, "resume work")
    own = Pause.objects.in_force().filter(category=category)
    lifted = list(own if category or own.exists() else Pause.objects.in_force())
    for each in sorted(lifted, key=lambda each: each.since, reverse=True):
        lift(each, actor)
    return len(lifted)


@transaction.atomic
def lift(pause: Pause, actor: Actor) -> None:
    """End one pause, or withdraw one that is still to come."""
    actor.require(SWITCH, "resume work")
    if pause.holds(pause.category, now := clock.now()):
        LiftedPause.objects.update_or_create(
            {"since": pause.since, "until": now, "by": pause.by}, category=pause.category
        )
    with acting_as(actor):
        pause.delete()
    switches.forget()


def described(pause: Pause) -> str:
    """One sentence, for a banner, the plan or a command."""
    zone, is_to_come = Timing().zone, not pause.has_begun(clock.now())
    whose = f"Category {pause.category}" if pause.category else "All work"
    begins = f"will be paused from {spelled_in(zone, pause.since)}" if is_to_come else "is paused"
    ends = f" until {spelled_in(zone, pause.until)}" if pause.until else ""
    return f"{whose} {begins}{ends}, by {pause.by}" + (f": {pause.reason.rstrip('.')}." if pause.reason else ".")


def is_known_to_all() -> bool:
    """Whether each claim that began before the pause has been committed. SQLite's one writer sees to that itself."""
    if connection.vendor != "postgresql":
        return True
    # A claim reads this table, and so holds a weak lock on it until it commits.
    with suppress(OperationalError), transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("set local lock_timeout = '500ms'")
        cursor.execute(f"lock table {Pause._meta.db_table} in access exclusive mode")
        return True
    return False


def under_way(category: str) -> list[Run]:
    """The runs that a living engine is running, or will carry on with: a pause lets a run that has begun finish."""
    alive = Engine.objects.alive()
    served = Engine.objects.served_categories()
    by_an_engine = Q(night=None) if "" in served else Q(night=None, category__in=served)
    goes_on = Q(engine__in=alive) | (Q(worker=None) & (Q(night__holder__in=alive) | by_an_engine))
    return list(Run.objects.filter(BEGUN, in_category(category), goes_on).order_by("pk"))
