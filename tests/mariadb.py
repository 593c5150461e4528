"""A throwaway MariaDB server for tests. This module is a pytest plugin, and offers the fixture `mariadb`."""

import itertools
import os
import secrets
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pymysql
import pytest

from tests.servers import HOST, free_port, hand_over, require

ABSENT = "MariaDB is not installed: mariadbd and mariadb-install-db are neither in /usr/sbin nor on the PATH."
SMALL_AND_QUICK = ["--innodb-buffer-pool-size=32M", "--innodb-log-file-size=16M", "--innodb-flush-log-at-trx-commit=2"]


def find_program(name):
    return shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))


class Server:
    """A server on 127.0.0.1 that keeps its port and its data across `stop` and `start`.

    It has MariaDB's own defaults, such as latin1 and no tables of time zones. Its clock is in `zone`.
    """

    host = HOST
    user = "tester"

    def __init__(self, folder, options=(), zone="UTC"):
        self.password = secrets.token_hex(12)
        self.port = free_port()
        self.folder = folder
        self.log = folder / "server.log"
        self._common = ["--no-defaults", f"--datadir={folder / 'data'}", f"--tmpdir={folder}", *SMALL_AND_QUICK]
        self._options = options
        self._numbers = itertools.count(1)
        self._process = None
        self._as_server = {"cwd": folder, "env": os.environ | {"TZ": zone}, **hand_over(folder, "mysql")}
        self._initialise()

    def start(self):
        """Returns once the server takes connections."""
        if self._process:
            return
        address = [f"--bind-address={self.host}", f"--port={self.port}", f"--socket={self.folder / 'socket'}"]
        rest = ["--skip-name-resolve", f"--init-file={self.folder / 'login.sql'}", *self._options]
        with self.log.open("a") as log:
            command = [find_program("mariadbd"), *self._common, *address, *rest]
            self._process = subprocess.Popen(command, stdout=log, stderr=log, **self._as_server)
        deadline = time.monotonic() + 120
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(pymysql.OperationalError), self.connect():
                return
            time.sleep(0.05)
        raise RuntimeError(f"mariadbd did not start.\n{self.log.read_text()[-2000:]}")

    def stop(self, *, crash=False):
        if process := self._process:
            (process.kill if crash else process.terminate)()
            process.wait(120)
            self._process = None

    def url(self, database="mysql"):
        return f"mysql://{self.user}:{self.password}@{self.host}:{self.port}/{database}"

    def connect(self, database=None):
        """A connection of the driver's own, which commits each statement."""
        login = {"user": self.user, "password": self.password}
        return pymysql.connect(host=self.host, port=self.port, database=database, autocommit=True, **login)

    def execute(self, database, *statements):
        """Gives the rows of the last statement."""
        with self.connect(database) as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall())

    def create_database(self, character_set="utf8mb4"):
        """Makes an empty database, and returns its name."""
        name = f"fresh{next(self._numbers)}"
        self.execute(None, f"create database {name} character set {character_set}")
        return name

    def fresh_url(self):
        """Makes an empty database and returns its URL."""
        return self.url(self.create_database())

    def _initialise(self):
        login = self.folder / "login.sql"
        login.write_text(f"grant all on *.* to {self.user}@'%' identified by '{self.password}' with grant option;\n")
        login.chmod(0o644)
        command = [find_program("mariadb-install-db"), *self._common, "--skip-test-db", "--skip-name-resolve"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, **self._as_server)
        if done.returncode:
            raise RuntimeError(f"mariadb-install-db failed.\n{done.stdout}{done.stderr}")


@contextmanager
def running_server(*options, zone="UTC"):
    """Starts a `Server` with these options of mariadbd, and removes it with its data afterwards."""
    require(find_program("mariadbd") and find_program("mariadb-install-db"), ABSENT)
    # Not under pytest's tmp_path, whose parents the mysql account may not enter.
    with tempfile.TemporaryDirectory(prefix="schedcal-mariadb-") as folder:
        server = Server(Path(folder), options, zone)
        try:
            server.start()
            yield server
        finally:
            server.stop(crash=True)


@pytest.fixture(scope="session")
def mariadb():
    """One server for the whole session. A test that stops a server should take its own from `running_server`."""
    with running_server() as server:
        yield server
