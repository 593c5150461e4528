"""Business databases, by the name that follows SCHEDCAL_SOURCE_."""

import os

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper

from execution.steps.errors import StepError
from execution.steps.secrets import SOURCE, variable
from execution.systems.databases import POSTGRESQL, database_settings


def variable_of(name: str, company: str | None = None) -> str:
    """A company's own source, SCHEDCAL_SOURCE_ERP__DE01, stands in for the shared one."""
    own = variable(SOURCE, f"{name}__{company}")
    return own if company and os.environ.get(own) else variable(SOURCE, name)


def connect(name: str, company: str | None = None) -> BaseDatabaseWrapper:
    alias = variable_of(name, company)
    if not os.environ.get(alias):
        raise StepError(f"The source {name} is not set. Give the engine its URL in {alias}.")
    if alias not in connections.settings:
        try:
            config = database_settings(alias, own=False)
        except ImproperlyConfigured as error:
            raise StepError(str(error)) from None
        if config["ENGINE"] == POSTGRESQL:
            config["TIME_ZONE"] = settings.TIME_ZONE  # Where `current_date` and `::date` begin the day.
        connections.settings[alias] = connections.configure_settings({DEFAULT_DB_ALIAS: config})[DEFAULT_DB_ALIAS]
    return connections[alias]


def close_all() -> None:
    """Whatever transaction a step left open is rolled back, and the next step gets a connection as new."""
    for connection in connections.all(initialized_only=True):
        if connection.connection is not None or connection.in_atomic_block:
            connection.close()
            del connections[connection.alias]
