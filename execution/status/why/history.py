"""Why a slot has no run and will get none, by the revisions that were in force at the time."""

from collections import defaultdict
from datetime import date, datetime
from functools import cached_property
from itertools import takewhile

from calendars.documents.values import Definition
from calendars.models import GroupRevision, Revision
from calendars.phrases import spelled
from calendars.rights import CompanyScope
from calendars.rules import FURTHEST_MOVE
from calendars.saving.group_rows import stored_groups
from execution.models import Cursor, Night, Run, State
from execution.models.cursor import Pruned
from execution.policy.companies import companies_of_part
from execution.policy.timing import DAY, Timing
from execution.status.why import schedule

NO_RUN = "By the calendar as it is now it was due, but the log has no run of it."


def states_of_lane(of_entry: list[Revision], of_group: list[GroupRevision]) -> list[Revision]:
    """An unsaved revision with that one group for each save of the entry or the group, oldest first."""
    states: list[Revision] = []
    entry: Revision | None = None
    group: GroupRevision | None = None
    # Where both are saved at once, the group's row is written first.
    saves: list[Revision | GroupRevision] = [*of_group, *of_entry]
    for save in sorted(saves, key=lambda each: each.created):
        entry, group = (save, group) if isinstance(save, Revision) else (entry, save)
        if entry:
            groups = {"groups": [] if group.deleted else [group.document]} if group else {}
            document, deleted = entry.document | groups, entry.deleted
            states.append(Revision(document=document, deleted=deleted, created=save.created, author=save.author))
    return states


def _is_off(save: Revision | GroupRevision) -> bool:
    return not (save.deleted or save.definition.enabled)


