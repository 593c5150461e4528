"""One piece of work on a table, in a process of its own. It prints a line of JSON for each measurement."""

import json
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path

from execution.tables import PDF_ROWS, Spool, load_table, read_table, write_spool, write_table

COLUMNS = ["No", "Customer", "Day", "City", "Amount", "Remark"]


def rows(count: int, cents: int = 0) -> Iterator[tuple[object, ...]]:
    for n in range(count):
        day = date(2020, 1, 1) + timedelta(n % 2000)
        yield n, f"Müller & Söhne {n}", day, "Hamburg", Decimal(n * 7 + cents) / 100, "some longer text here"


@contextmanager
def timed(name: str, count: int) -> Iterator[None]:
    began = time.perf_counter()
    yield
    seconds = time.perf_counter() - began
    # The peak that getrusage gives includes that of the parent before the exec.
    (peak,) = re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    print(json.dumps([name, count, seconds, int(peak) / 1024]))


def write(kind: str, count: int, folder: Path) -> None:
    count = min(count, PDF_ROWS) if kind == "pdf" else count
    with timed(f"Write {kind.upper()}", count):
        write_table(folder / f"list.{kind}", kind, COLUMNS, rows(count))


def read(count: int, folder: Path) -> None:
    with timed("Read CSV", count), read_table(folder / "list.csv") as table:
        if sum(1 for _ in table) != count:
            raise RuntimeError("Not every row was read.")


def spool(count: int, folder: Path) -> None:
    with (folder / "spool").open("w+b") as file:
        with timed("Write a spool", count):
            write_spool(file, COLUMNS, rows(count))
        with timed("Read its last page", count):
            Spool(file).page(max(0, count - 100), 100)


def load(count: int, folder: Path, url: str) -> None:
    import django
    import environ
    from django.conf import settings
    from django.db import connection

    settings.configure(DATABASES={"default": environ.Env.db_url_config(url)})
    django.setup()
    for cents, (mode, key) in enumerate([("append", ()), ("update", "No")]):
        write_table(folder / "load.csv", "csv", COLUMNS, rows(count, cents))
        with timed(f"`{mode}`, {connection.display_name}", count):
            load_table(connection, "item", folder / "load.csv", mode, key)


WORKS = {"read": read, "spool": spool, "load": load} | {kind: partial(write, kind) for kind in ("csv", "xlsx", "pdf")}

if __name__ == "__main__":
    work, count, folder, *more = sys.argv[1:]
    WORKS[work](int(count), Path(folder), *more)
