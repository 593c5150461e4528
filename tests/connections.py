"""A database connection that is none of schedcal's own."""

from contextlib import contextmanager

from django.db import connections
from django.db.utils import ConnectionHandler


@contextmanager
def connected(settings, alias):
    connections[alias] = connection = ConnectionHandler({"default": {}, alias: settings})[alias]
    try:
        yield connection
    finally:
        connection.close()
        del connections[alias]
