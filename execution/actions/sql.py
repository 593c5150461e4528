import re
import textwrap
from collections.abc import Iterator, Mapping
from functools import partial

from django.db import Error, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper

from calendars.actions import Surroundings
from calendars.definitions import fields as f
from calendars.definitions.values import Document
from calendars.phrases import counted
from execution.actions.base import Action
from execution.preflight.findings import Trouble
from execution.preflight.probe import Probe
from execution.steps import errors
from execution.steps.job import Job
from execution.systems import statements

BOUND = {"date", "company"}
# What would end the transaction, or be silently ignored inside it.
REFUSED = {
    r"(begin|start\s+transaction|prepare\s+transaction|commit|end|abort|rollback(?!.*\bto\b))\b": (
        "Leave out begin, commit and rollback: the statements run in one transaction anyway."
    ),
    r"pragma\s+(\w+\.)?foreign_keys\s*[=(](?!\W*(on|1|true|yes)\b)": (
        "SQLite cannot turn foreign keys off inside a transaction, so dropping a table would delete the rows that "
        "refer to it. Use a script step for this."
    ),
}


def source_field() -> f.Code:
    hint = "The business database whose URL is in SCHEDCAL_SOURCE_<NAME>, such as erp."
    return f.Code("Source", hint, required=True, widget=f.suggesting("sources"))


class Sql(Action):
    name = "sql"
    label = "SQL"
    fields = {
        "source": source_field(),
        "sql": f.Lines("Statements", "They run in one transaction. %(date)s and %(company)s are bound.", required=True),
    }

    def faults(self, settings: Document, surroundings: Surroundings) -> Mapping[str, str]:
        each = [statements.without_comments(statement) for statement in statements.split(settings["sql"])]
        for pattern, advice in REFUSED.items():
            if any(re.match(pattern, text, re.IGNORECASE | re.DOTALL) for text in each):
                return {"sql": advice}
        fault = statements.placeholder_fault(settings["sql"], BOUND) if each else "This holds no statement."
        return {"sql": fault} if fault else {}

    def preflight(self, probe: Probe, settings: Document) -> Iterator[Trouble]:
        yield from probe.source(settings["source"], to_write=True)

    def perform(self, job: Job, settings: Document) -> None:
        work = partial(_execute_all, settings["sql"], job)
        job.count("rows", job.change_source(settings["source"], work))


def _execute_all(sql: str, job: Job, source: BaseDatabaseWrapper) -> int:
    """How many rows they changed."""
    try:
        with transaction.atomic(using=source.alias), source.cursor() as cursor:
            return sum(_execute(cursor, number, each, job) for number, each in enumerate(statements.split(sql), 1))
    except Error as error:
        kind = errors.kind_in_commit(error)
        if kind is errors.UnknownOutcomeError:
            raise kind(f"The connection was lost, and the changes may have been made: {str(error).strip()}") from None
        raise kind(f"The transaction failed, and nothing was changed: {str(error).strip()}") from None


def _execute(cursor: CursorWrapper, number: int, statement: str, job: Job) -> int:
    bare = statements.without_comments(statement)
    try:
        cursor.execute(*statements.bind(statement, {"date": job.date, "company": job.company}))
        # SQLite does a query's work only as its rows are fetched.
        found = sum(map(len, iter(lambda: cursor.fetchmany(1000), []))) if cursor.description else None
        changed = _rows_changed(cursor, bare)
    except Error as error:
        kind = errors.kind_before_commit(error)
        raise kind(f"Statement {number} failed, and nothing was changed: {str(error).strip()}") from None
    start = textwrap.shorten(bare[:500], 70, placeholder=" …")
    if changed is not None:
        job.log(f"{start}: {counted(changed, 'row')} changed")
    else:
        job.log(start if found is None else f"{start}: {counted(found, 'row')}")
    return changed or 0


def _rows_changed(cursor: CursorWrapper, statement: str) -> int | None:
    if cursor.description:  # A query, or a change with `returning`. PostgreSQL's status tells them apart.
        if not re.match(r"(?i)insert|update|delete|merge|replace", getattr(cursor, "statusmessage", statement)):
            return None
    elif cursor.db.vendor == "sqlite" and statement.lower().startswith("with"):
        # Python's sqlite3 counts only where the statement begins with its verb.
        return int(cursor.db.connection.execute("select changes()").fetchone()[0])
    return int(cursor.rowcount) if cursor.rowcount >= 0 else None
