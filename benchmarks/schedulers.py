"""The four schedulers, each through its own commands and with two workers."""

import json
import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchmarks import big_database, entries
from benchmarks.lab import WORKERS, Lab
from benchmarks.peer_environment import PYTHON
from benchmarks.scheduler import Scheduler
from tests.installation import ROOT, wait_for
from tests.servers import free_port


class Schedcal(Scheduler):
    name = "schedcal"

    def __init__(self, lab: Lab, database: str, stack: ExitStack) -> None:
        super().__init__(lab, database, stack)
        self.site = stack.enter_context(lab.installation(database))
        self.marks = Path(self.site.env["BENCHMARK_MARKS"])

    def add_daily(self, count: int) -> None:
        big_database.add_daily_entries(self.site, count)

    def add_once(self, jobs: dict[str, float]) -> None:
        times = {
            name: datetime.fromtimestamp(due, UTC).isoformat(timespec="milliseconds") for name, due in jobs.items()
        }
        self.site.apply(*(entries.entry(name, {"once": {"at": at}}) for name, at in times.items()))

    def launch(self) -> None:
        self.leaders.append(self.site.engine("--workers", WORKERS))


class Peer(Scheduler):
    """Its jobs are stored by a module in `benchmarks.peers`, which takes requests on its standard input."""

    module: str
    django_app = ""

    def __init__(self, lab: Lab, database: str, stack: ExitStack) -> None:
        super().__init__(lab, database, stack)
        self.folder = lab.folder()
        self.marks, self.log = self.folder / "marks", self.folder / "peer.log"
        self.env = os.environ | {
            "PYTHONPATH": str(ROOT),
            "TMPDIR": str(self.folder),
            "DJANGO_SETTINGS_MODULE": "benchmarks.peers.settings",
            "BENCHMARK_APP": self.django_app,
            "BENCHMARK_DATABASE": lab.fresh_url(database),
            "BENCHMARK_MARKS": str(self.marks),
            "BENCHMARK_WORKERS": str(WORKERS),
        }
        module = f"benchmarks.peers.{self.module}"
        self.storer = self.spawn(PYTHON, "-m", module, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.ask("install")

    def add_daily(self, count: int) -> None:
        self.ask("add_daily", entries.quiet_times(count))

    def add_once(self, jobs: dict[str, float]) -> None:
        self.ask("add_once", jobs)

    def ask(self, function: str, *arguments: object) -> None:
        self.storer.stdin.write(f"{json.dumps([function, *arguments])}\n".encode())
        self.storer.stdin.flush()
        if not self.storer.stdout.readline():
            raise RuntimeError(f"{self.name} failed in {function}:\n{self.log.read_text()[-3000:]}")

    def spawn(self, *command: object, **streams: Any) -> subprocess.Popen[bytes]:
        with self.log.open("a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log} | streams
            words = [str(word) for word in command]
            process = subprocess.Popen(words, cwd=self.folder, env=self.env, start_new_session=True, **streams)
        self.stack.enter_context(process)
        self.stack.callback(_kill_group, process.pid)
        return process


class DjangoQ(Peer):
    name, module, django_app = "django-q2", "django_q_schedule", "django_q"
    # It looks at its schedules every 30 s, so these jobs fill the time from its start to its first look.
    spread_seconds = 25.0

    def add_at_once(self, jobs: dict[str, float]) -> None:
        self.ask("enqueue", list(jobs))

    def launch(self) -> None:
        self.leaders.append(self.spawn(PYTHON, "-m", "django", "qcluster"))


class Celery(Peer):
    name, module, django_app = "Celery with beat", "celery_beat", "django_celery_beat"
    # Beat looks for changes every 5 s, and then reads its schedules afresh.
    notice_seconds = 7.0

    def launch(self) -> None:
        port = free_port()
        self.spawn("redis-server", "--bind", "127.0.0.1", "--port", port, "--appendonly", "yes")
        wait_for(lambda: "Ready to accept connections" in self.log.read_text())
        celery = [PYTHON, "-m", "celery", "-A", "benchmarks.peers.celery_beat", "-b", f"redis://127.0.0.1:{port}"]
        self.leaders.append(self.spawn(*celery, "worker", "--concurrency", WORKERS))
        self.leaders.append(self.spawn(*celery, "beat", "--scheduler", "django"))


class APScheduler(Peer):
    name, module = "APScheduler", "apscheduler_threads"

    def launch(self) -> None:
        self.ask("resume")
        self.leaders.append(self.storer)


PEERS: dict[str, type[Scheduler]] = {"django-q2": DjangoQ, "celery": Celery, "apscheduler": APScheduler}


def chosen(lab: Lab) -> list[type[Scheduler]]:
    return [Schedcal, *(PEERS[name] for name in lab.peers)]


@contextmanager
def running(kind: type[Scheduler], lab: Lab, database: str, beside: int = 0) -> Iterator[Scheduler]:
    """On a fresh database that holds `beside` daily schedules."""
    with ExitStack() as stack:
        scheduler = kind(lab, database, stack)
        if beside:
            scheduler.add_daily(beside)
        scheduler.start()
        yield scheduler


def _kill_group(leader: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)
