"""What the commands that run steps share: engine, nightrun and start."""

import time
from collections.abc import Callable

from calendars.command import PlainCommand
from execution.db.outages import answer, retry
from execution.engine import recovery
from execution.engine.supervisor import Supervisor
from execution.models import Engine

SECONDS_TO_CHECK_AGAIN = 10
LOOK_EVERY_SECONDS = 0.1


class RunningCommand(PlainCommand):
    records_time_zone = True

    def repeat_in_outage(self, checks: Callable[[], None]) -> None:
        """Cron calls these once, so a connection that is cut as they start must not cost a night."""
        if not retry(checks, SECONDS_TO_CHECK_AGAIN):
            # This time it fails with the cause.
            checks()


def is_served(categories: set[str]) -> bool:
    recovery.bury_local_dead()
    return all(map(Engine.objects.serve, categories))


def wait_or_run(is_done: Callable[[], bool], categories: set[str], ids: tuple[int, ...], workers: int) -> bool:
    """Wait while engines serve these categories, and otherwise do these runs here. False if that was interrupted."""
    category = min(categories) if len(categories) == 1 else ""
    while not answer(is_done):
        if not answer(lambda: is_served(categories)):
            return answer(lambda: Supervisor(Engine.Kind.START, category, workers, ids)).run(lambda _: is_done())
        time.sleep(LOOK_EVERY_SECONDS)
    return True
