"""The runs of the open problems that someone has taken, and those of files whose work is undone."""

from django.db.models import Exists, OuterRef

from execution.models import PROBLEMS, Run, State
from execution.models.problems import ProblemLink
from execution.policy import nights
from execution.policy.timing import Timing


def runs_in_hand() -> set[int]:
    """With the tries before them, from which a repair reads how far the work had come."""
    timing, lane = Timing(), {name: OuterRef(name) for name in ("entry_code", "group", "company")}
    later = Run.objects.filter(pk__gt=OuterRef("pk"), **lane).exclude(entry_code="").in_states(State.SUCCEEDED)
    taken = Run.objects.filter(pk__in=ProblemLink.objects.in_hand().values("run"))
    recovered = set(taken.filter(Exists(later), night=None).values_list("pk", flat=True))
    runs = [run for run in nights.bad_runs(taken, timing).open if run.pk not in recovered or _is_a_nights(run, timing)]
    runs += nights.bad_runs(
        Run.objects.filter(state__in=[*PROBLEMS, State.STOPPED], arrival__isnull=False), timing
    ).open
    kept = {run.pk for run in runs}
    before = {run.repair_of_id for run in runs if run.repair_of_id}
    while before:
        kept |= before
        before = set(Run.objects.filter(repairs__in=before).values_list("pk", flat=True))
    return kept


def _is_a_nights(run: Run, timing: Timing) -> bool:
    """Only a success for its own date makes such a run good."""
    return run.is_night_slot or nights.is_timed_in_window(run, timing)
