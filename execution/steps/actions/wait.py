from collections.abc import Iterator

from calendars.documents import fields as f
from calendars.documents.values import Document
from calendars.rules.file_patterns import split_remote
from execution.steps import paths
from execution.steps.actions.base import Action
from execution.steps.probe import CheckFailure, Probe
from execution.systems.files.locations import FilePattern


class Wait(Action):
    """Waits for a file. The engine does this itself, so that no worker is held meanwhile."""

    name = "wait"
    label = "Wait for a file"
    goes_on_after_death = True
    fields = {
        "file": f.Text(
            "File",
            "Such as in/*.csv, or bank:out/*.csv on a remote. Later steps have it as {{ values.file }}.",
            required=True,
            max_length=1000,
            **paths.pattern_checker(),
        ),
        "until": f.TimeOrDuration(
            "Until",
            "When the step gives up and fails: a time such as 06:00, or after a length such as 2h. "
            "By default, the entry's wait limit.",
        ),
        "settled": f.Duration("Settled", "How long the file must lie unchanged. Left empty, it is a few seconds."),
        "marker": f.Text(
            "Marker", "With .ok, a.csv is complete when a.csv.ok or a.ok is there.", validators=[paths.check_marker]
        ),
    }
    more = ("settled", "marker")

    def awaits_file(self, settings: Document) -> bool:
        return True

    def sets_values(self, settings: Document) -> bool:
        return True

    def remotes(self, settings: Document) -> list[str]:
        return list(filter(None, split_remote(settings.get("file", ""))[:1]))

    def preflight(self, probe: Probe, settings: Document) -> Iterator[CheckFailure]:
        yield from probe.watched(settings["file"])

    def provides(self, probe: Probe, settings: Document) -> list[FilePattern]:
        return probe.patterns(settings["file"])
