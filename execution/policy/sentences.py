"""Puts each cause into one whole sentence, and says what to do about it. No other code words a cause, or reads one."""

import re
from collections.abc import Callable, Mapping
from datetime import date, datetime, timedelta
from functools import cache
from typing import Any

from calendars.phrases import spelled, spelled_in
from calendars.rules import format_duration
from execution.models import Run, State
from execution.models.causes import Cause, Code
from execution.policy.timing import Timing
from execution.policy.wordings import PHRASES, TO_ITS_USER, WORDINGS, NextStep

Reference = Mapping[str, Any]
Link = Callable[[Reference], str]
Escape = Callable[[str], str]

# A cause that was worked out from an older version's message may lack what its sentence needs.
WITHOUT_DETAILS = "The page of the run says why."
_CHOICE, _DETAIL = re.compile(r"\[([^][]*)\]"), re.compile(r"\{(\w+)(?::(\w+))?\}")


def sentence(cause: Cause | None, link: Link | None = None, escape: Escape = str) -> str:
    """`link` spells an entry or a run, by default as its name. `escape` is applied to all the rest."""
    return (_filled(WORDINGS[cause.code].sentence, cause.details, link, escape) or WITHOUT_DETAILS) if cause else ""


def to_its_user(cause: Cause | None) -> str:
    if cause and cause.code in TO_ITS_USER:
        return _filled(TO_ITS_USER[cause.code], cause.details, None, str)
    return sentence(cause)


def for_clerk(run: Run, company_name: str) -> str:
    """Why a run waits or ended. What the entry's failure steps said is for operators."""
    if not run.ended and (error := run.resume_point.get("error")):
        return str(error)
    if run.group and run.cause and run.cause.code in TO_ITS_USER:
        return to_its_user(run.cause.with_details(company=company_name or None))
    return str((run.cause_details or {}).get("main", run.message))


def remedy(cause: Cause, link: Link | None = None, escape: Escape = str) -> str:
    return _filled(WORDINGS[cause.code].remedy, cause.details, link, escape)


def with_remedy(cause: Cause) -> str:
    return f"{sentence(cause)} {remedy(cause)}".strip()


def ended_as(other: Run) -> dict[str, object]:
    """The details of a cause that lies in another run's bad end, which may be only forecast."""
    flags = {"blocked": other.state == State.BLOCKED, "forecast": other._state.adding}
    return {"state": other.state, "remark": other.remark} | {name: True for name, is_set in flags.items() if is_set}


def next_step(cause: Cause) -> NextStep | None:
    is_for_repair = "enabled" in cause.details or "repairing" in cause.details
    is_for_repair |= cause.code in (Code.NEED_NOT_DUE, Code.WAIT_LIMIT) and "file" in cause.details
    return NextStep.REPAIR if is_for_repair else WORDINGS[cause.code].next_step


def as_it_stands(cause: Cause, is_enabled: Callable[[str], bool]) -> Cause:
    """The cause of a run that has ended, with what has been mended since."""
    other = cause.details.get("other")
    is_mended = cause.code == Code.NEED_DISABLED and other and is_enabled(other["entry"])
    return cause.with_details(enabled=True) if is_mended else cause


def replaces_message(cause: Cause) -> bool:
    """Whether its sentence is shown for its run, for the sake of the links. Otherwise the message may say more."""
    names_others = any(isinstance(value, Mapping) for value in cause.details.values())
    return names_others and bool(_chosen(WORDINGS[cause.code].sentence, frozenset(cause.details)))


def as_columns(cause: Cause | None) -> dict[str, Any]:
    """What a run stores of its cause."""
    code, details = (cause.code.value, cause.details or None) if cause else ("", None)
    return {"cause_code": code, "cause_details": details, "message": sentence(cause)}


@cache
def _chosen(template: str, given: frozenset[str]) -> str:
    """The template without its brackets, or nothing if that needs a detail which is not given."""

    def first_whole(*parts: str) -> str:
        return next((part for part in parts if all(name in given for name, _ in _DETAIL.findall(part))), "")

    while choice := _CHOICE.search(template):
        template = template[: choice.start()] + first_whole(*choice[1].split("|")) + template[choice.end() :]
    return first_whole(template)


def _filled(template: str, details: Mapping[str, Any], link: Link | None, escape: Escape) -> str:
    def detail(place: re.Match[str]) -> str:
        value = details[place[1]]
        if isinstance(value, Mapping):
            return link(value) if link else escape(value["name"])
        return escape(_spelled(place[1], value, place[2]))

    return _DETAIL.sub(detail, escape(_chosen(template, frozenset(details))))


def _spelled(name: str, value: Any, how: str | None) -> str:
    match how:
        case "date":
            return spelled(date.fromisoformat(value))
        case "time":
            return spelled_in(Timing().zone, datetime.fromisoformat(value))
        case "duration":
            return format_duration(timedelta(seconds=value))
        case "number":
            return f"{value:,}"
        case "slots":
            return "; ".join(_dates_and_companies(*each) for each in value)
        case "phrase":
            return PHRASES[name][value]
        case "sentence":
            return str(value) if str(value).endswith((".", "!", "?")) else f"{value}."
        case "flag":
            return ""
    return str(value)


def _dates_and_companies(first: str, last: str, companies: list[str]) -> str:
    dates = " to ".join(spelled(date.fromisoformat(day)) for day in dict.fromkeys([first, last]))
    return f"{dates} ({', '.join(companies)})" if companies else dates


def will_end(state: str) -> str:
    """What follows "will" or "will no longer"."""
    return "fail" if state == State.FAILED else f"be {state}"
