"""The month: a table of days, each with its load and the most telling of its bars."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from execution.admin.plan.drawing import Drawn, classes, day_facts, heat
from execution.admin.plan.form import PlanQuery
from execution.models import PROBLEMS
from execution.status.plan import words
from execution.status.plan.bars import Bar, Kind
from execution.status.plan.days import Day
from execution.status.plan.plan import Plan

MOST_NAMED = 4
# A night run of up to this many runs is searched for entries that are not in every night.
MOST_SEARCHED = 100
HOUR = 3600


def draw(plan: Plan, asked: PlanQuery) -> dict[str, Any]:
    bars = {day: _candidates(plan, day) for day in plan.shown_days}
    usual = _usual(bars.values())
    cells: list[Drawn | None] = [None] * plan.first.weekday()
    cells += [_cell(plan, asked, day, bars[day], usual) for day in plan.shown_days]
    cells += [None] * (-len(cells) % 7)
    return {"weeks": [cells[index : index + 7] for index in range(0, len(cells), 7)]}


def _cell(plan: Plan, asked: PlanQuery, day: Day, bars: list[Bar], usual: set[str]) -> Drawn:
    facts = day_facts(plan, day)
    named = _named(bars, usual)
    # An entry that is named out of its night run is counted with that.
    shown = sum(bar.runs for same in named for bar in same if bar.kind != Kind.NIGHT or bar.pieces)
    more = facts["ended"] + facts["coming"] - shown
    return facts | {
        "url": asked.url("day", day.date),
        "heat": heat(plan, ((start, start + HOUR) for start in range(day.start, day.end, HOUR))),
        "items": [_item(plan, same) for same in named],
        "more": f"and {more:,} more" if more > 0 and named else "",
    }


def _candidates(plan: Plan, day: Day) -> list[Bar]:
    bars = []
    for bar in plan.by_day[day.date]:
        if bar.pieces and bar.has_ended and day.date in plan.past.cut:
            # Only a part of this night run was read, so it would be shown smaller than it was.
            bars += [replace(part, kind=Kind.TIMED) for part in bar.parts()]
        else:
            bars += [bar, *bar.parts()] if bar.pieces and bar.runs <= MOST_SEARCHED else [bar]
    return bars


def _usual(candidates: Iterable[list[Bar]]) -> set[str]:
    """The entries that come on most days. What sets a day apart is named before them."""
    entries = [{bar.run_group.works[0].entry for bar in bars if not bar.pieces} for bars in candidates if bars]
    days = Counter(entry for of_a_day in entries for entry in of_a_day)
    return {entry for entry, count in days.items() if count > len(entries) / 3}


def _named(bars: list[Bar], usual: set[str]) -> list[list[Bar]]:
    def weight(same: list[Bar]) -> tuple[object, ...]:
        bar = same[0]
        if bar.pieces:
            return (1, 0, not bar.overrun, bar.start)
        is_usual = bar.run_group.works[0].entry in usual
        return (
            bar.state not in PROBLEMS and not bar.will_go_wrong,
            1 + is_usual,
            bar.kind == Kind.BAND,
            -bar.run_group.seconds,
            bar.start,
        )

    lines: dict[object, list[Bar]] = defaultdict(list)
    for bar in sorted(bars, key=lambda bar: bar.start):
        if bar.pieces or bar.kind != Kind.NIGHT or bar.run_group.works[0].entry not in usual:
            lines[words.title(bar), bar.kind, bar.state in PROBLEMS].append(bar)
    chosen = sorted(lines.values(), key=weight)[:MOST_NAMED]
    return sorted(chosen, key=lambda same: (same[0].kind != Kind.BAND, same[0].start))


def _item(plan: Plan, same: list[Bar]) -> Drawn:
    bar, runs = same[0], sum(each.runs for each in same)
    is_band, title = bar.kind == Kind.BAND, words.title(bar)
    when = f"{sum(each.slots for each in same):,}×" if is_band else words.time_of(bar.start, plan.timing.zone)
    return {"when": when, "title": f"{title} ({runs:,})" if bar.pieces else title, "classes": classes(same[-1])}
