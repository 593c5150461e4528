"""From some runs to all that they need and call. The policy says which slots those are."""

from collections import defaultdict
from collections.abc import Iterator

from calendars.actions import roles_asked
from calendars.documents.faults import Refused
from execution.models import Run, SignOff, Trigger
from execution.models.causes import Code
from execution.policy.needs import NeededSlot, needed_slots
from execution.policy.new_runs import new_run
from execution.status.flow.facts import FlowFacts
from execution.status.flow.graph import LACKING, PENDING, PRUNED, Key, Node
from execution.status.forecast import Forecast
from execution.status.morning.figures import INTERRUPTED

MOST_NODES = 20_000


def too_large() -> Refused:
    return Refused(f"This flow has more than {MOST_NODES:,} runs. Choose one company, one category or one entry.")


class Walk:
    def __init__(self, forecast: Forecast) -> None:
        self.forecast, self.facts = forecast, FlowFacts(forecast.facts)
        self.nodes: dict[Key, Node] = {}
        forecast.play_until(forecast.facts.now)

    def of_run(self, run: Run) -> Node:
        """Of a stored run or a played one."""
        if node := self.nodes.get(key := Key.of(run)):
            return node
        self.facts.stored_on(key.entry, key.date)
        stored = None if run._state.adding else self.facts.stored.get(run.pk, run)
        state = INTERRUPTED if stored and self.forecast.serving.is_interrupted(stored) else stored and stored.state
        node = Node(key, run.name, state or PENDING, stored, run)
        if not (stored and stored.ended) and (played := self.forecast.facts.played.get(run.pk)):
            node.played, node.forecast = played, self.forecast.of_run(played)
        return self._add(node)

    def of_slot_to_come(self, key: Key) -> Node:
        if node := self.nodes.get(key):
            return node
        its, ahead = self.facts.definition_of(key.entry), self.forecast.facts
        is_played = its and not ahead.is_assumed_done(key.date)
        end = self.forecast.of_slot(key.lane, its.category, key.date, key.due) if its and is_played else None
        same = (run for run in ahead.played_on(key.entry, key.date) if run.company == key.company)
        if played := next((run for run in same if run.slot and Key.of(run) == key), None):
            return self.of_run(played)
        node = self.without_a_run(key, PENDING)
        node.forecast, node.played = end, self.stand_in(key)
        return node

    def without_a_run(self, key: Key, state: str) -> Node:
        its = self.facts.definition_of(key.entry)
        return self.nodes.get(key) or self._add(Node(key, its.name if its else key.entry, state))

    def stand_in(self, key: Key) -> Run | None:
        """A run such as that slot would get, to ask what it needs."""
        if (its := self.facts.with_groups(key.entry)) is None or key.group not in its.lanes():
            return None
        at = key.due or self.facts.timing.night_begins(key.date)
        values = {"date": key.date, "due": key.due, "slot": (key.due or key.date).isoformat(), "created": at}
        revision = self.facts.revision_of(key.entry)
        return new_run(its, revision, key.group, key.company, trigger=Trigger.SCHEDULE, **values)

    def follow(self, subjects: list[Node], *, is_night: bool) -> None:
        """An entry that comes up a second time along a chain ends that chain once it has succeeded.

        A night leaves out what has succeeded for other dates, and what lies behind any success outside it.
        """
        above: dict[Node, frozenset[str]] = {node: frozenset() for node in subjects}
        wave = subjects
        while wave:
            self.facts.read_for(node.played for node in wave if node.played)
            following = []
            for node in wave:
                self._link(node, is_night=is_night)
                chain = above[node] | {node.key.entry}
                for other in (other for other in node.before if other not in above):
                    other.depth = node.depth + 1
                    is_done = other.is_good or (not other.run and self.forecast.facts.is_assumed_done(other.key.date))
                    other.is_history = is_done and (other.key.entry in chain or (is_night and not other.caller))
                    if not other.is_history:
                        above[other] = chain
                        following.append(other)
            wave = following
        self._add_sign_offs()

    def _link(self, node: Node, *, is_night: bool) -> None:
        if not (run := node.played):
            return
        self.facts.now = self.forecast.facts.now
        needs = [
            self._of_needed(slot)
            for slot in list(needed_slots(run, self.facts))
            if not (is_night and self._is_done_on_another_date(slot, run))
        ]
        if run.cause_code == Code.LEADING_FAILED and (leader := self._blocker(run)):
            needs.append(self.of_run(leader))
        node.needs = [other for other in dict.fromkeys(needs) if other is not node]
        node.calls = [self.of_run(called) for called in self._called_by(node, run)]
        for called in node.calls:
            called.caller = node

    def _of_needed(self, slot: NeededSlot) -> Node:
        if slot.run:
            return self.of_run(slot.run)
        key = Key(slot.need.entry, slot.group, slot.company, slot.date, slot.due)
        if slot.is_to_come or self.forecast.facts.is_assumed_done(slot.date):
            return self.of_slot_to_come(key)
        return self.without_a_run(key, PRUNED if slot.may_have_run else LACKING)

    def _is_done_on_another_date(self, slot: NeededSlot, run: Run) -> bool:
        if slot.date == run.date:
            return False
        if not slot.run:
            return self.forecast.facts.is_assumed_done(slot.date) or (run.is_good and slot.may_have_run)
        stored = None if slot.run._state.adding else self.facts.stored.get(slot.run.pk)
        return bool(stored and stored.is_good and Key.of(stored) not in self.nodes)

    def _blocker(self, run: Run) -> Run | None:
        """The latest try of the leading run that blocked it."""
        leader = self.facts.run(run.run_named_as("other") or 0)
        if leader is None:
            return None
        self.facts.stored_on(leader.entry_code, leader.date)
        return self.facts.tries.get(Key.of(leader), [leader])[-1]

    def _called_by(self, node: Node, run: Run) -> Iterator[Run]:
        """A repair does not call again what an earlier try called with success."""
        stored = (called for each in node.tries for called in self.facts.called.get(each.pk, ()))
        played = self.forecast.facts.called.get(run.pk, ()) if node.is_open else ()
        yield from {Key.of(called): called for called in (*stored, *played)}.values()

    def _add(self, node: Node) -> Node:
        if len(self.nodes) == MOST_NODES:
            raise too_large()
        node.tries = self.facts.tries.get(node.key, [])
        its = node.played.definition if node.played else self.facts.definition_of(node.key.entry)
        node.roles = roles_asked(its) if its else []
        self.nodes[node.key] = node
        return node

    def _add_sign_offs(self) -> None:
        asking = [node for node in self.nodes.values() if node.roles]
        by_run = defaultdict(list)
        for each in SignOff.objects.filter(run__in=[run.pk for node in asking for run in node.tries]).defer("seen"):
            by_run[each.run_id].append(each)
        for node in asking:
            node.sign_offs = [each for run in node.tries for each in by_run[run.pk]]
