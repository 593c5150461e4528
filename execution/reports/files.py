"""A saved list's files. Every format is made from its spool, so the report runs once."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.core.files import File
from django.core.files.storage import default_storage

from calendars.models import Profile
from execution import tables
from execution.models.lists import SavedList
from execution.reports.rows import Table

CSV_STYLES = {"semicolon": tables.CsvOptions(separator=";", decimal=",", encoding="utf-8-sig")}


def store_spool(saved: SavedList, table: Table) -> int:
    with tempfile.TemporaryFile() as file:
        count = tables.write_spool(file, *table)
        default_storage.save(saved.spool, File(file))
    return count


def store_format(saved: SavedList, format: str) -> None:
    with _written(saved, format) as path, path.open("rb") as file:
        default_storage.save(saved.file(format), File(file))


@contextmanager
def spool_of(saved: SavedList) -> Iterator[tables.Spool]:
    with _open(saved.spool) as file:
        yield tables.Spool(file)


def opened(saved: SavedList, format: str) -> "File[bytes]":
    """The list in any format, for the caller to close. One that was not ordered is made now, and not kept."""
    if format in saved.formats:
        return _open(saved.file(format))
    with _written(saved, format) as path:
        return File(path.open("rb"))


def too_long_for_pdf(saved: SavedList) -> str:
    if (saved.rows or 0) <= tables.PDF_ROWS:
        return ""
    return f"A PDF holds up to {tables.PDF_ROWS:,} rows, and this list has {saved.rows:,}. Take it as CSV or XLSX."


def _open(name: str) -> "File[bytes]":
    try:
        return default_storage.open(name)
    except FileNotFoundError:
        raise tables.TableError("The list's file is not in the data folder. Tell your administrator.") from None


@contextmanager
def _written(saved: SavedList, format: str) -> Iterator[Path]:
    if format == "pdf" and (refusal := too_long_for_pdf(saved)):
        raise tables.TableError(refusal)
    with tempfile.TemporaryDirectory(prefix="schedcal-") as folder, spool_of(saved) as spool:
        path = Path(folder, f"list.{format}")
        tables.write_table(
            path,
            format,
            spool.columns,
            spool,
            title=saved.name,
            subtitle=saved.subtitle,
            options=CSV_STYLES.get(saved.csv_style),
            timezone=Profile.of(saved.user).zone,
        )
        yield path