class History:
    def __init__(self, code: str, day: date, timing: Timing, now: datetime, scope: CompanyScope) -> None:
        self._runs = Run.objects.filter(scope.rows(), entry_code=code)
        self.code, self.day, self.timing, self.now = code, day, timing, now
        self.nights = list(Night.objects.filter(date=day, past=False).order_by("started"))
        revisions = Revision.objects.filter(entry_code=code).order_by("number")
        # A rule in another zone, and a night window, reach beyond the site's day.
        start, end = timing.end_of(day - 2 * DAY), timing.end_of(day + DAY)
        before, after = revisions.filter(created__lte=start).last(), revisions.filter(created__gt=end).first()
        self._of_entry = [*filter(None, [before]), *revisions.filter(created__gt=start, created__lte=end)]
        self._of_entry += filter(None, [after])
        self.revisions, self.part = self._of_entry, ""

    def last_with_groups(self, latest: Revision) -> Definition:
        """For an entry that has been deleted."""
        groups = stored_groups([self.code])[self.code].values()
        return latest.definition.with_groups(group.revision.definition for group in groups)

    def explain(self, group: str, part: str, cursors: list[Cursor]) -> list[str]:
        self.part = part
        self.revisions = states_of_lane(self._of_entry, self._of_groups[group]) if group else self._of_entry
        slots = sorted(
            ((moment, revision) for revision in self.revisions for moment in self._moments(revision, group)),
            key=lambda slot: slot[0],
        )
        for moment, revision in slots:
            if self._in_force(moment) is revision and revision.definition.is_enabled(group):
                return [self._moved(revision, group, cursors) or self._vanished(revision, group, moment)]
        moment = slots[-1][0] if slots else self._night_moment(self.revisions[-1])
        in_force = self._in_force(moment)
        if in_force is None:
            return [f"It did not exist yet: it was added {self._when(self.revisions[0])}."]
        if cause := self._switched_off(in_force, group) or schedule.out_of_validity(in_force.definition, self.day):
            return [cause]
        causes = self._by_rules(in_force, group, cursors)
        if slots and self.revisions.index(slots[-1][1]) > self.revisions.index(in_force):
            causes.append(f"Its schedule was changed {self._when(slots[-1][1])}, and a slot that is past never fires.")
        return causes

    def _moments(self, revision: Revision, group: str) -> list[datetime]:
        """When its slots of that date were, or for many the first, the last and the first after it was saved."""
        if revision.deleted or group not in revision.definition.lanes():
            return []
        moments = []
        for rule in schedule.recurring_rules(revision.definition, group, self.part, self.timing):
            if rule.at_night:
                moments += [self._night_moment(revision)] if schedule.has_slot(rule, self.day) else []
                continue
            after, until = schedule.day_of(rule, self.day)
            firsts = (next(rule.instants(each, until), None) for each in (after, max(after, revision.created)))
            moments += [*filter(None, firsts), *rule.latest(after, until)]
        return moments

    def _night_moment(self, revision: Revision) -> datetime:
        category = revision.definition.category
        began = next((night.started for night in self.nights if night.category in ("", category)), None)
        return began or (self.timing.window.closes(self.day) if self.timing.window else self.timing.end_of(self.day))

    def _in_force(self, moment: datetime) -> Revision | None:
        return next((revision for revision in reversed(self.revisions) if revision.created <= moment), None)

    def _switched_off(self, revision: Revision, group: str) -> str:
        definition = revision.definition
        if revision.deleted:
            return f"It was deleted {self._when(revision)}."
        if group not in definition.lanes():
            return "This user group did not exist at that time."
        if definition.is_enabled(group):
            return ""
        what = "Its user group was paused" if definition.enabled else "The entry was disabled"
        return f"{what} {self._when(self._first_off(revision, group))}."

    def _first_off(self, revision: Revision, group: str) -> Revision | GroupRevision:
        """The first of the saves since which the entry, or else the group, has been switched off."""
        if revision.definition.enabled:
            saves = [each for each in reversed(self._of_groups[group]) if each.created <= revision.created]
            paused = list(takewhile(_is_off, saves))
            return paused[-1] if paused else revision
        earlier = Revision.objects.filter(entry_code=self.code, number__lt=revision.number).order_by("-number")
        disabled = list(takewhile(_is_off, earlier.iterator(20)))
        return disabled[-1] if disabled else revision

    @cached_property
    def _of_groups(self) -> dict[str, list[GroupRevision]]:
        found = defaultdict(list)
        for revision in GroupRevision.objects.filter(entry_code=self.code).order_by("id"):
            found[revision.key].append(revision)
        return found

    def _by_rules(self, revision: Revision, group: str, cursors: list[Cursor]) -> list[str]:
        definition = revision.definition
        causes = [
            self._one_off(next((cursor for cursor in cursors if cursor.rule == document), None))
            if "once" in document
            else schedule.not_due(document, definition, self.part, self.day, self.timing)
            for document in definition.schedules_of(group)
        ]
        return causes or ["It has no schedule, so it runs only when someone starts it or another entry calls it."]

    def _one_off(self, cursor: Cursor | None) -> str:
        if cursor and cursor.used:
            day = cursor.accounted_date or (cursor.accounted_at and self.timing.today(cursor.accounted_at))
            fate = f"had its run on {spelled(day)}" if day else "a start by hand has used it up"
            return f"It is a one-off, and {fate}."
        if cursor and (day := cursor.next_date or (cursor.next_at and self.timing.today(cursor.next_at))):
            when = "in the first night run from" if cursor.next_date else "on"
            return f"It is a one-off, and is due {when} {spelled(day)}."
        return "It is a one-off that has no slot on this date."

    def _moved(self, revision: Revision, group: str, cursors: list[Cursor]) -> str:
        """The holidays have changed, and the slot has kept the date that the former ones gave it."""
        its = schedule.recurring_rules(revision.definition, group, self.part, self.timing)
        companies = companies_of_part(revision.definition, group, self.part, self.timing)
        near = self.day - FURTHEST_MOVE, self.day + FURTHEST_MOVE
        runs = self._runs.filter(group=group, company__in=companies, date__range=near)
        had = sorted(set(runs.exclude(slot="").values_list("date", flat=True)))
        own = (cursor for cursor in cursors if cursor.active and cursor.company == self.part)
        coming = (cursor.next_date or (cursor.next_at and self.timing.today(cursor.next_at)) for cursor in own)
        for verb, days in (("had its run", had), ("will run", filter(None, coming))):
            if day := next(
                (day for day in days if any(schedule.stands_for(rule, day, self.day) for rule in its)), None
            ):
                return f"This slot {verb} on {spelled(day)}, where the holidays had put it before they were changed."
        return ""

    def _vanished(self, revision: Revision, group: str, moment: datetime) -> str:
        """It was due, and its cursor has gone past."""
        earlier = self._runs.filter(group=group, date__lt=self.day).exclude(slot="")
        before = earlier.order_by("date", "due").last()
        if before and before.slots > 1 and before.state != State.SUCCEEDED and before.created >= moment:
            among = f"the slots that the log records as {before.state} under {spelled(before.date)}"
            return f"It was due, and is among {among}. {before.message}"
        if self._pruned_through and self._pruned_through >= self.day:
            return f"It was due, but its log has been pruned up to {spelled(self._pruned_through)}."
        its = schedule.recurring_rules(revision.definition, group, self.part, self.timing)
        # Only the pruning of night slots is recorded. That of others takes the older successes first.
        if all(rule.at_night for rule in its) or earlier.filter(state=State.SUCCEEDED).exclude(due=None).exists():
            return f"{NO_RUN} Its holidays, its companies or the time zone may have been different then."
        return f"{NO_RUN} That may have been pruned, or the holidays or companies were different then."

    @cached_property
    def _pruned_through(self) -> date | None:
        return Pruned.objects.filter(entry_code=self.code).values_list("through", flat=True).first()

    def _when(self, revision: Revision | GroupRevision) -> str:
        return f"on {spelled(revision.created.astimezone(self.timing.zone))}, by {revision.author}"
