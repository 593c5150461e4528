"""What the three views draw alike."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

from execution.models import PROBLEMS, State
from execution.status.plan import words
from execution.status.plan.bars import Bar, Kind
from execution.status.plan.days import Day
from execution.status.plan.pauses import PausedSpan
from execution.status.plan.plan import Plan
from execution.status.serving import nightrun_command

Drawn = dict[str, Any]


def classes(bar: Bar) -> str:
    if bar.state in PROBLEMS:
        tone = "is-problem"
    elif bar.overrun or bar.will_go_wrong:
        tone = "is-over"
    elif bar.state == State.RUNNING:
        tone = "is-running"
    else:
        tone = "is-past" if bar.has_ended else ""
    return f"is-{bar.kind} {tone}".strip()


def described(bar: Bar, plan: Plan) -> Drawn:
    title, when = words.title(bar), words.span(bar.start, bar.end, plan.timing.zone)
    remarks = " · ".join(filter(None, [bar.state, *words.remarks(bar)]))
    return {"title": title, "when": when, "classes": classes(bar), "text": f"{when} {title} ({remarks})"}


def times_of(bars: list[Bar], plan: Plan) -> str:
    """A few are listed, and more are told by their span."""
    zone = plan.timing.zone
    times = list(dict.fromkeys(words.time_of(bar.start, zone) for bar in bars))
    is_listed = len(times) <= 3 and bars[0].kind != Kind.BAND
    return ", ".join(times) if is_listed else words.span(bars[0].start, max(bar.end for bar in bars), zone)


def place(start: float, end: float, first: float, last: float) -> str:
    """Where a span lies on an axis, for the stylesheet."""
    begins, ends = (100 * (min(max(at, first), last) - first) / (last - first) for at in (start, end))
    return f"--at:{begins:.2f}%;--size:{ends - begins:.2f}%"


def heat(plan: Plan, cells: Iterable[tuple[float, float]]) -> str:
    """The stops of a gradient, with one equal stretch for each cell."""
    levels = [_level(plan, plan.load.peak(start, end)) for start, end in cells]
    stops, done = [], 0
    for level, same in groupby(levels):
        done += len(list(same))
        stops.append(f"var(--heat-{level}) 0 {100 * done / len(levels):.2f}%")
    return "--heat:" + ",".join(stops)


def _level(plan: Plan, load: float) -> int:
    return 3 if load >= plan.load.crowded_from else 2 if load > 1.5 else 1 if load > 0.25 else 0


def _paused(plan: Plan, day: Day, pause: PausedSpan) -> str:
    start, end = max(pause.start, day.start), min(pause.end, day.end)
    when = "all day" if (start, end) == (day.start, day.end) else words.span(start, end, plan.timing.zone)
    return f"{pause.category} paused {when}".strip()


def day_facts(plan: Plan, day: Day) -> Drawn:
    coming = sum(bar.runs for bar in plan.by_day[day.date] if not bar.has_ended)
    unsuccessful = [work for bar in plan.by_day[day.date] for work in bar.run_group.not_succeeding]
    return {
        "will_go_wrong": sum(len(work.companies) for work in unsuccessful if work.is_problem),
        "will_be_left_out": sum(len(work.companies) for work in unsuccessful if work.is_left_out_by_hand),
        "day": day,
        "is_today": day.date == plan.today,
        "ended": max(plan.past.ended[day.date], 0),
        "coming": coming,
        "pauses": [(_paused(plan, day, each), each.text) for each in plan.pauses_between(day.start, day.end)],
        "problems": plan.past.problems[day.date],
        "night_not_run": day.date in plan.nights_not_run,
        "night_command": nightrun_command(day.date, plan.scope.category, repair=False),
        "is_outlined": bool(coming) and plan.is_outlined(day),
        "crowded": plan.load.peak(day.start, day.end) >= plan.load.crowded_from,
        "overrun": any(bar.overrun for bar in plan.by_day[day.date]),
    }
