"""When an order's next list will be there, and which date its run will have."""

from dataclasses import dataclass
from datetime import date, datetime, time
from functools import cached_property

from django.utils import timezone

from calendars import rules
from calendars.definitions.values import Definition, Document
from calendars.reports.dates import in_words
from execution import clock
from execution.models import Cursor, Night
from execution.timing import DAY, Timing

NOON = time(12)


@dataclass(frozen=True, order=True)
class Arrival:
    at: datetime
    date: date
    words: str


class Timetable:
    """For the orders of one entry."""

    def __init__(self, definition: Definition, timing: Timing) -> None:
        self.definition, self.timing, self.now = definition, timing, clock.now()
        self._nights = Night.objects.filter(category__in=["", definition.category], past=False)

    @cached_property
    def first_night(self) -> date:
        """A night run takes only what was there when it began."""
        tonight = self.timing.tonight(self.now)
        return tonight + DAY if self._nights.filter(date=tonight).exclude(host="").exists() else tonight

    def next(self, schedules: list[Document]) -> Arrival | None:
        """Raises RuleError for a rule that cannot be read."""
        found = (self._of(self.timing.rule(rule, self.definition)) for rule in schedules or self.definition.schedules)
        return min(filter(None, found), default=None)

    def _of(self, rule: rules.Rule) -> Arrival | None:
        if day := next(rule.dates(self.first_night), None):
            return self._after_night(day)
        if rule.kind == "once" and (day := next(rule.dates(self.timing.tonight(self.now)), None)):
            return self._after_night(day)
        if at := next(rule.instants(self.now), None):
            local = timezone.localtime(at)
            return Arrival(
                at, at.astimezone(rule.zone).date(), f"on {in_words(local.date())}, soon after {local:%H:%M}"
            )
        return None

    def _after_night(self, day: date) -> Arrival:
        night = max(day, self.first_night)
        if self.timing.window:
            morning = self.timing.window.closes(night).astimezone(self.timing.zone).date()
        else:
            # Something outside starts the night run, presumably at the hour at which it last did.
            last = self._nights.order_by("date").values_list("opened", flat=True).last()
            morning = night if last and last.astimezone(self.timing.zone).time() < NOON else night + DAY
        return Arrival(self.timing.night_begins(night), day, f"on the morning of {in_words(morning)}")


def spent_groups(code: str, user: str) -> set[int]:
    """The numbers of a user's groups whose schedules are all one-offs that have run."""
    cursors = Cursor.objects.filter(entry_code=code, group__startswith=f"{user}/", removed=False)
    states = [(group.rpartition("/"), used) for group, used in cursors.values_list("group", "used")]
    own = [(int(number), used) for (name, _, number), used in states if name == user]
    return {number for number, _ in own} - {number for number, used in own if not used}
