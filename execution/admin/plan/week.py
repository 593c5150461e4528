"""The week: a row for each day, with its load and bars on a scale of clock times, and below that what runs."""

from collections import Counter, defaultdict
from datetime import datetime
from itertools import islice, pairwise
from typing import Any

from calendars.phrases import counted
from calendars.rules import clock
from execution.admin.plan.drawing import Drawn, classes, day_facts, described, heat, place, times_of
from execution.admin.plan.form import PlanQuery
from execution.models import PROBLEMS
from execution.status.plan import words
from execution.status.plan.bars import Bar, Kind
from execution.status.plan.days import Day
from execution.status.plan.plan import Plan

MOST_LINES, MOST_NAMED, MOST_BARS, MOST_CROWDS = 8, 8, 200, 50
# So many of a night's first entries are searched for those that are not in most nights.
MOST_SEARCHED = 100
CELL = 900


def draw(plan: Plan, asked: PlanQuery, free: list[tuple[int, int]]) -> dict[str, Any]:
    nights = {day: [bar for bar in plan.by_day[day.date] if bar.pieces] for day in plan.shown_days}
    named = [{words.title(part) for night in its for part in _searched_parts(night)} for its in nights.values() if its]
    counts = Counter(title for titles in named for title in titles)
    # An entry may lie past the searched part of a long night, so nothing is known to be unusual beside one.
    is_cut = any(len(night.pieces) > MOST_SEARCHED for its in nights.values() for night in its)
    usual = {title for title, count in counts.items() if is_cut or count > len(named) / 2}
    rows = [
        day_facts(plan, day)
        | _scale(plan, day, free)
        | _by_the_clock(plan, day)
        | {
            "url": asked.url("day", day.date),
            "every_url": asked.url("day", day.date, every=True),
            "nights": [_night(plan, night, usual) for night in sorted(nights[day], key=lambda night: night.start)],
        }
        for day in plan.shown_days
    ]
    hours = [(f"{hour:02}:00", place(hour, hour + 3, 0, 24)) for hour in range(0, 24, 3)]
    return {"rows": rows, "hours": hours}


def _scale(plan: Plan, day: Day, free: list[tuple[int, int]]) -> Drawn:
    zone, now = plan.timing.zone, plan.now.timestamp()
    edges = [clock.fixed(zone, day.date, seconds) for seconds in range(0, clock.DAY, CELL)] + [day.end]
    # Of those that would cover each other, one is drawn.
    pieces = (piece for bar in plan.between(day.start, day.end) for piece in _without_waits(bar, day))
    bars = {(classes(bar), start // 60, end // 60): (bar, start, end) for bar, start, end in pieces}
    drawn = sorted(bars.values(), key=lambda each: (not _is_trouble(each[0]), not each[0].pieces))[:MOST_BARS]
    shades = [
        *(("is-free", span) for span in free if span[0] < day.end and span[1] > day.start),
        *(("is-paused", (each.start, each.end)) for each in plan.pauses_between(day.start, day.end)),
        *(("is-crowded", span) for span in plan.load.crowded(day.start, day.end)[:MOST_CROWDS]),
        *([("is-now", (now, now))] * (day.date == plan.today)),
    ]
    return {
        "heat": heat(plan, pairwise(edges)),
        "bars": [described(bar, plan) | {"place": _place(plan, day, *span)} for bar, *span in drawn[::-1]],
        "shades": [(kind, _place(plan, day, *span)) for kind, span in shades],
    }


def _without_waits(bar: Bar, day: Day) -> list[tuple[Bar, float, float]]:
    """A sign-off can take days, and would cover them."""
    if not bar.run_group.rests:
        return [(bar, bar.start, bar.end)]
    return [(bar, start, end) for start, end, _ in bar.at_work() if start < day.end and end >= day.start]


def _by_the_clock(plan: Plan, day: Day) -> Drawn:
    """A line for each name. Where there is no room for all, problems are named first."""
    alike: dict[tuple[object, ...], list[Bar]] = defaultdict(list)
    for bar in sorted(plan.by_day[day.date], key=lambda bar: bar.start):
        if not bar.pieces:
            alike[words.title(bar), bar.kind == Kind.BAND, _is_trouble(bar)].append(bar)
    lines = sorted(alike.values(), key=lambda same: (not _is_trouble(same[0]), -sum(bar.runs for bar in same)))
    shown = sorted(lines[:MOST_LINES], key=lambda same: (same[0].kind != Kind.BAND, same[0].start))
    return {
        "lines": [_line(plan, day, same) for same in shown],
        "more": sum(bar.runs for same in lines[MOST_LINES:] for bar in same),
    }


def _line(plan: Plan, day: Day, same: list[Bar]) -> Drawn:
    first, slots = same[0], sum(bar.slots for bar in same)
    return described(same[-1], plan) | {
        "when": times_of(same, plan) + ", next day" * (first.start >= day.end),
        "count": f"{slots:,}×" if slots > 3 else "",
        "remark": first.state if first.state in PROBLEMS else words.warning(first),
    }


def _night(plan: Plan, night: Bar, usual: set[str]) -> Drawn:
    """Whole, in the row of the day on which it begins."""
    parts: dict[str, list[Bar]] = defaultdict(list)
    for part in _searched_parts(night):
        parts[words.title(part)].append(part)
    telling = sorted(parts, key=lambda title: (not any(map(_is_trouble, parts[title])), title in usual))[:MOST_NAMED]
    return described(night, plan) | {
        "runs": counted(night.runs + night.problems),
        "remark": f"{night.problems:,} ended badly" if night.problems else words.warning(night),
        "names": [(title, title not in usual) for title in parts if title in telling],
        "more": night.runs - sum(part.runs for title in telling for part in parts[title]),
    }


def _searched_parts(night: Bar) -> list[Bar]:
    """Its first parts, and the later ones that will go wrong."""
    parts = night.parts()
    first = list(islice(parts, MOST_SEARCHED))
    return first + list(filter(_is_trouble, parts)) if night.will_go_wrong else first


def _is_trouble(bar: Bar) -> bool:
    return bar.state in PROBLEMS or bar.will_go_wrong


def _wall(plan: Plan, day: Day, instant: float) -> float:
    if not day.start <= instant < day.end:
        return 0 if instant < day.start else clock.DAY
    return clock.seconds_of(datetime.fromtimestamp(instant, plan.timing.zone)) // 60 * 60


def _place(plan: Plan, day: Day, start: float, end: float) -> str:
    begins = _wall(plan, day, start)
    return place(begins, max(_wall(plan, day, end), begins), 0, clock.DAY)
