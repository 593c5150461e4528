import re
import textwrap
from collections.abc import Iterator, Mapping

from django.db import Error, transaction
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


def source_field() -> f.Code:
    return f.Code("Source", "The business database whose URL is in SCHEDCAL_SOURCE_<NAME>, such as erp.", required=True)


class Sql(Action):
    name = "sql"
    label = "SQL"
    fields = {
        "source": source_field(),
        "sql": f.Lines("Statements", "They run in one transaction. %(date)s and %(company)s are bound.", required=True),
    }

    def faults(self, settings: Document, surroundings: Surroundings) -> Mapping[str, str]:
        each = [statements.without_comments(statement) for statement in statements.split(settings["sql"])]
        if any(re.match(r"(?i)(begin|start transaction|commit|end|rollback(?!.*\bto\b))\b", text) for text in each):
            return {"sql": "Leave out begin, commit and rollback: the statements run in one transaction anyway."}
        fault = statements.placeholder_fault(settings["sql"], BOUND) if each else "This holds no statement."
        return {"sql": fault} if fault else {}

    def preflight(self, probe: Probe, settings: Document) -> Iterator[Trouble]:
        yield from probe.source(settings["source"])

    def perform(self, job: Job, settings: Document) -> None:
        source = job.source(settings["source"])
        changed = 0
        with transaction.atomic(using=source.alias), source.cursor() as cursor:
            for number, statement in enumerate(statements.split(settings["sql"]), 1):
                changed += _execute(cursor, number, statement, job)
        job.count("rows", changed)


def _execute(cursor: CursorWrapper, number: int, statement: str, job: Job) -> int:
    """How many rows it changed."""
    start = textwrap.shorten(statements.without_comments(statement)[:500], 70, placeholder=" …")
    try:
        cursor.execute(*statements.bind(statement, {"date": job.date, "company": job.company}))
        if cursor.description:
            # SQLite does a query's work only as its rows are fetched.
            found = sum(map(len, iter(lambda: cursor.fetchmany(1000), [])))
            job.log(f"{start}: {counted(found, 'row')}")
            return 0
    except Error as error:
        kind = errors.kind_before_commit(error)
        raise kind(f"Statement {number} failed, and nothing was changed: {str(error).strip()}") from None
    job.log(f"{start}: {counted(cursor.rowcount, 'row')} changed" if cursor.rowcount >= 0 else start)
    return max(int(cursor.rowcount), 0)
