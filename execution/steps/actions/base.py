from collections.abc import Iterator
from typing import ClassVar

from calendars import actions
from calendars.documents.values import Document
from execution.steps.job import Job
from execution.steps.probe import CheckFailure, Probe
from execution.systems.files.locations import FilePattern


class Action(actions.ActionSchema):
    """A subclass is registered under its `name`."""

    # False where a step may leave anything behind in its process, which is then replaced.
    leaves_process_clean: ClassVar[bool] = True

    def __init_subclass__(cls) -> None:
        actions.ACTIONS[cls.name] = cls()

    def preflight(self, probe: Probe, settings: Document) -> Iterator[CheckFailure]:
        """What would make this step fail, as far as that shows without doing or creating anything."""
        yield from ()

    def provides(self, probe: Probe, settings: Document) -> list[FilePattern]:
        """The files that are there once this step has succeeded. Pre-flight does not look for them."""
        return []

    def removes(self, probe: Probe, settings: Document) -> list[FilePattern]:
        """The files that later steps can no longer count on."""
        return []

    def perform(self, job: Job, settings: Document) -> str | None:
        """Do the step in the runner's process, and perhaps return a message. To fail, see `systems.errors`."""
        raise NotImplementedError


def action_named(name: str) -> Action:
    action = actions.ACTIONS[name]
    assert isinstance(action, Action)
    return action
