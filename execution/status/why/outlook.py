"""What becomes of an entry's slots of a date that have no run yet: when they are due, and what the forecast says."""

from datetime import date, datetime
from typing import NamedTuple

from calendars.phrases import entries_of, spelled_in
from calendars.rights import CompanyScope
from execution.models import Cursor, Night, State
from execution.models.causes import Cause
from execution.policy.due import TICK, Schedules
from execution.policy.sentences import remedy, sentence
from execution.status.deadlines.check import DeadlineCheck
from execution.status.deadlines.words import DeadlineWords
from execution.status.forecast import Forecast, Prediction
from execution.status.why import schedule


class Reason(NamedTuple):
    """Its text, then the sentence of its cause, and then that cause's remedy."""

    text: str
    cause: Cause | None = None
    # Of a run that has ended: its message, where that is shown in place of the sentence.
    message: str = ""
    is_mended: bool = False

    def __str__(self) -> str:
        advice = remedy(self.cause) if self.cause and not self.is_mended else ""
        return " ".join(filter(None, [self.text, self.message or sentence(self.cause), advice]))


class Outlook:
    def __init__(self, day: date, forecast: Forecast, scope: CompanyScope) -> None:
        self.scope = scope
        self.day, self.forecast, self.timing, self.now = day, forecast, forecast.timing, forecast.began
        self.tonight, self.deadlines = forecast.serving.tonight, DeadlineCheck.by(forecast)
        self.nights = set(Night.objects.filter(date=day).values_list("category", flat=True))

    def explain(self, schedules: Schedules, *, has_night_run: bool) -> tuple[list[Prediction], list[Reason]]:
        """For its night slot and its first timed one. There are none where no slot is left."""
        slots: dict[Cursor.Kind, tuple[datetime | None, str]] = {}
        if not has_night_run and schedules.nights_ahead(self.day, self.day, self.tonight):
            slots[Cursor.Kind.NIGHT] = None, self._at_night(schedules)
        predictions, reasons, its = list[Prediction](), list[Reason](), schedules.definition
        for kind, (due, text) in (slots | self._by_the_clock(schedules)).items():
            reasons.append(Reason(text))
            ends = {
                company: self.forecast.of_slot((its.code, schedules.group, company), its.category, self.day, due)
                for company in self.scope.among(schedules.companies)
            }
            predictions += filter(None, ends.values())
            reasons += _told({company: end for company, end in ends.items() if end}, self.forecast)
            reasons += self._of_deadline(schedules, due)
            gap = self.forecast.serving.gap(its.category, kind)
            if gap and all(each.cause != gap.cause for each in reasons):
                reasons.append(Reason("", gap.cause))
        return predictions, reasons

    def _of_deadline(self, schedules: Schedules, due: datetime | None) -> list[Reason]:
        its, words = schedules.definition, DeadlineWords(self.timing.zone, self.now, companies=self.scope)
        each = (
            self.deadlines.of_slot(its, schedules.group, company, self.day, due)
            for company in self.scope.among(schedules.companies)
        )
        found = list(filter(None, each))
        late = words.by_slot(deadline for deadline in found if deadline.is_late)
        return [Reason(slot.text) for slot in late] or [Reason(words.sentence(deadline)) for deadline in found[:1]]

    def _at_night(self, schedules: Schedules) -> str:
        category = schedules.definition.category
        if any(cursor.late_for == self.day for cursor, _ in schedules.cursors) and self.nights & {"", category}:
            again = " It runs if that is started again." if self.day == self.tonight else ""
            return f"It was saved after this date's night run had begun.{again}"
        if self.day < self.tonight:
            return (
                f"It was due, but no night run took place for {entries_of(category) if self.nights else 'this date'}."
            )
        rule = next(
            (rule for _, rule in schedules.cursors if rule.at_night and schedule.has_slot(rule, self.day)), None
        )
        return f"It is due in the night run{f', by its schedule “{rule.sentence()}”' if rule else ''}."

    def _by_the_clock(self, schedules: Schedules) -> dict[Cursor.Kind, tuple[datetime | None, str]]:
        firsts = []
        for rule, first in schedules.timed_rules():
            after, until = schedule.day_of(rule, self.day)
            if at := next(rule.instants(max(after, first - TICK), until), None):
                firsts.append((at, rule))
        if not firsts:
            return {}
        at, rule = min(firsts, key=lambda first: first[0])
        kind, when = Cursor.Kind.INTERVAL if rule.interval else Cursor.Kind.TIMED, spelled_in(self.timing.zone, at)
        if at > self.now:
            return {kind: (at, f"It is next due at {when}, by its schedule “{rule.sentence()}”.")}
        return {kind: (at, f"It was due at {when}, and no engine has taken it.")}


def _told(ends: dict[str, Prediction], forecast: Forecast) -> list[Reason]:
    """One reason for all the companies that succeed, and one for each other."""
    good = [end for end in ends.values() if end.state == State.SUCCEEDED and end.start and end.end]
    reasons = [
        Reason(f"For {company}: {end.words}" if len(ends) > 1 else end.words, end.cause)
        for company, end in ends.items()
        if end.state != State.SUCCEEDED or end.cause
    ]
    if good:
        zone, start = forecast.timing.zone, min(end.start or forecast.began for end in good)
        whose = "For the other companies it" if reasons else "It"
        reasons.append(Reason(f"{whose} will begin at about {spelled_in(zone, start)}."))
    return reasons
