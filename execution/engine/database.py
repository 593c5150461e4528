"""How an engine's processes live with a database that is sometimes locked, full or away."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from django.db import Error, InterfaceError, OperationalError, connection, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created

logger = logging.getLogger(__name__)
Result = TypeVar("Result")
AWAY = (OperationalError, InterfaceError)
COMPLAIN_EVERY_SECONDS = 30
IDLE_TRANSACTION_SECONDS = 15
_complained: float | None = None


@contextmanager
def tolerating_outage() -> Iterator[None]:
    """Give up the block if the database is away. The next one connects afresh."""
    global _complained
    try:
        yield
    except AWAY as error:
        if _complained is None or time.monotonic() - _complained > COMPLAIN_EVERY_SECONDS:
            _complained = time.monotonic()
            logger.warning("The database does not answer, and is tried again: %s", " ".join(str(error).split()))
        with suppress(Error):
            connection.close()


def persist(write: Callable[[], Result]) -> Result:
    """Repeat a transaction until the database takes it. A commit that got no answer may thus happen twice."""
    while True:
        with tolerating_outage():
            return transaction.atomic(write)()
        time.sleep(0.5)


def limit_idle_transactions(on: bool) -> None:
    """A process that freezes inside a transaction must not keep its row locks from the other machines."""
    (connection_created.connect if on else connection_created.disconnect)(_set_idle_limit)


def _set_idle_limit(connection: BaseDatabaseWrapper, **_: Any) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"set idle_in_transaction_session_timeout = '{IDLE_TRANSACTION_SECONDS}s'")
