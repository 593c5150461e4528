import io
from pathlib import Path

import openpyxl
import pytest

from execution.systems.databases import MARIADB
from execution.tables import ReadOptions, StatedColumn, TableError, load_table, read_table
from tests.connections import connected


def options(columns=(), **settings):
    """Each of the `columns` is "name" or "name:type"."""
    return ReadOptions(columns=[StatedColumn(*column.split(":")) for column in columns], **settings)


@pytest.fixture
def save(tmp_path):
    """Saves text or bytes as they are, and a list of rows or a workbook as XLSX."""

    def save(content):
        if isinstance(content, Path):
            return content
        if isinstance(content, list):
            rows, content = content, openpyxl.Workbook()
            for row in rows:
                content.active.append(row)
        if isinstance(content, openpyxl.Workbook):
            content.save(buffer := io.BytesIO())
            content = buffer.getvalue()
        path = tmp_path / "data"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    """The header and then the rows of a file with that content."""

    def read(content, **settings):
        with read_table(save(content), options(**settings)) as table:
            return [tuple(table.names), *table]

    return read


@pytest.fixture
def refusal(read):
    def refusal(content, **settings):
        with pytest.raises(TableError) as caught:
            read(content, **settings)
        assert str(caught.value).endswith(".")
        return str(caught.value)

    return refusal


@pytest.fixture
def outside_data():
    folder = Path(__file__).resolve().parents[4] / "shared" / "data"
    if not (folder / "eurofxref.csv").exists():
        pytest.skip("The European Central Bank's files are not in ../shared/data.")
    return folder


@pytest.fixture(params=["sqlite", "postgresql", "mariadb"])
def source(request, tmp_path, django_db_blocker):
    settings = {"ENGINE": "django.db.backends.sqlite3", "NAME": tmp_path / "erp.sqlite", "OPTIONS": {"timeout": 0.1}}
    if request.param == "postgresql":
        server = request.getfixturevalue("postgres")
        settings = server.settings(server.create_database()) | {"OPTIONS": {"options": "-c lock_timeout=100"}}
    if request.param == "mariadb":
        server = request.getfixturevalue("mariadb")
        login = {"HOST": server.host, "PORT": server.port, "USER": server.user, "PASSWORD": server.password}
        session = "SET sql_mode = CONCAT(@@sql_mode, ',ANSI_QUOTES'), innodb_lock_wait_timeout = 1, time_zone = SYSTEM"
        settings = {"ENGINE": MARIADB, "NAME": server.create_database(), "OPTIONS": {"init_command": session}, **login}
    with django_db_blocker.unblock(), connected(settings, "erp") as connection:
        yield connection


@pytest.fixture
def sql(source):
    def sql(statement):
        with source.cursor() as cursor:
            cursor.execute(statement)
            return list(cursor.fetchall()) if cursor.description else None

    return sql


@pytest.fixture
def load(source, save):
    def load(content, mode="append", key=(), table="item", **settings):
        return load_table(source, table, save(content), mode, key, options(**settings))

    return load
