"""Measures the figures of docs/files.md, each in a fresh process: python -m tests.execution.tables.measure"""

import resource
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, nullcontext
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

from execution.tables import PDF_ROWS, Spool, load_table, read_table, write_spool, write_table

COLUMNS = ["No", "Customer", "Day", "City", "Amount", "Remark"]
MILLION = 1_000_000
LOADED_ROWS = 200_000


def rows(count, cents=0):
    for n in range(count):
        day = date(2020, 1, 1) + timedelta(n % 2000)
        yield n, f"Müller & Söhne {n}", day, "Hamburg", Decimal(n * 7 + cents) / 100, "some longer text here"


@contextmanager
def timed(name):
    start = time.perf_counter()
    yield
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{name:20} {time.perf_counter() - start:8.3f} s {peak:5.0f} MiB", flush=True)


def measure_loading(vendor, folder):
    import django
    from django.conf import settings
    from django.db import connections

    from tests.postgres import running_server

    with running_server() if vendor == "postgresql" else nullcontext() as server:
        sqlite = {"ENGINE": "django.db.backends.sqlite3", "NAME": folder / "erp.sqlite"}
        settings.configure(DATABASES={"default": server.settings() if server else sqlite})
        django.setup()
        for cents, (mode, key) in enumerate([("append", ()), ("update", "No")]):
            write_table(folder / "load.csv", "csv", COLUMNS, rows(LOADED_ROWS, cents))
            with timed(f"{vendor} {mode}"):
                load_table(connections["default"], "item", folder / "load.csv", mode, key)


def measure(job, folder):
    if job in ("sqlite", "postgresql"):
        measure_loading(job, folder)
    elif job == "read":
        with timed("read csv"), read_table(folder / "list.csv") as table:
            assert sum(1 for _ in table) == MILLION
    elif job == "spool":
        with (folder / "spool").open("w+b") as file:
            with timed("write spool"):
                write_spool(file, COLUMNS, rows(MILLION))
            with timed("last page"):
                Spool(file).page(MILLION - 100, 100)
    else:
        with timed(f"write {job}"):
            write_table(folder / f"list.{job}", job, COLUMNS, rows(PDF_ROWS if job == "pdf" else MILLION))


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(sys.argv[1], Path(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            for job in ("csv", "xlsx", "pdf", "spool", "read", "sqlite", "postgresql"):
                subprocess.run([sys.executable, "-m", __spec__.name, job, scratch], check=True)
