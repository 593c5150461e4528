"""The runs that a repair could make for entries that are needed, and had no run for the date."""

from datetime import date

from execution.models import Run
from execution.models.causes import Code
from execution.policy.facts import Facts
from execution.policy.repair import successors
from execution.policy.repair.planning import RepairItem


class Offers:
    def __init__(self) -> None:
        self.facts = Facts()
        self._made: dict[object, Run] = {}

    def for_run(self, planned: Run, blocked: Run) -> list[Run]:
        """`blocked` is the played one. It may have moved on to a night that is not stored."""
        details = blocked.cause_details or {}
        if blocked.cause_code not in (Code.NEED_NOT_DUE, Code.NEED_FAILED) or "played" in details["other"]:
            return []
        needed, day = self.facts.with_groups(details["other"]["entry"]), date.fromisoformat(details["date"])
        if needed is None or needed.arrivals or not needed.is_valid_on(day):
            return []
        if not all(map(needed.has_work, needed.lanes())):
            return []
        runs = successors.lacking_runs(needed, planned, day, self.facts)
        return [self._made.setdefault((run.lane, day), run) for run in runs]

    def add_to(self, item: RepairItem, played: dict[int, Run]) -> bool:
        """Whether there was anything to add."""
        known = set(map(id, item.first))
        planned = filter(None, (*item.first, item.repair))
        new = [run for each in planned for run in self.for_run(each, played[id(each)]) if id(run) not in known]
        item.first[:0] = new
        return bool(new)
