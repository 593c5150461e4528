"""Periods that an entry marked `once_per` ended without a success."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from django.db.models import Count, Max, Min, Q

from calendars.documents.values import Definition, split_key
from calendars.models import Revision
from calendars.models.entry import entries_with_once_per
from calendars.phrases import spelled
from execution.models import Cursor, Run, State
from execution.models.lanes import user_of_group
from execution.models.problems import CLOSED
from execution.models.revisions import definitions_of
from execution.policy.companies import companies_of
from execution.policy.due import schedules_of
from execution.policy.nights import LEFT_OUT_BY_HAND
from execution.policy.timing import DAY
from execution.status.morning.night import OneNight


@dataclass(frozen=True)
class Lapse:
    entry: Definition
    last: date
    # The users and companies that had no success, where there are such.
    whose: list[str]

    @property
    def title(self) -> str:
        period = f"in {self.last:%B %Y}" if self.entry.once_per == "month" else f"on {self.last:%a %-d %b}"
        return f"{self.entry.name} had no success {period}" + (f" for {', '.join(self.whose)}" if self.whose else "")

    @property
    def detail(self) -> str:
        period = self.entry.once_per
        return f"It is to succeed once per {period}, and that {period} is over. Start it for {spelled(self.last)}."


def lapses(night: OneNight) -> list[Lapse]:
    """For the last day and the last month that were over on the morning after this night."""
    found = definitions_of(entries_with_once_per().filter(enabled=True).values_list("revision", flat=True)).values()
    entries = [each for each in found if night.only is None or each.code in night.only]
    entries = [each for each in entries if night.companies.among(companies_of(each, "", night.timing))]
    morning = min(night.eve + DAY, night.tonight, night.timing.today(night.now))
    month_end = morning.replace(day=1) - DAY
    periods = {"day": (morning - DAY, morning - DAY), "month": (month_end.replace(day=1), month_end)}
    return [
        lapse
        for period, (first, last) in periods.items()
        if (its := {each.code: each for each in entries if each.once_per == period})
        for lapse in _of_period(night, its, first, last)
    ]


def _of_period(night: OneNight, entries: dict[str, Definition], first: date, last: date) -> Iterator[Lapse]:
    runs = Run.objects.filter(night.companies.rows(), entry_code__in=entries, date__range=(first, last))
    hopeful = Count("pk", filter=Q(state=State.SUCCEEDED) | Q(ended=None))
    # A period is settled too if someone has skipped its last run, or closed that run's problem.
    settled = Max("date", filter=LEFT_OUT_BY_HAND | CLOSED)
    rows = runs.values_list("entry_code", "group", "company").annotate(good=hopeful, settled=settled, last=Max("date"))
    have_run, without = set(), defaultdict(set)
    for code, group, company, good, settled_on, last_run_on in rows:
        # A step that was tried alone is not its group's work.
        if group and split_key(group)[1] is not None:
            continue
        have_run.add(code)
        if not (good or settled_on == last_run_on):
            without[code].add(" ".join(filter(None, [user_of_group(group), company])))
    expected = _expected(night, {code: entries[code] for code in entries.keys() - have_run}, first, last)
    for code in sorted(without.keys() | expected):
        yield Lapse(entries[code], last, sorted(filter(None, without[code])))


def _expected(night: OneNight, entries: dict[str, Definition], first: date, last: date) -> set[str]:
    """Of entries with no run in the period: those with a slot that nothing took, and those that people must start."""
    timing = night.timing
    start, end = timing.end_of(first - DAY), timing.end_of(last)
    behind = Cursor.objects.filter(Q(next_date__lte=last) | Q(next_at__lte=end), entry_code__in=entries)
    owing = {
        each.definition.code
        for each in schedules_of(behind, timing)
        if night.companies.among(each.companies)
        and (each.nights_ahead(first, last, first) or any(each.timed_ahead(start, end)))
    }
    by_hand = [code for code, each in entries.items() if not each.schedules and each.is_valid_on(last)]
    if not by_hand or (first == last and not timing.site_calendar.is_working(last)):
        return owing
    made = Revision.objects.filter(entry_code__in=by_hand).values_list("entry_code").annotate(Min("created"))
    return owing | {code for code, created in made if created <= start}
