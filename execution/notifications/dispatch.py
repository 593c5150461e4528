"""Decides who is told of a run's end, and stores their messages in the transaction that ends it."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

from django.db import Error, connection, transaction

from calendars.documents.recipients import is_url
from calendars.documents.values import Definition, Document
from calendars.models import Site
from execution import clock
from execution.db.outages import is_outage
from execution.models import Run, State
from execution.models.messages import Message
from execution.notifications import alerts, digests, missing_lists
from execution.notifications.alerts import AlertKind, News
from execution.notifications.composing import compose
from execution.notifications.facts import facts_of
from execution.systems import mail

logger = logging.getLogger(__name__)
COVERS_PROBLEMS = {"failure", "output", "always", "never"}
COVERS_SUCCESS = {"success", "output", "always"}


def run_has_ended(run: Run, has_open_alert: bool, **_: Any) -> None:
    """No fault in here costs the run its verdict. A database that is away does pass, to have all of it repeated."""
    has_open_alert &= run.state == State.SUCCEEDED
    try:
        is_ordinary = run.state == State.SUCCEEDED and not has_open_alert
        if not is_ordinary or any(item.get("when") in COVERS_SUCCESS for item in run.definition.notify):
            with transaction.atomic():
                _tell(run, has_open_alert)
    except Exception as error:
        if connection.needs_rollback or (isinstance(error, Error) and is_outage(error)):
            raise
        logger.exception("The notifications of run %s could not be made.", run.pk)


def _tell(run: Run, has_open_alert: bool) -> None:
    news = alerts.note_problem(run) if alerts.is_problem(run) else None
    news = alerts.note_success(run) if has_open_alert else news
    if run.repair_of_id and run.is_skipped_by_hand:
        alerts.note_skip(run)
    if run.group:
        missing_lists.tell_clerk(run, is_news=bool(news))
    facts: dict[str, Any] = {}
    told: set[str] = set()
    for item, is_fallback in _items(run, news):
        to = [name for name in item.get("to") or Site.current().alert_to if not (is_fallback and name in told)]
        if not to:
            continue
        facts = facts or facts_of(run)
        if item.get("when") == "output" and not run.is_problem and not facts["output"] and not _skips(run, news):
            continue
        told.update(to)
        _store(run, to, *compose(run, item, facts, news), news)


def _skips(run: Run, news: News | None) -> bool:
    return bool(news) and run.state == State.SKIPPED


def _items(run: Run, news: News | None) -> Iterator[tuple[Document, bool]]:
    """The notifications that apply. A fallback is for those whom no other has told of this run."""
    items = [{"when": "failure"} | item for item in run.definition.notify]
    whens = {item["when"] for item in items}
    recovered = bool(news and news.kind is AlertKind.RECOVERY)
    applies = {
        "failure": news and not recovered,
        "recovery": recovered,
        "success": run.state == State.SUCCEEDED,
        "output": news or run.started or run.is_problem,
        "always": True,
    }
    yield from ((item, False) for item in items if applies.get(item["when"]))
    if recovered:
        # Their own words tell of a failure, so the recovery has the standard ones.
        yield from (({"to": item.get("to")}, True) for item in items if item["when"] == "failure")
    # Only an operator can mend what blocks a user's group.
    needs_operator = run.group and run.state == State.BLOCKED and "never" not in whens
    if news and (needs_operator or not whens & COVERS_PROBLEMS):
        yield {}, True


def told_of_problems(definition: Definition) -> list[str]:
    """Everyone who would hear of it if a run failed."""
    items = [{"when": "failure"} | item for item in definition.notify]
    items = [item for item in items if item["when"] in COVERS_PROBLEMS] or [{"when": "failure"}]
    names = (name for item in items if item["when"] != "never" for name in item.get("to") or Site.current().alert_to)
    return list(dict.fromkeys(names))


def by_message(to: Sequence[str]) -> list[list[str]]:
    """Mail addresses share one message, and each URL has its own."""
    addresses = [name for name in to if not is_url(name)]
    return list(filter(None, [addresses, *([name] for name in to if is_url(name))]))


def _store(run: Run, to: list[str], subject: str, body: str, news: News | None) -> None:
    is_alert = bool(news) or run.is_problem
    for recipients in by_message(to):
        held = digests.holding(run, recipients, news) if is_alert else {}
        if news and news.kind is AlertKind.RECOVERY:
            _hasten_bad_news(run, recipients)
        mail.store(run, recipients, subject, body, is_alert=is_alert, **held)


def _hasten_bad_news(run: Run, recipients: list[str]) -> None:
    """A failure that waits for its next try must not arrive after the recovery."""
    waiting = Message.objects.filter(state=Message.State.WAITING, to="\n".join(recipients), is_alert=True)
    waiting.filter(run__entry_code=run.entry_code).update(next_try=clock.now())
