"""Puts a backup in place. All is made ready beside the installation, which is touched only at the very end."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from calendars.definitions.faults import Refused
from execution.engine import processes, recovery
from execution.models import Engine, Run
from execution.readiness import switches
from execution.retention import turns
from schedcal import home
from schedcal.backups import contents
from schedcal.backups.contents import DATABASE


@dataclass(frozen=True)
class Restored:
    made: str
    were_running: int
    replaced: Path | None


def restore(folder: Path) -> Restored:
    places, data_folder = contents.places(), Path(settings.SCHEDCAL_HOME)
    _refuse_while_in_use(places[DATABASE])
    manifest = contents.verified(folder)
    home.create(data_folder)
    with turns.turn(), tempfile.TemporaryDirectory(prefix=".restoring-", dir=data_folder) as name:
        draft = Path(name)
        for file in manifest.files:
            contents.copy(folder / file, draft / file)
        with _installed_in(draft):
            were_running = _settle(folder)
        os.sync()
        _refuse_while_in_use(places[DATABASE])
        return Restored(manifest.made, were_running, _swap(draft, places, data_folder))


def _refuse_while_in_use(database: Path) -> None:
    """A database that is missing or damaged is no reason to refuse: that is what backups are for."""
    if not database.is_file():
        return
    stop = "Stop every engine, night run and web server of this installation first. Nothing was changed."
    with closing(sqlite3.connect(database, timeout=1)) as current:
        try:
            query = f"select process from {Engine._meta.db_table} where ended is null and machine = ?"
            for (process,) in current.execute(query, [processes.machine()]).fetchall():
                if processes.identity(pid := int(process.partition(".")[0])) == process:
                    raise Refused(f"An engine is running, as process {pid}. {stop}")
            # This gets its lock only if no other process has the file open, in whatever container.
            current.executescript("pragma locking_mode = exclusive; begin exclusive; commit")
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise Refused(f"Another process has the database open. {stop}") from None


@contextmanager
def _installed_in(draft: Path) -> Iterator[None]:
    before = connection.settings_dict["NAME"], settings.SCHEDCAL_HOME
    connection.close()
    connection.settings_dict["NAME"], settings.SCHEDCAL_HOME = str(draft / DATABASE), draft
    try:
        yield
    finally:
        connection.close()
        connection.settings_dict["NAME"], settings.SCHEDCAL_HOME = before


def _settle(folder: Path) -> int:
    """Bring the copy up to this version, hold it, and account for what was running. Returns how much that was."""
    loader = MigrationLoader(connection)
    if any(app in loader.migrated_apps for app, _ in set(loader.applied_migrations) - set(loader.disk_migrations)):
        raise Refused(f"{folder} was made by a newer schedcal. Upgrade this one.")
    call_command("migrate", verbosity=0, interactive=False)
    switches.mark_restored()
    running = Run.objects.running().count()
    for engine in Engine.objects.filter(ended=None):
        cause = "It was running when the backup was made from which this database was restored."
        recovery.sign_off(engine, "The database was restored from a backup.", cause)
    return running


def _swap(draft: Path, places: dict[str, Path], data_folder: Path) -> Path | None:
    """The old database leaves first and the new one comes last, so that none is ever beside the other's files."""
    kept = data_folder / f"replaced-{timezone.localtime():%Y-%m-%d-%H%M%S}-{os.getpid()}"
    database = {DATABASE + end: Path(f"{places[DATABASE]}{end}") for end in ("", "-wal", "-shm")}
    leaving = [(place, kept / part) for part, place in (database | places).items() if place.exists()]
    coming = [(draft / part, place) for part, place in places.items() if (draft / part).exists()]
    with ExitStack() as way_back:
        for source, target in leaving + coming:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(source, target)
            way_back.callback(shutil.move, target, source)
        way_back.pop_all()
    return kept if leaving else None
