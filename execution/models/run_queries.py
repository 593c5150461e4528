"""Conditions on runs, which queries and the log's indexes share."""

from typing import TYPE_CHECKING, Self

from django.db import models
from django.db.models import Exists, OuterRef, Q, Value
from django.db.models.functions import Coalesce, Lower

from execution.models.causes import OVERLAPS
from execution.models.run_states import PROBLEMS, State

if TYPE_CHECKING:
    from execution.models.run import Run

# These conditions hold no literal, so that SQLite can match a query to a partial index without its parameters.
OPEN = Q(ended__isnull=True)
QUEUED = OPEN & Q(worker__isnull=True, wake__isnull=True, ready=True)
BEGUN = OPEN & Q(started__isnull=False)
IN_A_NIGHT = Q(night__isnull=False)
NIGHT_SLOT = Q(due=None) & ~Q(slot="")
# A night slot has no next one to do its work, so one that was skipped for an earlier run's sake is a problem too.
PROBLEM = Q(state__in=PROBLEMS) | Q(state=State.SKIPPED, cause_code__in=OVERLAPS) & NIGHT_SLOT
UNDER_WAY = Q(started__isnull=False) | Q(parent__isnull=False)
# It does not keep its night at its turn.
STANDS_ASIDE = Q(aside=True) & (Q(wake__isnull=False) | Q(ready=False))


def for_company(company: str) -> Q:
    """The runs that concern one of this company: its own and those for none. With no company, all."""
    return Q(company__in=["", company]) if company else Q()


def concerns(company: str, other: str) -> bool:
    """`for_company`, for the company of another run at hand."""
    return not company or other in ("", company)


def _or_empty(column: str | OuterRef) -> Coalesce:
    return Coalesce(column, Value(""), output_field=models.TextField())


class RunQuerySet(models.QuerySet["Run"]):
    def open(self) -> Self:
        return self.filter(OPEN)

    def queued(self) -> Self:
        return self.filter(QUEUED)

    def holding_their_turn(self) -> Self:
        return self.filter(OPEN).exclude(STANDS_ASIDE)

    def running(self) -> Self:
        return self.filter(state=State.RUNNING)

    def unstarted(self) -> Self:
        return self.filter(OPEN, started__isnull=True)

    def ended_badly(self) -> Self:
        return self.filter(PROBLEM | Q(state=State.STOPPED))

    def not_made_good(self) -> Self:
        """Those whose lane has had no later success for their date. One task does not do another's work."""
        later = self.model.objects.doing_outer_work().filter(pk__gt=OuterRef("pk"))
        return self.filter(~Exists(later.in_states(State.SUCCEEDED)))

    def doing_outer_work(self) -> Self:
        """For a subquery: the runs with the outer run's `work`."""
        return self.like_outer().filter(date=OuterRef("date"))

    def like_outer(self) -> Self:
        """The same, of any date."""
        same = {name: OuterRef(name) for name in ("entry_code", "group", "company")}
        runs = self.filter(**same).exclude(entry_code="")
        return runs.alias(its=_or_empty("variant")).filter(its=_or_empty(OuterRef("variant")))

    def in_states(self, *states: str) -> Self:
        """For a few among very many. By the state's index, the planner would walk all runs in that state."""
        return self.alias(unindexed=Lower("state")).filter(unindexed__in=states)

    def unrepaired(self) -> Self:
        return self.filter(~Exists(self.model.objects.filter(repair_of=OuterRef("pk"))))

    def unless_locked(self) -> "RunQuerySet":
        """For an update that passes over what other workers are claiming. Waiting for them could deadlock."""
        return self.model.objects.filter(pk__in=self.select_for_update(skip_locked=True, no_key=True).values("pk"))

    def in_lane_of(self, run: "Run") -> Self:
        """A lane is one entry, group and company. Its runs never run side by side."""
        return self.filter(entry_code=run.entry_code, group=run.group, company=run.company)
