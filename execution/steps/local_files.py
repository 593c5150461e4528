"""The files of this machine that a step works on: the setting that names them, and the matches of its pattern."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import cache
from pathlib import Path

from django.core.exceptions import ValidationError

from calendars.documents import fields as f
from calendars.rules.file_patterns import split_remote
from execution.access.masking import one_line
from execution.steps import paths, placeholders
from execution.steps.job import Job
from execution.steps.probe import MAY_COME, CheckFailure, Probe
from execution.systems.errors import StepError
from execution.systems.files import complete_files
from execution.systems.files.complete_files import FileWatcher
from execution.systems.files.local import LOCAL
from execution.systems.files.locations import STAR, FilePattern

MOST_NAMED = 10

Watchers = dict[Path, FileWatcher]


def field(help_text: str, *, is_pattern: bool = False) -> f.Text:
    checks = (paths.pattern_checker() if is_pattern else placeholders.checker())["validators"]
    hint = f"{help_text} {placeholders.HINT}"
    return f.Text("File", hint, required=True, max_length=1000, validators=[refuse_remotes, *checks])


def refuse_remotes(typed: str | list[str]) -> None:
    for text in [typed] if isinstance(typed, str) else typed:
        if split_remote(text)[0]:
            fault = paths.ON_A_REMOTE.format(text[:100])
            raise ValidationError(f"{fault} If the colon is part of its name, begin with ./")


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_NAMED:,} more, which the output names" if names[MOST_NAMED:] else ""
    return ", ".join(names[:MOST_NAMED]) + more


def check_matches(probe: Probe, typed: str) -> Iterator[CheckFailure]:
    if "*" not in typed or "run_id" in typed or placeholders.uses_values(typed) or any(probe.company_in(typed)):
        yield from probe.file(typed)
        return
    if probe.is_provided(typed):
        return
    try:
        found = [path for pattern in _patterns(typed, probe.job) for path in _files_of(pattern)]
    except StepError as error:
        yield CheckFailure(str(error), MAY_COME, certain=False)
        return
    if unreadable := next((path for path in found if not os.access(path, os.R_OK)), None):
        cause = f"The file {one_line(str(unreadable))} cannot be read."
        yield CheckFailure(cause, "Let the engine's account read it, or move it away.", certain=False)


class Matches:
    """The files that a setting means. Those of a pattern come oldest first, and those of a list in its order."""

    def __init__(self, typed: str, job: Job, settled: timedelta | None) -> None:
        self._patterns, self._settled = _patterns(typed, job), settled
        if not self._patterns:
            raise StepError(f"{typed} lists no file.")
        self._watchers: Watchers = {}
        self._deadline = time.monotonic() + complete_files.MOST_SECONDS
        self._is_shared = cache(LOCAL.is_shared)

    def when_complete(self) -> tuple[list[Path], Watchers]:
        """A file that is named without a star need not exist: its reader can say best what is wrong."""
        while True:
            found = [path for pattern in self._patterns for path in _files_of(pattern)]
            self._watchers = {path: self._watchers.get(path) or self._watch(path) for path in found}
            for watcher in self._watchers.values():
                watcher.wait(self._deadline)
            if all(pattern.one_file for pattern in self._patterns):
                return found, self._watchers
            # A match that is gone may have been renamed by its writer, to another match.
            if all(watcher.version or os.path.lexists(path) for path, watcher in self._watchers.items()):
                return sorted(found, key=self._age), self._watchers

    def _watch(self, path: Path) -> FileWatcher:
        """It has its first look at once, so that all files settle side by side."""
        is_shared = self._is_shared(str(Path(os.path.realpath(path)).parent))
        watcher = FileWatcher(path, self._settled, is_shared=is_shared)
        with suppress(OSError):
            watcher.is_complete()
        return watcher

    def _age(self, path: Path) -> tuple[int, str]:
        version = self._watchers[path].version
        return version.modified if version else 0, path.name


def _patterns(typed: str, job: Job) -> list[FilePattern]:
    """A star in a folder's name, which an entry of an earlier release may have, is a plain one."""
    patterns = paths.fill_patterns(typed, job)
    if remote := next((each for each in patterns if each.folder.remote), None):
        raise StepError(paths.ON_A_REMOTE.format(one_line(str(remote))))
    return [replace(each, folder=replace(each.folder, path=each.folder.path.replace(STAR, "*"))) for each in patterns]


def _files_of(pattern: FilePattern) -> list[Path]:
    if one := pattern.one_file:
        return [Path(one.path)]
    missing = f"No file matches {one_line(str(pattern))}"
    try:
        names = LOCAL.listing(pattern.folder.path, pattern.matches, {}).files
    except OSError as error:
        raise StepError(f"{missing}, as its folder cannot be read: {error.strerror}.") from None
    if not names:
        raise StepError(f"{missing}.")
    return [Path(pattern.folder.path, name) for name in names]
