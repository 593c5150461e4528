"""Stores a skip, a hold, a done or a release, and acts on the runs that are there."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import transaction

from calendars.documents.faults import Fault, Refused
from calendars.models import Entry, Site
from calendars.phrases import spelled, spelled_in
from calendars.rights import HOLD, MARK_DONE, SKIP, Actor
from calendars.saving.links import calling
from execution.access import audit
from execution.models import Cursor, Run
from execution.models.interventions import Intervention, Recorded
from execution.policy import given, intervening
from execution.policy.facts import Facts
from execution.policy.intervening import Change, Target
from execution.policy.interventions import Kind
from execution.policy.sentences import as_columns
from execution.policy.timing import DAY
from execution.policy.verdicts import End
from execution.runs import starting, transitions, waking

RELEASE = "release"
# The right, what it is a right to, and the audit trail's verb.
KINDS = {
    Kind.SKIP: (SKIP, "skip {}", "skipped"),
    Kind.HOLD: (HOLD, "hold {}", "held"),
    Kind.DONE: (MARK_DONE, "mark {} as done", "done"),
}
MOST_AT_ONCE = 200
KEPT_FOR = timedelta(days=400)


def plan(
    kind: str, targets: Sequence[Target], actor: Actor, reason: str = "", until: str | datetime | None = None
) -> list[Change]:
    """What `carry_out` would change now. `kind` is skip, hold, done or release. A preview may lack the reason."""
    if not 0 < len(targets) <= MOST_AT_ONCE:
        raise Refused(f"Choose from 1 to {MOST_AT_ONCE} runs.")
    facts, reason, changes = Facts(), given.reason_from(reason, required=False), []
    for target in _merged(targets):
        ends = _end_of_hold(target, until, facts) if kind == Kind.HOLD else None
        values = {"until": ends, "reason": reason, "by": actor.signature[:200], "created": facts.now}
        asked = None if kind == RELEASE else Intervention(kind=kind, **values)
        # A release takes the right to what it withdraws. Whoever has none of the three learns nothing of the entry.
        if asked or not any(actor.may(right, target.code) for right, _, _ in KINDS.values()):
            _require(actor, kind if asked else Kind.HOLD, target.code)
        changes.append(change := intervening.plan(target, asked, facts, actor))
        for company in change.companies:
            if (old := facts.intervention_on((target.code, "", company), target.date)) and old.kind != kind:
                _require(actor, old.kind, target.code)
    return _without_doubles(changes)


@transaction.atomic
def carry_out(
    kind: str, targets: Sequence[Target], actor: Actor, reason: str = "", until: str | datetime | None = None
) -> list[Change]:
    """All or nothing. Meanwhile no slot of these entries becomes a run, and no run of them begins."""
    reason = given.reason_from(reason, required=kind != RELEASE)
    _lock(targets[:MOST_AT_ONCE])
    changes, facts = plan(kind, targets, actor, reason, until), Facts()
    for change in changes:
        Intervention.objects.filter(pk__in=[each.pk for each in change.withdrawn]).delete()
        Intervention.objects.bulk_create(change.kept)
        for run in Run.objects.filter(pk__in=[run.pk for run in change.waiting]).order_by("id"):
            _act_on(run, change, facts)
        for run in change.settled:
            starting.store_one(run)
        _record(change, actor, reason, facts)
    waking.wake_for_edits({change.definition.code for change in changes})
    Intervention.objects.filter(date__lt=facts.now.date() - KEPT_FOR).exclude(kind=Kind.HOLD).delete()
    return changes


def _end_of_hold(target: Target, until: str | datetime | None, facts: Facts) -> datetime | None:
    """For a date to come, a time of day means the first after its slot, or after noon for a night slot."""
    timing, slot = facts.timing, facts.now
    begins = timing.end_of(target.date - DAY)
    if until and begins > facts.now:
        ahead = (each.timed_ahead(begins, timing.end_of(target.date)) for each in facts.schedules_of(target.code))
        slot = min((first.due for each in ahead if (first := next(each, None)) and first.due), default=begins + DAY / 2)
    ends = given.instant(until, "until", facts.now, timing, times_after=slot)
    if ends and ends <= max(facts.now, begins):
        why = "has passed" if ends <= facts.now else f"lies before {spelled(target.date)}, so nothing would be held"
        raise Refused([Fault(("until",), f"{spelled_in(timing.zone, ends)} {why}.")])
    return ends


def _require(actor: Actor, kind: str, code: str) -> None:
    right, doing, _ = KINDS[Kind(kind)]
    actor.require(right, doing.format(code[:64]), code)


def _merged(targets: Sequence[Target]) -> list[Target]:
    """One for each entry and date."""
    found: dict[tuple[str, object], Target] = {}
    for target in targets:
        before = found.get(target[:2], target)
        is_for_all = not (before.companies and target.companies)
        companies = () if is_for_all else tuple(dict.fromkeys([*before.companies, *target.companies]))
        runs = (*before.runs, *target.runs) if before.runs and target.runs else ()
        found[target[:2]] = target._replace(companies=companies, runs=runs)
    return list(found.values())


def _without_doubles(changes: list[Change]) -> list[Change]:
    """A blocked run may be named itself, and lie behind one or more of the failures that are named."""
    own = {run.repair_of_id for change in changes for run in change.settled if run.entry_code == change.definition.code}
    followed: set[int | None] = set()
    for change in changes:
        code = change.definition.code
        change.settled = [
            run for run in change.settled if run.entry_code == code or run.repair_of_id not in own | followed
        ]
        change.unblocked = [run for run in change.unblocked if run.pk not in own]
        followed |= {run.repair_of_id for run in change.settled}
    return changes


def _lock(targets: Sequence[Target]) -> None:
    """In the order in which a night run, a start and a called run's end take these locks."""
    codes, days = sorted({each.code for each in targets}), {each.date for each in targets}
    Site.lock()
    list(Entry.objects.select_for_update().filter(code__in=codes).order_by("code").values_list("pk"))
    list(Cursor.objects.select_for_update().filter(entry_code__in=codes).order_by("id").values_list("pk"))
    unended = Run.objects.open().filter(date__in=days).select_for_update(no_key=True).order_by("id").values_list("pk")
    own = unended.filter(entry_code__in=codes, started=None)
    list(own)
    if callers := {each.code for code in codes for each in calling(code)}:
        list(unended.filter(entry_code__in=callers))
        list(own.all())


def _act_on(run: Run, change: Change, facts: Facts) -> None:
    verdict = change.verdict_on(run, facts)
    if isinstance(verdict, End):
        transitions.end(run, verdict.state, verdict.cause)
    elif verdict:
        waking.hold(run, verdict, facts.now)
    else:
        waking.wake_those_behind(run)
        transitions.change(run, waits_on=None, aside=False, held_for="", wake=None, **as_columns(None))


def _record(change: Change, actor: Actor, reason: str, facts: Facts) -> None:
    asked = change.asked
    told = {
        Recorded.DATE: spelled(change.day),
        Recorded.COMPANIES: ", ".join(filter(None, change.companies)),
        Recorded.VALUES: "; ".join(change.values),
        Recorded.UNTIL: spelled_in(facts.timing.zone, asked.until) if asked and asked.until else "",
        Recorded.REASON: reason,
    }
    verb = KINDS[Kind(asked.kind)][2] if asked else "released"
    audit.record_act(actor, "Run", change.definition.code, verb, told.items())
