"""Opening a file by what it holds: text, a workbook, or a ZIP archive with one of these."""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from execution.tables import limits
from execution.tables.csv_reader import read_csv
from execution.tables.dates import DAY_ZERO
from execution.tables.errors import TableError, shown
from execution.tables.options import ReadOptions
from execution.tables.records import Record

_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


class Content(NamedTuple):
    separator: str | None  # None for a workbook
    records: Iterator[Record]
    day_zero: datetime = DAY_ZERO


@contextmanager
def open_content(path: Path, options: ReadOptions, known: Collection[str]) -> Iterator[Content]:
    try:
        _check_size(path.stat().st_size, limits.FILE_BYTES, f"The file {path} has")
        if not path.is_file():
            raise TableError(f"{path} cannot be read, because it is a folder or a device, not a file.")
        with ExitStack() as stack:
            yield _content(stack, stack.enter_context(path.open("rb")), options, known, packed=False)
    except FileNotFoundError:
        raise TableError(f"The file {path} does not exist.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise TableError(f"The file {path} cannot be unpacked. It is damaged, or not yet complete.") from error
    except OSError as error:
        raise TableError(f"The file {path} cannot be read: {error.strerror or error}.") from error


def _content(stack: ExitStack, file: IO[bytes], options: ReadOptions, known: Collection[str], packed: bool) -> Content:
    magic = file.read(4)
    file.seek(0)
    if magic == _OLD_OFFICE:
        raise TableError("The file is an old XLS workbook, or has a password. Save it as XLSX without one, or as CSV.")
    if magic not in _ZIP:
        return Content(*read_csv(file, options))
    archive = stack.enter_context(zipfile.ZipFile(file))
    # zipfile never unpacks more than a member's stated size, so the statement can be trusted.
    _check_size(sum(member.file_size for member in archive.infolist()), limits.UNPACKED_BYTES, "The file unpacks to")
    if packed or "[Content_Types].xml" in archive.namelist():
        from execution.tables.xlsx_reader import read_xlsx, traits_of

        traits = traits_of(archive)
        return Content(None, read_xlsx(file, traits, options.sheet, known), traits.day_zero)
    unpacked = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    with archive.open(_only_member(archive)) as member:
        shutil.copyfileobj(member, unpacked)
    unpacked.seek(0)
    return _content(stack, unpacked, options, known, packed=True)


def _only_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    members = [member for member in archive.infolist() if not PurePosixPath(member.filename).name.startswith(".")]
    tables = [member for member in members if member.filename.lower().endswith((".csv", ".tsv", ".xlsx"))]
    tables = tables or [member for member in members if member.filename.lower().endswith(".txt")]
    if len(tables) != 1:
        found = ", ".join(shown(member.filename) for member in tables[:5]) or "none"
        raise TableError(f"A ZIP archive must hold exactly one CSV, TSV or XLSX file, and this one holds {found}.")
    if tables[0].flag_bits & 1:
        raise TableError("The ZIP archive has a password. Unpack it first.")
    return tables[0]


def _check_size(size: int, limit: int, subject: str) -> None:
    if size > limit:
        raise TableError(f"{subject} more than {limit // limits.MIB:,} MiB, which is the most that can be read.")
