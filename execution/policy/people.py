"""Manual steps: who may answer one, what the answer means, and whether a night waits only for people."""

from collections.abc import Collection, Iterable
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from calendars.actions import entries_called, roles_asked
from calendars.documents.values import Definition, Step
from calendars.rights import WAYS_IN, Actor, limited_users
from execution.models import Run, SignOff, State
from execution.models.causes import Cause, Code
from execution.models.run_queries import UNDER_WAY
from execution.policy.facts import Facts
from execution.policy.outcome import Ending, Outcome
from execution.policy.resting import ENDS_BY_ITSELF, RESTING, columns_at_rest, ends_by_itself, resting_run_before
from execution.policy.sentences import sentence


def asking(run: Run, step: Step, role: str, facts: Facts) -> tuple[Cause, dict[str, Any]]:
    """The cause and further values of a run that has come to a manual step."""
    return Cause(Code.WAITS_FOR_PERSON, step=step.name, role=role), columns_at_rest(run, facts)


def depends_on_people(run: Run, facts: Facts) -> bool:
    """Whether it waits for a person, or has a manual step of its own or in what it calls."""
    return bool(run.waits_on) or _asks(run.definition, facts)


def _asks(definition: Definition, facts: Facts) -> bool:
    called = map(facts.definition_of, entries_called(step for step in definition.steps if step.enabled))
    return bool(roles_asked(definition)) or any(_asks(each, facts) for each in called if each)


def answered(sign_off: SignOff) -> Cause:
    """Of a run that has its answer, until something takes it up."""
    verb = "approved" if sign_off.approved else "rejected"
    return Cause(Code.ANSWERED, step=sign_off.name, verb=verb, by=sign_off.user_name)


def outcome_of(answered: SignOff) -> Outcome:
    if answered.approved:
        comment = f": {answered.comment}" if answered.comment else "."
        return Outcome(Ending.SUCCEEDED, f"Approved by {answered.user_name}{comment}")
    cause = Cause(Code.REJECTED, by=answered.user_name, comment=answered.comment)
    return Outcome(Ending.FAILED, sentence(cause.with_details(step=answered.name)), cause=cause)


def only_waits_for_people(night: int) -> bool:
    unended = Run.objects.open().filter(night=night)
    behind = Run.objects.filter(waits_on__isnull=False).filter(pk__in=unended.values("pk"))
    if not behind.exists() or Run.objects.open().filter(ENDS_BY_ITSELF, pk__in=behind.values("waits_on")).exists():
        return False
    lowest = unended.holding_their_turn().order_by("turn").values_list("turn", flat=True).first()
    return lowest is None or not unended.filter(Q(turn=lowest) | UNDER_WAY).exclude(RESTING).exists()


def all_rest(unended: Collection[Run], lowest_turn: int | None, facts: Facts) -> bool:
    """`only_waits_for_people`, for the runs of a night at hand of which one waits for a person."""
    awaited = (facts.run(pk) for pk in {run.waits_on for run in unended if run.waits_on})
    if any(run and not run.ended and ends_by_itself(run) for run in awaited):
        return False
    able = (run for run in unended if run.turn == lowest_turn or run.started or run.parent_id)
    return all(not run.ready or (run.waits_on and run.wake) for run in able)


def all_wait_for_people(unended: Iterable[Run], facts: Facts | None = None) -> bool:
    """Whether a command that waits for these runs has no reason to stay. True for none."""
    facts = facts or Facts()
    return all(_waits_for_people(run, facts) and not _is_at_work(run, facts) for run in unended)


def _waits_for_people(run: Run, facts: Facts) -> bool:
    return (found := resting_run_before(run, facts)) is not None and not ends_by_itself(found)


def _is_at_work(run: Run, facts: Facts) -> bool:
    called = facts.called_by(run) if run.started and not run.ready else []
    return not all_wait_for_people(called, facts)


def users_for(role: str, company: str) -> QuerySet[User]:
    """Those who may answer a manual step of that company's run."""
    has_company = Q(is_superuser=True) | Q(profile__companies__code=company) if company else ~Q(pk__in=limited_users())
    return User.objects.filter(has_company, is_active=True, groups__name=role).distinct()


def has_started(user: User, run: Run) -> bool:
    """Whether the user started this run, one that it repairs, or one that called it."""
    signatures = {Actor(user.username, via).signature for via in WAYS_IN}
    return run.started_by in signatures or any(has_started(user, each) for each in (run.repair_of, run.parent) if each)


def approvers(run: Run, role: str) -> list[User]:
    """Of a stored run."""
    return [user for user in users_for(role, run.company) if not has_started(user, run)]


def why_not(user: User, sign_off: SignOff, *, approving: bool) -> str:
    """Empty if the user may give this answer now."""
    run = sign_off.run
    if not (user.is_active and user.groups.filter(name=sign_off.role).exists()):
        return f"{user.username} is no active user with the role {sign_off.role}."
    if not users_for(sign_off.role, run.company).filter(pk=user.pk).exists():
        if not run.company:
            return f"{user.username} is limited to their own companies, and this run is for no company."
        return f"{run.company} is not one of the companies of {user.username}."
    if sign_off.answered:
        return f"{sign_off.user_name} has {'approved' if sign_off.approved else 'rejected'} this already."
    if run.state != State.WAITING:
        return f"This run no longer waits for an answer. It has ended as {run.state}."
    if approving and has_started(user, run):
        return f"{user.username} started this run, so someone else has to approve it."
    return ""
