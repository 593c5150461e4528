"""What a django-q worker does when it is told that there is work: it claims and runs until there is none."""

import logging
import os
import signal
from typing import Any, NoReturn

from execution.engine import claiming, processes
from execution.engine.course import Course
from execution.engine.database import persist
from execution.engine.runner import Runner
from execution.engine.shift import Shift

logger = logging.getLogger(__name__)


class Worker:
    def __init__(self, shift: Shift) -> None:
        self.shift = shift
        self.runner = Runner()
        self._in_doubt = False
        processes.adopt_orphans()
        signal.signal(signal.SIGUSR1, _die)

    def work(self) -> None:
        try:
            with self.shift.at_work():
                while not self.shift.is_closed:
                    course, queue = persist(self._claim)
                    self._in_doubt = False
                    if not queue.runs:
                        return
                    if course:
                        if len(queue.runs) > 1 and queue.free > 1:
                            self.shift.call_for_help()
                        course.follow()
        except Exception:
            # The engine finds this worker dead, and its run lost. Nothing is left running without a watcher.
            logger.exception("A worker has failed.")
            _die()

    def _claim(self) -> tuple[Course | None, claiming.Queue]:
        if self._in_doubt:
            claiming.take_back_unanswered(self.shift.scope.engine)
        self._in_doubt = True
        run, queue = claiming.next_turn(self.shift.scope)
        if run is None:
            return None, queue
        course = Course(run, self.runner, lambda: not self.shift.is_closed)
        course.log_step_start(course.at)
        return course, queue


def _die(*_: Any) -> NoReturn:
    processes.kill_descendants()
    os._exit(1)
