"""Django's settings for a database whose URL is in the environment."""

import os
import warnings
from pathlib import Path
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured

SQLITE = "django.db.backends.sqlite3"
POSTGRESQL = "django.db.backends.postgresql"
MARIADB = "execution.systems.mariadb"
LOCK_WAIT_SECONDS = 20


def database_settings(
    variable: str, *, own: bool, default_file: Path | None = None, folder: Path = Path()
) -> dict[str, Any]:
    """`own` is schedcal's own database, as opposed to a business source, whose journal mode is not ours to set."""
    url = os.environ.get(variable)
    config: dict[str, Any] = _parse(variable, url) if url else {"ENGINE": SQLITE, "NAME": str(default_file)}
    options: dict[str, Any] = {}
    if config["ENGINE"] == SQLITE:
        # Steps change their working directory, so a path that is relative to `folder` is fixed now.
        config["NAME"] = str(Path(folder, config["NAME"]).absolute())
        # Without IMMEDIATE, a transaction that reads and then writes fails at once instead of waiting.
        options = {"transaction_mode": "IMMEDIATE", "timeout": LOCK_WAIT_SECONDS}
        if own:
            options["init_command"] = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL"
    elif config["ENGINE"] == POSTGRESQL:
        options = {"connect_timeout": 10, "keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 3}
        if own:
            # For execution.prepared. Behind a pooler that cannot keep prepared statements, see docs/production.md.
            options["prepare_threshold"] = 3
    config["OPTIONS"] = options | config.get("OPTIONS", {})
    return config | ({"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True} if own else {})


def _parse(variable: str, url: str) -> dict[str, Any]:
    try:
        with warnings.catch_warnings(action="ignore"):
            config: dict[str, Any] = environ.Env.db_url_config(url)
    except ValueError:
        config = {}
    if config.get("ENGINE") in ("django.db.backends.mysql", "mariadb"):
        config["ENGINE"] = MARIADB
    if "." not in config.get("ENGINE", "") or config["NAME"] == ":memory:":
        raise ImproperlyConfigured(
            f"{variable} is no database URL such as sqlite:////srv/erp.sqlite or postgres://user:password@host/erp."
        )
    return config
