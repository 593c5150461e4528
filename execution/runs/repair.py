"""Stores the runs of a repair. Engines, or `nightrun --repair`, then execute them like any others."""

from dataclasses import dataclass

from calendars.rights import Actor
from execution.models import Engine, Night, Run
from execution.policy.repair.planning import RepairPlan
from execution.runs import nights, starting


@dataclass(frozen=True)
class Repair:
    """`runs` were made by this call. `nights` hold them, and whatever else of that night had not ended."""

    plan: RepairPlan
    runs: list[Run]
    nights: list[Night]

    @property
    def lacks_an_engine(self) -> bool:
        categories = {night.category for night in self.nights if not night.has_living_holder}
        categories |= {run.category for run in self.runs if not run.night_id and not run.ended}
        return not all(map(Engine.objects.serve, categories))


def store(plan: RepairPlan, unended: set[int], actor: Actor, *, for_engines: bool) -> Repair:
    """Call this under the site's lock. `unended` are further nights to go on with."""
    runs = plan.new_runs
    for run in runs:
        run.started_by = actor.signature
        starting.store_one(run)
    held = Night.objects.filter(pk__in=unended | {run.night_id for run in runs if run.night_id and not run.ended})
    return Repair(plan, runs, [nights.open_for_repair(night, for_engines=for_engines) for night in held])
