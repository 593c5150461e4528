"""Fixtures that all tests share. With `--postgresql`, schedcal's own database is PostgreSQL in every test."""

import gc
import shutil
from pathlib import Path

import pytest
from django.conf import settings
from django.db import connections

from execution.access import switches
from execution.functions import registry
from tests.installation import ROOT, Installation

pytest_plugins = [
    "tests.postgres",
    "tests.mariadb",
    "tests.browser",
    "tests.desk",
    "tests.smtp",
    "tests.cups",
    "tests.sshd",
    "tests.steps",
    "tests.web",
    "tests.roomy_stack",
]


def pytest_addoption(parser):
    parser.addoption("--postgresql", action="store_true", help="keep schedcal's own database in PostgreSQL")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """A test that has no database of schedcal's own would only be repeated by `--postgresql`."""
    # Real engines mostly wait. Left to the end, they would keep one worker busy after all others are done.
    items.sort(key=lambda item: item.path.parent.name != "engine" or not _has_only_its_own_site(item))
    if config.getoption("--postgresql"):
        having = {"own_server", "django_db_setup"}
        items[:] = [item for item in items if having & set(item.fixturenames) or item.get_closest_marker("django_db")]
    # The upgrades are long too. After a third, they are the first that the second of three workers takes.
    upgrades, others = (
        [item for item in items if _is_an_upgrade(item)],
        [item for item in items if not _is_an_upgrade(item)],
    )
    items[:] = [*others[: len(items) // 3], *upgrades, *others[len(items) // 3 :]]


def _is_an_upgrade(item):
    return item.path.parent.name == "upgrade" and "django_db_setup" not in item.fixturenames


def _has_only_its_own_site(item):
    return "site" in item.fixturenames and "django_db_setup" not in item.fixturenames


def pytest_collection_finish():
    """As the product's own processes do: looking for garbage among all that is loaded would take minutes."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def own_server(request):
    return request.getfixturevalue("postgres") if request.config.getoption("--postgresql") else None


@pytest.fixture(scope="session")
def django_db_modify_db_settings(own_server):
    if own_server:
        settings.DATABASES["default"].update(own_server.settings(), OPTIONS={})
        del connections["default"]


@pytest.fixture(scope="session")
def migrated(own_server, tmp_path_factory):
    """Migrating takes seconds, so it is done once, and each installation starts as a copy."""
    database = own_server and own_server.create_database()
    template = Installation(tmp_path_factory.mktemp("template") / "home", database and own_server.url(database))
    template.manage("migrate")
    return template.home, database


@pytest.fixture
def site(migrated, own_server, tmp_path):
    home, template = migrated
    database = own_server and own_server.create_database(template=template)
    installation = Installation(Path(shutil.copytree(home, tmp_path / "home")), database and own_server.url(database))
    installation.declare_production()
    yield installation
    installation.close()
    if database:
        own_server.drop_database(database)


@pytest.fixture(scope="session", autouse=True)
def functions_are_loaded():
    """They are loaded once, and a test that names other modules must not be the one to do it."""
    registry.registered()


@pytest.fixture(autouse=True)
def switches_are_read_afresh(request, monkeypatch):
    """With no other process to change them they are then kept, or a slow moment would add to a count of queries."""
    switches.forget()
    if "desk" in request.fixturenames:
        monkeypatch.setattr(switches, "TRUSTED_FOR_SECONDS", 3600)


@pytest.fixture
def shared():
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("The folder of outside data, ../shared, is absent.")
    return folder
