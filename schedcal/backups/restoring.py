"""Puts a backup in place. At whatever moment that is cut off, there is one whole database, with its saved lists."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.exceptions import ImproperlyConfigured
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from calendars.command import require_database_file
from calendars.documents.faults import Refused
from execution.access import switches
from execution.engine import recovery
from execution.models import Engine, Run
from execution.models.access import Token
from execution.retention import turns
from execution.systems.remotes import known_hosts
from schedcal import home
from schedcal.backups import contents
from schedcal.backups.contents import HOST_KEYS, LISTS, LOG_FILES, Manifest
from schedcal.backups.kinds import own_database


@dataclass(frozen=True)
class Restored:
    made: str
    were_running: int
    replaced: Path | None


def restore(folder: Path) -> Restored:
    places, data_folder = contents.places(), Path(settings.SCHEDCAL_HOME)
    database = own_database()
    database.refuse_while_in_use()
    manifest = contents.verified(folder)
    home.create(data_folder)
    lists = {name: digest for name, digest in manifest.files.items() if name.startswith(f"{LISTS}/")}
    kept = data_folder / f"replaced-{timezone.localtime():%Y-%m-%d-%H%M%S}-{os.getpid()}"
    with turns.turn(), _draft_of(folder, manifest, data_folder / ".restoring") as draft:
        revoked = _revoked_tokens()
        try:
            with database.drafted(draft / database.name, manifest), _logging_into(draft):
                were_running = _settle(folder, revoked)
            with database.taken_over(draft / database.name, kept / database.name) as overwrite:
                _add_lists(folder, lists, places[LISTS], kept)
                os.sync()
                overwrite()
                _replace_other_files(draft, lists, places, kept)
        except (sqlite3.Error, DatabaseError) as error:
            cause = " ".join(str(error).split()).removesuffix(".")
            raise Refused(f"{folder} was not restored into {connection.settings_dict['NAME']}: {cause}.") from None
    os.sync()
    return Restored(manifest.made, were_running, kept if kept.exists() else None)


@contextmanager
def _draft_of(folder: Path, manifest: Manifest, draft: Path) -> Iterator[Path]:
    """A copy of the database and the log files, to work on. A restore that was killed has left its own."""
    shutil.rmtree(draft, ignore_errors=True)
    try:
        for name in manifest.files:
            if not name.startswith(f"{LISTS}/"):
                contents.copy(folder / name, draft / name)
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def _logging_into(draft: Path) -> Iterator[None]:
    before, settings.SCHEDCAL_HOME = settings.SCHEDCAL_HOME, draft
    try:
        yield
    finally:
        settings.SCHEDCAL_HOME = before


def _revoked_tokens() -> dict[str, datetime | None]:
    """When each was revoked, by its digest. A database that is missing or damaged names none."""
    try:
        require_database_file()
        return dict(Token.objects.exclude(revoked=None).values_list("digest", "revoked"))
    except (ImproperlyConfigured, DatabaseError):
        return {}


def _settle(folder: Path, revoked: dict[str, datetime | None]) -> int:
    """Bring the copy up to this version, hold it, and account for what was running. Returns how much that was."""
    loader = MigrationLoader(connection)
    if any(app in loader.migrated_apps for app, _ in set(loader.applied_migrations) - set(loader.disk_migrations)):
        raise Refused(f"{folder} was made by a newer schedcal. Upgrade this one.")
    call_command("migrate", verbosity=0, interactive=False)
    switches.mark_restored()
    # Some of these logins have been ended since.
    Session.objects.all().delete()
    for token in Token.objects.filter(revoked=None):
        if token.digest in revoked:
            token.revoked = revoked[token.digest]
            token.save(update_fields=["revoked"])
    running = Run.objects.running().count()
    for engine in Engine.objects.filter(ended=None):
        cause = "It was running when the backup was made from which this database was restored."
        recovery.end_engine(engine, "The database was restored from a backup.", cause)
    return running


def _add_lists(folder: Path, lists: dict[str, str], place: Path, kept: Path) -> None:
    """No two lists share a folder, so the backup's can lie beside those that the old database still needs."""
    for name, digest in lists.items():
        file = place / Path(name).relative_to(LISTS)
        if file.exists():
            if contents.digest(file) == digest:
                continue
            _move(file, kept / name)
        with (folder / name).open("rb") as content:
            default_storage.save(str(file.relative_to(place.parent)), content)


def _replace_other_files(draft: Path, lists: dict[str, str], places: dict[str, Path], kept: Path) -> None:
    """The two folders themselves stay, as either may be a link or a mount."""
    needed = {Path(name).parent.relative_to(LISTS) for name in lists}
    # The other lists in a shared folder may be production's, if this is to become a test system.
    is_shared = bool(os.environ.get("SCHEDCAL_FILES", "").strip())
    try:
        _restore_host_keys(draft / HOST_KEYS, places[HOST_KEYS], kept)
        for path in [] if is_shared else list(places[LISTS].glob("*/*")):
            if (name := path.relative_to(places[LISTS])) not in needed:
                _move(path, kept / LISTS / name)
        for source, target in ((places[LOG_FILES], kept / LOG_FILES), (draft / LOG_FILES, places[LOG_FILES])):
            for month in list(source.glob("*")):
                _move(month, target / month.name)
    except OSError as error:
        raise Refused(
            f"The database and its saved lists are restored, but not the log files or host keys: {error}. "
            f"Mend that, and restore again. What was replaced is kept in {kept}."
        ) from None


def _restore_host_keys(backup: Path, place: Path, kept: Path) -> None:
    """A backup that has none leaves those that are here."""
    if backup.exists():
        if place.exists():
            contents.copy(place, kept / HOST_KEYS)
        known_hosts.restore(backup)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, target)
