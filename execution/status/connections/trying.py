"""Tries connections from this process. It logs in and leaves: nothing is written, sent or printed.

So it also works while integrations are off and on a copy, which is when someone wants to know before switching on.
"""

import time
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

from django.conf import settings

from calendars.documents.faults import NotAllowed
from calendars.rights import START, SWITCH, Actor
from execution.access import masking, switches
from execution.status.connections import time_limit
from execution.status.connections.listing import SEE, ListedConnection
from execution.status.connections.uses import ConnectionKind
from execution.steps.probe import TRY_ON_CONNECTIONS, CheckFailure, Known
from execution.systems import printing, smtp
from execution.systems.errors import StepError, UnreachableError

SECONDS = 25.0
SCOPE = (
    "Connections are listed and tried by {process} on {host}, with its settings and host keys. "
    "An engine on another machine, or one that was started with other settings, may fare differently."
)
SUCCESSES = {
    ConnectionKind.SOURCE: "can be opened.",
    ConnectionKind.REMOTE: "has a known host key, and takes the login.",
    ConnectionKind.MAIL: "answers, and has refused nothing. No mail was sent.",
    ConnectionKind.PRINTER: "is in CUPS, and takes jobs. Nothing was printed.",
}


@dataclass(frozen=True)
class Trial:
    """One that `works` may still have something to `mend`."""

    works: bool
    message: str
    mend: str = ""

    def __str__(self) -> str:
        return f"{self.message} {self.mend}".strip()


def may_try(actor: Actor) -> bool:
    """Whoever may start every entry can have these logins made anyway."""
    return actor.may(SWITCH) or (actor.may(SEE) and actor.may(START))


def require_right(actor: Actor) -> None:
    if not may_try(actor):
        raise NotAllowed(f"{actor.name} does not have the right to try connections.")


def try_all(connections: list[ListedConnection], actor: Actor) -> list[Trial]:
    """Side by side, within one time limit."""
    require_right(actor)
    begun = [time_limit.begin(each.key, partial(_failure, each)) for each in connections]
    deadline = time.monotonic() + SECONDS
    return [_trial(each, future, deadline) for each, future in zip(connections, begun, strict=True)]


def _trial(connection: ListedConnection, future: Future[CheckFailure | None], deadline: float) -> Trial:
    try:
        failure = future.result(max(deadline - time.monotonic(), 0))
    except TimeoutError:
        mend = "Check its address, and whether a firewall lets this machine through."
        failure = CheckFailure(f"The {connection.title} has not answered within {SECONDS:.0f} s.", mend)
    except Exception as error:  # A driver may raise anything for an odd option, and quote the address in it.
        mend = f"Check {connection.variable or 'CUPS'}."
        failure = CheckFailure(f"The {connection.title} cannot be tried: {type(error).__name__}.", mend)
    if failure:
        return Trial(not failure.certain, masking.mask(failure.cause), masking.mask(failure.mend))
    return Trial(True, f"The {connection.title} {SUCCESSES[connection.kind]} {_held_back(connection)}".strip())


def _held_back(connection: ListedConnection) -> str:
    if connection.kind in (ConnectionKind.MAIL, ConnectionKind.PRINTER):
        return "A test system does not use it." if switches.is_test_system() else ""
    if connection.is_protected:
        return "It may be production's, so this test system does not write there."
    if connection.kind == ConnectionKind.REMOTE and not switches.integrations_are_on():
        return "Integrations are off, so the steps that are marked as one still fail."
    return ""


def _failure(connection: ListedConnection) -> CheckFailure | None:
    if connection.kind == ConnectionKind.PRINTER:
        return _printer_failure(connection.name)
    if connection.fault:
        state = "cannot be used" if connection.is_set else "is not set"
        return CheckFailure(f"The {connection.title} {state}.", connection.fault)
    if connection.kind == ConnectionKind.MAIL:
        return _mail_failure()
    if connection.kind == ConnectionKind.SOURCE:
        return Known().source_failure(connection.name, "")
    failure = Known().remote_failure(connection.name, "")
    # Such a cause says what to mend, and the advice only sends the reader here.
    return CheckFailure(failure.cause, "") if failure and failure.mend == TRY_ON_CONNECTIONS else failure


def _mail_failure() -> CheckFailure | None:
    if not settings.EMAIL_HOST:
        return CheckFailure("EMAIL_URL names no server, so no mail leaves this machine.", smtp.MEND, certain=False)
    try:
        smtp.require_server()
    except UnreachableError as error:
        return CheckFailure(str(error), "Have the server started, or correct EMAIL_URL.")
    except StepError as error:
        return CheckFailure(str(error), "" if smtp.MEND in str(error) else smtp.MEND)
    return None


def _printer_failure(name: str) -> CheckFailure | None:
    if failure := Known().printer_failure(name):
        return failure
    if not (name := name or printing.lpstat("-d").partition("destination: ")[2].strip().partition("/")[0]):
        return CheckFailure("CUPS has no default printer.", "Name a printer in the step, or run: lpadmin -d NAME")
    if f"\n{name} not accepting".lower() in f"\n{printing.lpstat('-a')}".lower():
        return CheckFailure(f"The printer {name} takes no jobs.", f"Run: cupsaccept {name}")
    return None
