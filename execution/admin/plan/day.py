"""The day: a row for each entry on a scale of real time, on to the end of that day's night run."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

from django.http import HttpRequest
from django.urls import reverse
from django.utils.http import urlencode

from calendars.admin.lists.paging import in_words, paged
from calendars.phrases import counted
from calendars.rights import READ_LOG
from execution.admin.plan.drawing import Drawn, day_facts, described, heat, place, times_of
from execution.admin.plan.form import PlanQuery
from execution.models import PROBLEMS, State
from execution.status.plan import words
from execution.status.plan.bars import Bar, Kind, RunGroup
from execution.status.plan.days import Day
from execution.status.plan.plan import Plan
from execution.templatetags.interventions import RIGHTS, slot_url
from execution.templatetags.viewer import Viewer

HOUR, CELL = 3600, 300
FURTHEST_INTO_TOMORROW = 12 * HOUR
MOST_ROWS, MOST_BARS = 50, 40
# A group of runs is given a row for each of its works up to this size, and one for the rest.
MOST_APART = 12
ROWS_ON_A_PAGE = 200


class DayChart:
    def __init__(self, plan: Plan, asked: PlanQuery, request: HttpRequest) -> None:
        self.asked, self.request, self.viewer = asked, request, Viewer.of(request)
        self.plan, self.day = plan, plan.shown_days[0]
        self.start, self.end = self.day.start, _end(plan, self.day)

    def draw(self, free: list[tuple[int, int]]) -> dict[str, Any]:
        plan, now = self.plan, self.plan.now.timestamp()
        return {
            "facts": day_facts(plan, self.day),
            "ticks": list(self._ticks()),
            "heat": heat(plan, ((at, at + CELL) for at in range(self.start, self.end, CELL))),
            "peak": plan.load.peak(self.start, self.end),
            "hour": f"--hour:{100 * HOUR / (self.end - self.start):.4f}%",
            **(self._every_row() if self.asked.every else self._first_rows()),
            "every_url": self.asked.url("day", self.day.date, every=True),
            "log_url": self._log_url(),
            "shades": [
                *(("is-window", self._place(*span)) for span in self._windows()),
                *(("is-free", self._place(*span)) for span in free),
                *(("is-paused", self._place(it.start, it.end)) for it in plan.pauses_between(self.start, self.end)),
                *(("is-crowded", self._place(*span)) for span in plan.load.crowded(self.start, self.end)[:100]),
                *([("is-midnight", self._place(self.day.end, self.day.end))] * (self.end > self.day.end)),
                *([("is-now", self._place(now, now))] * (self.start <= now < self.end)),
            ],
        }

    def _place(self, start: float, end: float) -> str:
        return place(start, end, self.start, self.end)

    def _ticks(self) -> Iterator[tuple[str, str]]:
        for at in range(self.start, self.end, HOUR):
            yield words.time_of(at, self.plan.timing.zone)[:2], self._place(at, at + HOUR)

    def _windows(self) -> list[tuple[float, float]]:
        window, dates = self.plan.timing.window, [day.date for day in self.plan.days.all[:2]]
        return [(window.opens(day).timestamp(), window.closes(day).timestamp()) for day in dates] if window else []

    def _first_rows(self) -> Drawn:
        sections = []
        for title, rows in self._sections(MOST_APART):
            # Where there is no room for all, those that will not succeed are kept.
            succeeds = [not any(bar.run_group.not_succeeding for bar in row) for row in rows]
            by_weight = sorted(range(len(rows)), key=succeeds.__getitem__)
            shown = [self._row(rows[at]) for at in sorted(by_weight[:MOST_ROWS])]
            more = sum(bar.runs for at in by_weight[MOST_ROWS:] for bar in rows[at])
            sections.append({"title": title, "rows": shown, "more": more})
        return {"sections": sections}

    def _every_row(self) -> Drawn:
        rows = [(title, row) for title, its in self._sections(None) for row in its]
        filters = [self.asked.heading, *(in_words(*each) for each in self.asked.filters.items())]
        page = paged(self.request, rows, ROWS_ON_A_PAGE, filters)
        shown = groupby(page, key=lambda each: each[0])
        sections = [{"title": title, "rows": [self._row(row) for _, row in its]} for title, its in shown]
        return {"page": page, "sections": sections}

    def _log_url(self) -> str:
        """For a past day of which only a part was read."""
        if self.day.date not in self.plan.past.cut or not self.viewer.actor.may_for_some(READ_LOG):
            return ""
        names = {"category": "category", "company": "company", "user": "user_name"}
        query = {"date_from": self.day.date, **{names[name]: value for name, value in self.asked.filters.items()}}
        return f"{reverse('admin:execution_run_changelist')}?{urlencode(query)}"

    def _sections(self, most_apart: int | None) -> Iterator[tuple[str, list[list[Bar]]]]:
        sections: dict[tuple[int, str], list[Bar]] = defaultdict(list)
        for bar in self.plan.between(self.start, self.end):
            if bar.pieces:
                title = f"{words.title(bar)} of {bar.day:%-d %B}"
                parts = (part for part in bar.parts() if part.end >= self.start)
                sections[0 if bar.day < self.day.date else 3, title] += parts
            elif bar.kind != Kind.BAND:
                sections[2, "By the clock" if bar.state not in PROBLEMS else "Problems"].append(bar)
            elif bar.start >= self.start:
                sections[1, "Again and again"].append(bar)
        for (_, title), bars in sorted(sections.items(), key=lambda each: (each[0][1] != "Problems", each[0])):
            yield title, _rows(bars, most_apart)

    def _row(self, bars: list[Bar]) -> Drawn:
        own = [bar for bar in bars if bar.start < self.day.end] or bars
        first, zone = own[0], self.plan.timing.zone
        if len(own) == 1:
            when, remarks = words.span(first.start, first.end, zone), words.remarks(first)
        else:
            when, remarks = times_of(own, self.plan), [counted(sum(bar.runs for bar in own))]
        return {
            "title": words.title(first),
            "url": self._entry_url(first),
            "slot_url": next(filter(None, map(self._slot_url, own)), ""),
            "when": when + ", next day" * (first.start >= self.day.end),
            "remarks": " · ".join(remarks),
            "is_over": bool(first.overrun) or any(bar.will_go_wrong for bar in own),
            "states": sorted({bar.state for bar in own if bar.state in State.values}),
            "bars": [self._bar(bar) for bar in bars[:MOST_BARS]],
        }

    def _bar(self, bar: Bar) -> Drawn:
        work = bar.run_group.works[0]
        has_page = work.run and len(bar.run_group.works) == 1 and self.viewer.may(READ_LOG, work.entry)
        url = reverse("admin:execution_run_change", args=[work.run]) if has_page else self._slot_url(bar)
        return described(bar, self.plan) | {"place": self._place(bar.start, bar.end), "url": url}

    def _slot_url(self, bar: Bar) -> str:
        """For one entry's work that has not begun."""
        work = bar.run_group.works[0]
        is_to_come = work.entry and len(bar.run_group.works) == 1 and bar.state in ("", State.WAITING)
        is_offered = is_to_come and self.viewer.may_one_of(RIGHTS.values(), work.entry)
        return slot_url(work.entry, work.owed or bar.day) if is_offered else ""

    def _entry_url(self, bar: Bar) -> str:
        work = bar.run_group.works[0]
        if len(bar.run_group.works) > 1:
            return self.asked.url("day", self.day.date, every=True)
        is_linked = work.entry and not self.plan.scope.owner
        return reverse("admin:entry_by_code", args=[work.entry]) if is_linked else ""


