"""Holding a night run: taking its lease, gathering what is due, and ending or parking it."""

from functools import partial

from django.db import transaction
from django.db.models import F

from calendars.models import Site
from execution import clock
from execution.models import Engine, Night, Run
from execution.models.run_queries import RunQuerySet
from execution.policy.nights import runs_of
from execution.policy.people import only_waits_for_people
from execution.runs import gathering, nights, waking

# The engine has its heartbeat and its cluster to see to in between.
SECONDS_OF_GATHERING = 1.5


def take(night: Night, engine: Engine) -> bool:
    with transaction.atomic():
        if not _beat(engine.pk):
            return False
        Site.lock()
        free = Night.objects.filter(pk=night.pk, holder=None, ended=None)
        if not free.update(holder=engine, host=engine.host):
            return False
        night.refresh_from_db()
        if night.parked and night.closes and night.closes <= clock.now():
            nights.lift_window(night)
        night.gathered_to, night.parked = None if night.repairing or night.parked else gathering.NOT_BEGUN, None
        night.save(update_fields=["gathered_to", "parked"])
    if night.gathered_to is not None:
        _gather(night)
    return True


def tend(night: Night) -> bool:
    """Go on gathering. End the night if nothing of it is left, or park it if all waits for people. True if either."""
    if night.gathered_to is not None and not _gather(night):
        return False
    if not night.repairing:
        nights.adopt_abandoned(night)
    # A repair waits for nothing that another night run of its date was left with.
    unended = (Run.objects.filter(night=night) if night.repairing else runs_of(night)).open()
    # This always holds. It leads SQLite to the index of open runs.
    unended = unended.filter(turn__gte=gathering.NOT_BEGUN)
    if unended.exists():
        return _park(night, unended)
    with transaction.atomic():
        # A repair adds its runs under this lock, so it either is seen here or finds the night ended.
        Site.lock()
        held = Night.objects.filter(pk=night.pk, holder=night.holder_id, ended=None)
        if unended.exists() or not held.update(ended=clock.now(), holder=None):
            return False
    return True


def _park(night: Night, unended: RunQuerySet) -> bool:
    def all_wait() -> bool:
        return all(map(only_waits_for_people, set(unended.order_by().values_list("night", flat=True).distinct())))

    if not (Run.objects.filter(waits_on__isnull=False).exists() and all_wait()):
        return False
    with transaction.atomic():
        Site.lock()
        held = Night.objects.filter(pk=night.pk, holder=night.holder_id, ended=None)
        return all_wait() and bool(held.update(parked=clock.now(), holder=None))


def _gather(night: Night) -> bool:
    """Whether the night has all of its runs. None begins before those of a lower turn are there."""
    keeps_lease = partial(_beat, night.holder_id)
    if not night.past and night.gathered_to == gathering.NOT_BEGUN:
        gathering.take_unserved(night, keeps_lease)
    may_begin = not nights.abandoned_before(night)
    is_whole = gathering.take_night_slots(night, keeps_lease, SECONDS_OF_GATHERING, may_begin=may_begin)
    if is_whole:
        nights.adopt_abandoned(night)
        with transaction.atomic():
            gathering.bring_leading_forward(night)
            waking.wake_after_gathering()
            Night.objects.filter(pk=night.pk, holder=night.holder_id).update(gathered_to=None)
    night.refresh_from_db(fields=["gathered_to"])
    return is_whole


def _beat(engine: int | None) -> bool:
    """A long gathering must not be taken for the engine's death. False if it has been declared dead all the same."""
    return bool(Engine.objects.filter(pk=engine or 0, ended=None).update(seen=clock.now(), beats=F("beats") + 1))
