"""The processes that outlive a command's shell. They become the children of the runner, which adopts orphans."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

SAY_AFTER_SECONDS = 1.0
# A program that is ended by one of these was no longer wanted by the one that started it.
DISMISSALS = (signal.SIGHUP, signal.SIGINT, signal.SIGPIPE, signal.SIGTERM)
ENDED_WELL = {0, *(-number for number in DISMISSALS), *(128 + number for number in DISMISSALS)}


def children() -> set[psutil.Process]:
    try:
        # Listing them reads all of /proc, and usually there are none.
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return set()
    return set(psutil.Process().children())


def wait_for_work(others: set[psutil.Process], say: Callable[[str], None]) -> tuple[str, int] | None:
    """Waits for all children but `others`. Returns the name and status of the first that failed."""
    failure, began, told = None, time.monotonic(), False
    while working := [child for child in children() - others if _is_work(child)]:
        for child in working:
            name, (pid, status) = child.name(), os.waitpid(child.pid, os.WNOHANG)
            if pid and os.waitstatus_to_exitcode(status) not in ENDED_WELL:
                failure = failure or (name, os.waitstatus_to_exitcode(status))
        waited = time.monotonic() - began
        if waited > SAY_AFTER_SECONDS and not told:
            told = True
            say(f"Waiting for what the command left running: {', '.join(sorted(_names(working))) or 'nothing'}")
        time.sleep(min(0.005 + waited / 10, 0.25))
    return failure


def detached(others: set[psutil.Process]) -> set[str]:
    """The names of the children that have made themselves daemons. The step's end kills them."""
    return _names([child for child in children() - others if _is_daemon(child)])


def _is_work(child: psutil.Process) -> bool:
    # Nothing follows an orphaned `sleep`. A script that kills its own watchdog leaves one.
    return not _is_daemon(child) and child.name() != "sleep"


def _is_daemon(child: psutil.Process) -> bool:
    return child.status() != psutil.STATUS_ZOMBIE and os.getsid(child.pid) != os.getsid(0)


def _names(processes: list[psutil.Process]) -> set[str]:
    names = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            names.add(process.name())
    return names
