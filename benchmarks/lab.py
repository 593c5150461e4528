"""What the workloads of one run share: its options, a scratch folder, and a PostgreSQL server."""

import io
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import cached_property
from pathlib import Path

import psycopg

from tests.installation import Installation
from tests.postgres import Server, running_server

SQLITE, POSTGRESQL = "SQLite", "PostgreSQL"
WORKERS = 2


class Lab:
    def __init__(self, peers: list[str], database: str, scale: float) -> None:
        self.peers, self.database, self.scale = peers, database, scale
        self.stack = ExitStack()
        self._scratch = self.stack.enter_context(tempfile.TemporaryDirectory(prefix="schedcal-benchmarks-"))

    def close(self) -> None:
        self.stack.close()

    def size(self, full: int) -> int:
        return full and max(2, round(full * self.scale))

    @property
    def databases(self) -> list[str]:
        """For a workload that compares them."""
        return [POSTGRESQL] if self.database == POSTGRESQL else [SQLITE, POSTGRESQL]

    @cached_property
    def postgres(self) -> Server:
        server = self.stack.enter_context(running_server())
        # The tests' server gives up durability for speed, and schedcal on SQLite does not.
        with psycopg.connect(server.url(), autocommit=True) as connection:
            connection.execute("alter system set fsync = on")
            connection.execute("alter system set full_page_writes = on")
        server.restart()
        return server

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def fresh_url(self, database: str) -> str:
        """The address of an empty database."""
        if database == POSTGRESQL:
            return self.postgres.fresh_url()
        (file := self.folder() / "database.sqlite").touch()
        return f"sqlite:///{file}"

    @contextmanager
    def installation(self, database: str = "") -> Iterator[Installation]:
        """Migrated and empty. Its one `@task` function is `mark`."""
        url = self.postgres.fresh_url() if (database or self.database) == POSTGRESQL else None
        site = Installation(self.folder() / "home", url)
        site.env |= {
            "TIME_ZONE": "Europe/Berlin",
            "SCHEDCAL_TASK_MODULES": "benchmarks.functions",
            "BENCHMARK_MARKS": str(site.home.parent / "marks"),
        }
        try:
            site.manage("migrate")
            yield site
        finally:
            with redirect_stdout(io.StringIO()):
                site.close()


def timed_command(site: Installation, *arguments: object) -> tuple[float, str]:
    """The seconds from a command's start to its exit, however many, and the last line that it printed."""
    began = time.perf_counter()
    process = site.start(*arguments)
    status, seconds = process.wait(), time.perf_counter() - began
    printed = process.log.read_text()
    if status:
        raise RuntimeError(f"{arguments[0]} ended with status {status}:\n{printed[-3000:]}")
    return seconds, printed.rstrip().rpartition("\n")[2]
