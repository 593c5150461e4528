"""The skips, holds and dones that are in force, and can still be withdrawn."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date

from django.db.models import Exists, Min, OuterRef, Q

from calendars.models import Entry
from execution.models import PROBLEMS, Cursor, Run, State
from execution.models.interventions import Intervention
from execution.policy.facts import Facts
from execution.policy.interventions import Kind
from execution.policy.timing import DAY
from execution.status.sight import EVERYTHING, Sight

ENDED_BADLY = (*PROBLEMS, State.STOPPED, State.CANCELLED)


@dataclass(frozen=True)
class WithdrawableIntervention:
    asked: Intervention
    name: str


def standing(sight: Sight = EVERYTHING) -> list[WithdrawableIntervention]:
    """By date. It takes the same few queries however many there are."""
    facts = Facts()
    recent = Intervention.objects.filter(Q(date__gte=facts.now.date() - 9 * DAY) | Q(kind=Kind.HOLD))
    recent = recent.exclude(until__lte=facts.now).order_by("date", "entry_code", "company")
    if not (rows := [each for each in recent if sight.shows_part(each.entry_code, each.company)]):
        return []
    timing, codes = facts.timing, recent.values("entry_code")
    earliest = min(timing.today(facts.now), timing.tonight(facts.now))
    names = dict(Entry.objects.filter(code__in=codes).values_list("code", "name"))
    cursors = Cursor.objects.filter(entry_code__in=codes, active=True).order_by().values_list("entry_code")
    next_dates = {
        code: min(night or date.max, timing.today(at) if at else date.max)
        for code, night, at in cursors.annotate(Min("next_date"), Min("next_at"))
    }
    runs = Run.objects.filter(
        sight.companies.rows(), entry_code__in=codes, date__in={each.date for each in rows}
    ).order_by()
    undone = Run.objects.filter(pk=OuterRef("pk"), state__in=ENDED_BADLY).unrepaired().not_made_good()
    kinds = runs.annotate(waits=Q(started=None, ended=None), is_undone=Exists(undone))
    stored = defaultdict(list)
    for code, day, *rest in kinds.values_list("entry_code", "date", "company", "waits", "is_undone").distinct():
        stored[code, day].append(rest)

    def is_in_force(asked: Intervention) -> bool:
        own = [each for each in stored[asked.entry_code, asked.date] if asked.company in ("", each[0])]
        is_to_come = next_dates.get(asked.entry_code, date.max) <= asked.date or (not own and asked.date >= earliest)
        return is_to_come or any(waits or (is_undone and asked.kind == Kind.HOLD) for _, waits, is_undone in own)

    return [
        WithdrawableIntervention(each, names[each.entry_code])
        for each in rows
        if each.entry_code in names and is_in_force(each)
    ]
