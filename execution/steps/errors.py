"""How a step can end other than by returning, and which errors are worth another attempt."""

import sqlite3
from collections.abc import Iterator
from datetime import timedelta

from django.db import Error as DatabaseError

EXIT_TRY_AGAIN = 75
# Serialization failure, deadlock, lock timeout, too many connections, and a server that is starting.
PASSING_SQL_STATES = {"40001", "40P01", "55P03", "53300", "57P03"}
# An error while connecting to PostgreSQL has no code, only its text.
WHILE_CONNECTING = ("connection failed", "connection is bad", "connection timeout expired", "failed to resolve host")
PASSING_WHILE_CONNECTING = (
    "is the server running",  # libpq's hint wherever no server answers, on a port or on a socket
    "server closed the connection",
    "connection timeout expired",
    "temporary failure in name resolution",
    "the database system is",
    "too many clients",
    "too many connections",
    "remaining connection slots",
)


class StepError(Exception):
    """Fails the step with a message that needs no traceback."""

    # How long the other side has asked to be left alone. If the step is tried again, it waits at least as long.
    retry_after: timedelta | None = None


class RetriableError(StepError):
    """Nothing took effect, and the cause may pass. The step is tried again."""


class UnreachableError(RetriableError):
    """The server took no message, and would take no other just now."""


class NotSetUpError(UnreachableError):
    """Someone must mend the set-up. A stored message can wait for that, and a step cannot."""


class UnknownOutcomeError(StepError):
    """Nobody knows whether it took effect. The step is tried again only if its entry is safe to repeat."""


class CommandFailed(StepError):
    """The worker, which reads the command's standard error, adds the last lines of that to the message."""

    def __init__(self, message: str, *, retriable: bool = False) -> None:
        super().__init__(message)
        self.retriable = retriable


class EndOfRun(BaseException):
    """Raised by `job.finish` and `job.fail`. It passes through a step's own `except Exception`."""

    def __init__(self, message: str, *, well: bool) -> None:
        super().__init__(message)
        self.well = well


def is_retriable(error: BaseException) -> bool:
    return any(_passes(cause) for cause in _causes(error))


def has_unknown_outcome(error: BaseException) -> bool:
    return any(isinstance(cause, UnknownOutcomeError) or _is_lost_connection(cause) for cause in _causes(error))


def kind_before_commit(error: BaseException) -> type[StepError]:
    """For a database's error while nothing has been committed, so that even a lost connection leaves no doubt."""
    return RetriableError if is_retriable(error) or has_unknown_outcome(error) else StepError


def kind_in_commit(error: BaseException) -> type[StepError]:
    """For a database's error that may have come while it was committing."""
    return UnknownOutcomeError if has_unknown_outcome(error) else kind_before_commit(error)


def _is_lost_connection(error: BaseException) -> bool:
    if not type(error).__module__.startswith("psycopg"):
        return False
    state = getattr(error, "sqlstate", None)
    if state is None:
        return type(error).__name__ == "OperationalError" and not str(error).startswith(WHILE_CONNECTING)
    return bool(state.startswith("08") or state in ("57P01", "57P02"))


def _passes(error: BaseException) -> bool:
    if isinstance(error, CommandFailed):
        return error.retriable
    if isinstance(error, sqlite3.Error):
        return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
    if type(error).__module__.startswith("psycopg") and not getattr(error, "sqlstate", None):
        text = str(error).lower()
        return text.startswith(WHILE_CONNECTING) and any(cause in text for cause in PASSING_WHILE_CONNECTING)
    return isinstance(error, RetriableError | ConnectionRefusedError) or (
        getattr(error, "sqlstate", None) in PASSING_SQL_STATES
    )


def _causes(error: BaseException) -> Iterator[BaseException]:
    """The error, and what a library wrapped in it. An error of the step's own stands for itself."""
    cause: BaseException | None = error
    for _ in range(10):
        if cause is None:
            return
        yield cause
        if not isinstance(cause, DatabaseError | OSError) and type(cause).__module__.split(".")[0] != "urllib3":
            return
        cause = cause.__cause__ or cause.__context__