def _end(plan: Plan, day: Day) -> int:
    nights = [bar.end for bar in plan.by_day[day.date] if bar.pieces]
    beyond = min(max([day.end, *nights]) - day.end, FURTHEST_INTO_TOMORROW)
    return day.end + int(-(-beyond // HOUR)) * HOUR


def _rows(bars: list[Bar], most_apart: int | None) -> list[list[Bar]]:
    rows: dict[tuple[object, ...], list[Bar]] = defaultdict(list)
    run_groups: dict[RunGroup, list[RunGroup]] = {}
    for bar in sorted(bars, key=lambda bar: bar.start):
        if bar.run_group not in run_groups:
            run_groups[bar.run_group] = _apart(bar.run_group, most_apart or len(bar.run_group.works))
        for run_group in run_groups[bar.run_group]:
            work, is_whole = run_group.works[0], bar.kind == Kind.NIGHT or run_group is bar.run_group
            end = bar.end if is_whole else bar.end - bar.run_group.longest + run_group.longest
            rows[work.entry or work.name, work.group, len(run_group.works)].append(
                replace(bar, run_group=run_group, end=end)
            )
    return list(rows.values())


def _apart(run_group: RunGroup, most: int) -> list[RunGroup]:
    if len(run_group.works) == 1:
        return [run_group]
    rest = run_group.works[most:]
    return [RunGroup([work]) for work in run_group.works[:most]] + [RunGroup(rest)] * bool(rest)
