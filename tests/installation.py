"""A real installation for a test: a data folder and a database of its own, driven through `manage.py`."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import psutil
import psycopg

from execution.db import location

ROOT = Path(__file__).resolve().parent.parent
_connections = ContextVar("connections")


def wait_for(condition, seconds=30):
    """The condition's first true value."""
    began = time.monotonic()
    with _keeping_connections():
        while not (value := condition()):
            waited = time.monotonic() - began
            assert waited < seconds, f"Waited {seconds} s in vain."
            # Asking takes processor time from what is awaited, so a long wait asks less often.
            time.sleep(min(0.05 + waited / 20, 0.25))
    return value


@contextmanager
def _keeping_connections():
    """Connecting costs ten times as much as asking, so a wait uses one connection. Between waits there is none."""
    token = _connections.set(kept := {})
    try:
        yield
    finally:
        _connections.reset(token)
        for connection in kept.values():
            connection.close()


def _rows(connection, statement):
    cursor = connection.execute(statement)
    return cursor.fetchall() if cursor.description else []


def command(run, name="Shell", **more):
    return {"name": name, "action": "command", "with": {"run": run}, **more}


def script(source, name="Script", **more):
    return {"name": name, "action": "script", "with": {"source": source}, **more}


def nightly(code, *steps, **more):
    return {"code": code, "schedules": [{"daily": {}}], "steps": list(steps or [command("true")]), **more}


class Installation:
    def __init__(self, home, database_url=None):
        self.home = home
        self.env = os.environ | {"SCHEDCAL_HOME": str(home), "PYTHONPATH": str(ROOT)}
        self.env.pop("DJANGO_SETTINGS_MODULE", None)
        self.env |= {"DATABASE_URL": database_url} if database_url else {}
        self.program = [sys.executable, str(ROOT / "manage.py")]
        self.started = []

    def manage(self, *arguments, status=0, env=None, stdin=""):
        """Run a command to its end. `status=None` takes any exit status."""
        options = {"capture_output": True, "text": True, "timeout": 120, "cwd": self.home.parent}
        done = subprocess.run([*self.program, *map(str, arguments)], env=self.env | (env or {}), input=stdin, **options)
        assert status in (None, done.returncode), f"Exit status {done.returncode}\n{done.stdout}\n{done.stderr}"
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.manage(*arguments, "--json", **options).stdout)

    def python(self, code):
        """What the code prints, run with Django set up."""
        return self.manage("shell", "-v", "0", "-c", code).stdout.strip()

    def apply(self, *entries, **sections):
        self.manage("apply", "-", stdin=json.dumps({"entries": entries, **sections}))

    def night(self, *arguments, status=0, **options):
        """The runs of a night run, by their entry's code."""
        return {run["entry"]: run for run in self.json("nightrun", *arguments, status=status, **options)}

    def runs(self, entry=None):
        return self.json("runs", *(["--entry", entry] if entry else []))

    def sql(self, statement):
        """Rows from schedcal's own database. Much quicker than a command, so use it to wait for something."""
        if (kept := _connections.get(None)) is None:
            with _keeping_connections():
                return self.sql(statement)
        if self in kept:
            with suppress(psycopg.OperationalError):  # The test may have cut it.
                return _rows(kept[self], statement)
        if url := self.env.get("DATABASE_URL"):
            kept[self] = psycopg.connect(url, autocommit=True)
        else:
            kept[self] = sqlite3.connect(self.home / "schedcal.sqlite", timeout=30, isolation_level=None)
        return _rows(kept[self], statement)

    def declare_production(self):
        """What `declare production` stores for a copy, without the time that a command takes."""
        if "DATABASE_URL" in self.env:
            here = f"{location.SERVER} || '/' || {location.DATABASE} || '/' || tableoid"
        else:
            here = f"'{location.of_file(self.home / 'schedcal.sqlite')}/0'"
        self.sql(f"update execution_switches set location = {here}")

    def states(self, entry):
        return [
            state for (state,) in self.sql(f"select state from execution_run where entry_code = '{entry}' order by id")
        ]

    def start(self, *arguments, env=None, **more):
        """A command in the background. What it prints is in its `.log`. `more` is for Popen."""
        log = self.home.parent / f"{self.home.name}-{len(self.started)}.log"
        with log.open("w") as output:
            options = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output, "start_new_session": True}
            process = subprocess.Popen(
                [*self.program, *map(str, arguments)],
                env=self.env | (env or {}),
                cwd=self.home.parent,
                **options | more,
            )
        process.log = log
        self.started.append(process)
        return process

    def engine(self, *arguments, env=None):
        """Returns once it has registered."""
        process = self.start("engine", *arguments, env=env)
        query = f"select 1 from execution_engine where process like '{process.pid}.%'"
        wait_for(lambda: self.sql(query) or process.poll() is not None)
        assert process.poll() is None, process.log.read_text()
        return process

    def serve(self, *arguments, env=None):
        """The server's process has `.url`, and `.password` if it made the first administrator."""
        process = self.start("serve", "--port", 0, *arguments, env=env)
        wait_for(lambda: "http://" in process.log.read_text() or process.poll() is not None, 90)
        printed = process.log.read_text()
        assert process.poll() is None, printed
        process.url = re.search(r"http://\S+(?=/ )", printed)[0]
        process.password = next(iter(re.findall(r"Password: (\S+)", printed)), None)
        return process

    def serve_demo(self):
        """The demo leaves DATABASE_URL aside, so its own `.env` has to name this installation's database."""
        if url := self.env.get("DATABASE_URL"):
            enter = "from schedcal import demo; demo.enter()"
            subprocess.run([sys.executable, "-c", enter], env=self.env, check=True)
            with (self.home / "demo" / ".env").open("a") as file:
                file.write(f"DATABASE_URL={url}\n")
        server = self.serve("--demo")
        assert not url or self.sql("select 1 from calendars_entry")
        return server

    def close(self):
        for process in self.started:
            if process.poll() is None:
                for member in [*psutil.Process(process.pid).children(recursive=True), process]:
                    with suppress(psutil.Error):
                        member.send_signal(signal.SIGKILL)
            process.wait()
            print(process.log.read_text())
