"""Makes a backup while engines run."""

import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from calendars.command import require_database_file
from calendars.definitions.faults import Refused
from execution.models.lists import SavedList
from execution.retention import turns
from schedcal.backups import contents
from schedcal.backups.contents import DATABASE, LISTS, LOG_FILES, MANIFEST, Manifest

UNFINISHED = ".unfinished"


def back_up(folder: Path) -> Manifest:
    places = contents.places()
    require_database_file()
    if any(folder.resolve().is_relative_to(place.resolve()) for place in places.values()):
        raise Refused(f"{folder} lies in what is to be backed up. Choose a folder elsewhere.")
    # No pruning meanwhile, so every list that the copied database names still has its files.
    with turns.turn():
        if folder.exists() and (not folder.is_dir() or {path.name for path in folder.iterdir()} - {UNFINISHED}):
            raise Refused(f"{folder} is there already, and is no empty folder. Give each backup a new one.")
        is_new, draft = not folder.exists(), folder / UNFINISHED
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            folder.chmod(0o700)
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            _copy_files(places, draft, _copy_database(places[DATABASE], draft / DATABASE))
            manifest = contents.write_manifest(draft)
            for part in sorted(draft.iterdir(), key=lambda path: path.name == MANIFEST):
                part.rename(folder / part.name)
        except BaseException:
            shutil.rmtree(folder if is_new else draft, ignore_errors=True)
            raise
        draft.rmdir()
    return manifest


def _copy_database(source: Path, target: Path) -> list[str]:
    """Returns the folders of the saved lists in the copy."""
    with closing(sqlite3.connect(source, timeout=20)) as original, closing(sqlite3.connect(target)) as copy:
        # In one step, which reads one snapshot and holds up no writer.
        original.backup(copy)
        copy.execute("pragma journal_mode = delete")
        if (verdict := copy.execute("pragma quick_check(1)").fetchone()[0]) != "ok":
            raise Refused(f"The database is damaged, so no backup was made: {verdict}")
        return [name for (name,) in copy.execute(f"select folder from {SavedList._meta.db_table}")]


def _copy_files(places: dict[str, Path], draft: Path, list_folders: list[str]) -> None:
    lists = (path for name in list_folders for path in (places[LISTS].parent / name).glob("*"))
    for part, paths in ((LISTS, lists), (LOG_FILES, places[LOG_FILES].rglob("*"))):
        for path in filter(Path.is_file, paths):
            # A report that fails removes what it had written.
            with suppress(FileNotFoundError):
                contents.copy(path, draft / part / path.relative_to(places[part]))
