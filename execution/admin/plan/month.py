"""The month: a table of days, each with its load and the most telling of its marks."""

from typing import Any

from execution.admin.plan.asking import Asked
from execution.admin.plan.drawing import Drawn, classes, day_facts, heat
from execution.models import PROBLEMS, State
from execution.plan import words
from execution.plan.days import Day
from execution.plan.marks import Kind, Mark
from execution.plan.plan import Plan

MOST_NAMED = 4
HOUR = 3600


def draw(plan: Plan, asked: Asked) -> dict[str, Any]:
    usual = _usual(plan)
    cells: list[Drawn | None] = [None] * plan.first.weekday()
    cells += [_cell(plan, asked, day, usual) for day in plan.shown_days]
    cells += [None] * (-len(cells) % 7)
    return {"weeks": [cells[index : index + 7] for index in range(0, len(cells), 7)]}


def _cell(plan: Plan, asked: Asked, day: Day, usual: set[str]) -> Drawn:
    facts = day_facts(plan, day)
    named = _named(plan, day, usual)
    more = facts["ended"] + facts["coming"] - sum(mark.runs for mark in named)
    return facts | {
        "url": asked.url("day", day.date),
        "heat": heat(plan, ((start, start + HOUR) for start in range(day.start, day.end, HOUR))),
        "items": [_item(plan, mark) for mark in named],
        "more": f"and {more:,} more" if more > 0 and named else "",
    }


def _usual(plan: Plan) -> set[str]:
    """The entries that come on most days. What sets a day apart is named before them."""
    days: dict[str, set[object]] = {}
    for day, marks in plan.by_day.items():
        for mark in marks:
            if not mark.courses:
                days.setdefault(mark.party.works[0].entry, set()).add(day)
    return {entry for entry, its in days.items() if len(its) > len(plan.shown_days) / 3}


def _named(plan: Plan, day: Day, usual: set[str]) -> list[Mark]:
    def weight(mark: Mark) -> tuple[object, ...]:
        if mark.courses:
            return (1, not mark.overrun, mark.start)
        is_usual = mark.party.works[0].entry in usual
        return (mark.state not in PROBLEMS, 2 + is_usual, mark.kind == Kind.BAND, -mark.party.seconds, mark.start)

    marks = plan.by_day[day.date]
    if day.date in plan.past.cut:
        # Its night runs would be shown shorter than they were.
        marks = [part for mark in marks for part in (mark.parts() if _has_ended(mark) else [mark])]
    return sorted(sorted(marks, key=weight)[:MOST_NAMED], key=lambda mark: (mark.kind != Kind.BAND, mark.start))


def _has_ended(mark: Mark) -> bool:
    return mark.state not in ("", State.WAITING, State.RUNNING)


def _item(plan: Plan, mark: Mark) -> Drawn:
    when = f"{mark.slots:,}×" if mark.kind == Kind.BAND else words.time_of(mark.start, plan.timing.zone)
    title = f"{words.title(mark)} ({mark.runs:,})" if mark.courses else words.title(mark)
    return {"when": when, "title": title, "classes": classes(mark)}
