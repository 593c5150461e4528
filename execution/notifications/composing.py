"""The subject and body of a notification: the entry's own, or else the standard ones."""

from typing import Any

from calendars import phrases
from calendars.documents import wording
from calendars.documents.values import Document
from calendars.models import Site
from execution.models import Run, State
from execution.models.causes import Code
from execution.notifications.alerts import AlertKind, News

VERBS = {
    State.SUCCEEDED: "succeeded",
    State.FAILED: "failed",
    State.HANDLED: "failed, and its failure steps ran",
}
BY_HAND: dict[str, str] = {Code.DONE_BY_HAND: "was done by hand", Code.SKIPPED_BY_HAND: "was skipped by hand"}
PREFACES = {
    AlertKind.PROBLEM: "While this goes on, you get at most one reminder a day.{promise}",
    AlertKind.NEW_CAUSE: "This is another cause than before. Problems since {since}: {count:,}.",
    AlertKind.REMINDER: "It has not recovered. Problems since {since}: {count:,}.",
    AlertKind.RECOVERY: "Problems since {since}: {count:,}.",
}


def compose(run: Run, item: Document, facts: dict[str, Any], news: News | None) -> tuple[str, str]:
    standard = _subject(run, news)
    subject, body = in_own_words(item, facts, standard, _body(run, facts, news, item.get("when")))
    if run.cause_code == Code.DONE_BY_HAND:
        # An entry's own words were written for a run that did its work.
        subject = subject if subject == standard else f"Done by hand: {subject}"
        body = body if run.message in body else f"{run.message}\n\n{body}"
    return subject, body


def in_own_words(item: Document, facts: dict[str, Any], subject: str, body: str) -> tuple[str, str]:
    """The standard `subject` and `body` stand wherever the notification has none that can be used."""
    texts = {"subject": subject, "body": body}
    faults = []
    for key in filter(item.get, texts):
        try:
            texts[key] = wording.render(item[key], facts).strip() or texts[key]
        except wording.WordingError as error:
            faults.append(f"\n\nThe notification's own {key} could not be used. {error}")
    return texts["subject"], texts["body"] + "".join(faults)


def _subject(run: Run, news: News | None) -> str:
    if run.cause_code in BY_HAND:
        return f"{run} {BY_HAND[run.cause_code]}"
    if news and news.kind is AlertKind.RECOVERY:
        return f"{run} has recovered"
    if news and not run.is_problem and run.state == State.SKIPPED:
        why = ", as no worker is free" if run.cause_code == Code.NO_WORKER else ""
        return f"{run} is skipped again and again{why}"
    verb = VERBS.get(State(run.state), f"was {run.state}")
    if run.warning and run.state == State.SUCCEEDED:
        verb += " with a warning"
    return f"{run} {verb}" + (" again" if news and news.kind is AlertKind.REMINDER and "," not in verb else "")


def _body(run: Run, facts: dict[str, Any], news: News | None, when: str | None) -> str:
    details = {
        "Entry" if run.entry_code else "Task": run.entry_code or run.name,
        "Company": run.company,
        "User": run.user_name,
        "Date": run.date,
        "State": "done by hand" if run.cause_code == Code.DONE_BY_HAND else run.state,
        "Ended": facts["ended"],
        "Counters": _counted(run.counters),
        "Run in the log": run.pk,
    }
    steps = [f"- {step['name']}: {step['state']}" for step in facts["steps"]]
    parts = [
        facts["output"].rstrip() if when == "output" else "",
        run.message,
        "\n".join(f"{label}: {value}" for label, value in details.items() if value),
        "\n".join(["Steps:", *steps[-50:]]) if steps else "",
    ]
    if news and (news.kind is not AlertKind.PROBLEM or when not in ("output", "always")):
        since = phrases.spelled_in(Site.current().zone, news.since)
        # An entry that only catches up after missed slots is not said to recover.
        promise = "" if run.state == State.MISSED else " One more message will tell of the recovery."
        parts.append(PREFACES[news.kind].format(since=since, count=news.count, promise=promise))
    return "\n\n".join(filter(None, parts))


def _counted(counters: dict[str, int | float]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counters.items())
