"""Where a file is, and which files a pattern means."""

import os
import posixpath
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from django.conf import settings

from calendars.rules.file_patterns import split_remote
from execution.access.masking import REMOTE
from execution.systems.secrets import company_variable

# Stands for a `*` that an author typed. No path can hold it, so no name from outside is ever taken for a pattern.
STAR = "\0"
# What programs call a file while they write it.
TEMPORARY = (".part", ".filepart", ".crdownload")


@dataclass(frozen=True)
class Location:
    """A local path is absolute. One on a remote may be relative to the login's folder."""

    remote: str
    path: str

    @classmethod
    def of(cls, text: str, company: str | None = None) -> Self:
        """A company's own remote is named in full, so that the location means the same to any other run."""
        remote, path = split_remote(text)
        if remote:
            name = company_variable(REMOTE, remote, company).removeprefix(REMOTE).lower()
            return cls(name, path.removeprefix("~/") if path != "~" else "")
        local = Path(path)
        with suppress(RuntimeError):
            local = local.expanduser()
        return cls("", str(Path(settings.SCHEDCAL_HOME, local)).rstrip("/") + "/" * path.endswith("/"))

    def __str__(self) -> str:
        return f"{self.remote}:{self.path}" if self.remote else self.path

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def folder(self) -> Self:
        return replace(self, path=posixpath.dirname(self.path))

    def __truediv__(self, name: str) -> Self:
        return replace(self, path=posixpath.join(self.path, name))


@dataclass(frozen=True)
class FilePattern:
    """`parts` are the texts between the stars of a name."""

    folder: Location
    parts: tuple[str, ...]

    @classmethod
    def of(cls, location: Location) -> Self:
        return cls(location.folder, tuple(location.name.split(STAR)))

    def __str__(self) -> str:
        return str(self.folder / "*".join(self.parts))

    def stored(self) -> bytes:
        return os.fsencode(str(self.folder / STAR.join(self.parts)))

    @classmethod
    def read(cls, stored: bytes) -> Self:
        return cls.of(Location(*split_remote(os.fsdecode(stored))))

    @property
    def one_file(self) -> Location | None:
        """What it names, if it has no star."""
        return None if self.parts[1:] else self.folder / self.parts[0]

    def overlaps(self, other: Self) -> bool:
        """Whether one takes in the other."""
        is_alike = self.matches("*".join(other.parts)) or other.matches("*".join(self.parts))
        return is_alike and self.folder == other.folder

    def matches(self, name: str) -> bool:
        """A star does not take in hidden or temporary files."""
        if len(self.parts) == 1:
            return name == self.parts[0]
        first, *middle, last = self.parts
        if not (name.endswith(last) and name.startswith(first)):
            return False
        if (name.startswith(".") and not first) or (name.endswith(TEMPORARY) and not last.endswith(TEMPORARY)):
            return False
        at, end = len(first), len(name) - len(last)
        for part in middle:
            if (at := name.find(part, at, end)) < 0:
                return False
            at += len(part)
        return at <= end
