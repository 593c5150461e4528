"""What holds work back across the site: pauses, the integration switch, and the guard against copied databases."""

import os
import time
from dataclasses import dataclass
from datetime import datetime

from django.core.exceptions import ImproperlyConfigured
from django.db import connection, transaction
from django.db.models import Q

from calendars.documents.faults import Refused
from calendars.documents.fields import TRUTHS
from calendars.rights import SWITCH, Actor, acting_as
from execution import clock
from execution.access import audit
from execution.db import location, prepared
from execution.models import Pause
from execution.models.access import ProductionPlace, Switches

NOTHING = Q(pk__in=[])
TRUSTED_FOR_SECONDS = 0.25
RESTORED = "restored"
WHY_HELD = (
    "This database was copied or restored. Nothing runs until an administrator says whether it is production or "
    "a test system, on the page Switches"
)
HELD = f"{WHY_HELD} or with: schedcal declare"

# Every claim asks this, so it is spared the ORM. A dump that is restored in place gives the table a new oid.
GLANCE = f"""
select s.integrations, s.test_system, s.location, {{oid}}, p.category
from (select 1) as one left join {Switches._meta.db_table} as s on true
left join {Pause._meta.db_table} as p on (not p.is_planned or p.since <= %s) and (p.until is null or p.until > %s)
"""


@dataclass(frozen=True)
class Reading:
    at: float
    integrations: bool
    test_system: bool
    is_copy: bool
    here: str
    paused: list[str]


_last: Reading | None = None


def read() -> Reading:
    global _last
    at = time.monotonic()
    glance = GLANCE.format(oid="s.tableoid" if connection.vendor == "postgresql" else 0)
    rows = prepared.execute(glance, [connection.ops.adapt_datetimefield_value(clock.now())] * 2).fetchall()
    integrations, test_system, declared, table, _ = rows[0]
    here = f"{location.of_own_database()}/{table}"
    paused = sorted({row[-1] for row in rows if row[-1] is not None})
    _last = reading = Reading(at, integrations != 0, bool(test_system), declared not in (None, here), here, paused)
    return reading


def forget() -> None:
    global _last
    _last = None


def _recent() -> Reading:
    last = _last
    return last if last and time.monotonic() - last.at < TRUSTED_FOR_SECONDS else read()


def environment_allows_integrations() -> bool:
    value = os.environ.get("SCHEDCAL_INTEGRATIONS", "").strip().lower() or "on"
    if value not in TRUTHS:
        raise ImproperlyConfigured(f"SCHEDCAL_INTEGRATIONS is {value!r}. Set it to on or off.")
    return TRUTHS[value]


def integrations_are_on() -> bool:
    return environment_allows_integrations() and _recent().integrations and not is_test_system()


def is_test_system() -> bool:
    """Whether no partner may be called, nobody mailed and nothing printed. An undeclared copy may be one too."""
    reading = _recent()
    return reading.test_system or reading.is_copy


def hold() -> str:
    """Why nothing at all may run on this database, if that is so."""
    return HELD if _recent().is_copy else ""


def unpaused() -> Q:
    """The runs or cursors whose category may start new work. Always read afresh, as `pause --wait` relies on it."""
    reading = read()
    if "" in reading.paused or reading.is_copy:
        return NOTHING
    return ~Q(category__in=reading.paused) if reading.paused else Q()


def status() -> str:
    """What is switched off and why, if anything is."""
    if hold():
        return HELD
    if is_test_system():
        return "This is a test system. Integrations, mail and printing are off."
    if not environment_allows_integrations():
        return "Integrations are off, by SCHEDCAL_INTEGRATIONS. Entries and steps that are marked as one fail."
    return "" if integrations_are_on() else "Integrations are off. Entries and steps that are marked as one fail."


@transaction.atomic
def set_integrations(on: bool, actor: Actor) -> None:
    actor.require(SWITCH, "switch integrations")
    row = _locked_row()
    if on and row.test_system:
        raise Refused("Integrations stay off on a test system. Declare it production first.")
    row.integrations = on
    with acting_as(actor):
        row.save()
    forget()


@transaction.atomic
def declare(actor: Actor, *, test_system: bool) -> None:
    """Say what this database is. A copy is let go by this."""
    actor.require(SWITCH, "declare what this database is")
    row = _locked_row()
    before = "an undeclared copy" if read().is_copy else _kind(row.test_system)
    noticed = note_copy() if test_system else None
    Switches.objects.update(test_system=test_system, location=read().here, copy_noticed=noticed)
    if not test_system:
        ProductionPlace.objects.update(allowed=False)
    if before != _kind(test_system):
        with acting_as(actor):
            audit.record(row, "changed", [("This database", before, _kind(test_system))])
    forget()


@transaction.atomic
def mark_restored() -> None:
    """Hold this database like a copy, also where it was put back into the very file that it came from."""
    row = _locked_row()
    Switches.objects.update(location=RESTORED, copy_noticed=clock.now())
    audit.record(row, "changed", [("This database", _kind(row.test_system), "restored from a backup")])
    forget()


def note_copy() -> datetime | None:
    """When this database was first seen to be a copy, unless it is production. Work made since is its own."""
    if read().is_copy:
        Switches.objects.filter(copy_noticed=None).update(copy_noticed=clock.now())
    return Switches.objects.values_list("copy_noticed", flat=True).first()


@transaction.atomic
def note_location() -> None:
    """A new database lies where it was made. One that has noted its location already keeps that note."""
    if not Switches.objects.exists():
        Switches.objects.bulk_create([Switches(id=1)], ignore_conflicts=True)
        Switches.objects.update(location=read().here)
        forget()


def _locked_row() -> Switches:
    note_location()
    return Switches.objects.select_for_update().get()


def _kind(test_system: bool) -> str:
    return "a test system" if test_system else "production"
