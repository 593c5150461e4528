import os
import posixpath
from collections.abc import Iterator, Mapping
from pathlib import Path

from django.core.exceptions import ValidationError

from calendars.actions import StepContext
from calendars.documents import fields as f
from calendars.documents.values import Document
from calendars.phrases import counted
from calendars.rules import file_patterns, parse_duration
from execution.policy.values.files import FILE, FILES
from execution.steps import paths, placeholders
from execution.steps.actions.base import Action
from execution.steps.job import Job
from execution.steps.probe import CheckFailure, Probe
from execution.steps.transfers.batch import TransferBatch
from execution.steps.transfers.file_transfer import shown
from execution.steps.transfers.mover import SEND, SKIP, TransferOptions
from execution.systems.errors import StepError
from execution.systems.files.locations import FilePattern, Location


def _check_target(text: str) -> None:
    remote, path = file_patterns.split_remote(plain := placeholders.PLACEHOLDER.sub("x", text))
    if "*" in path:
        raise ValidationError("A target has no *. To keep the files' names, give a folder that ends in /.")
    if posixpath.basename(path) in (".", ".."):
        raise ValidationError("This names a folder, so end it in /.")
    if remote and path.startswith("//"):
        raise ValidationError(file_patterns.fault(plain))


class Transfer(Action):
    name = "transfer"
    label = "Transfer files"
    is_integration = True
    goes_on_after_death = True
    fields = {
        "from": f.Text(
            "From",
            f"A path, or NAME:path on a remote. A * in the file's name takes all that match. {placeholders.HINT}",
            required=True,
            max_length=1000,
            **paths.pattern_checker(),
        ),
        "to": f.Text(
            "To",
            "A path, or NAME:path on a remote. It is a folder if it ends in /. Missing folders are created.",
            required=True,
            max_length=1000,
            validators=[*placeholders.checker()["validators"], _check_target],
        ),
        "remove": f.Flag("Remove", "Removes each original once its copy is whole."),
        "overwrite": f.Flag("Overwrite", "Replaces a different file of the same name."),
        "settled": f.Duration("Settled", "How long a file must lie unchanged. Left empty, it is a few seconds."),
        "marker": f.Text(
            "Marker",
            "An ending such as .ok: a.csv is complete once a.csv.ok or a.ok is there.",
            validators=[paths.check_marker],
        ),
        "in_doubt": f.Choice(
            "If a delivery is in doubt",
            choices=[("", "Stop"), (SEND, "Send the file again"), (SKIP, "Count the file as delivered")],
        ),
    }
    more = ("settled", "marker", "in_doubt")

    def faults(self, settings: Document, surroundings: StepContext) -> Mapping[str, str]:
        source, target = (Location(*file_patterns.split_remote(settings[key])) for key in ("from", "to"))
        target = target if target.name else target / source.name
        is_same = source.remote == target.remote and posixpath.normpath(source.path) == posixpath.normpath(target.path)
        if is_same and not source.path.startswith("{{"):
            return {"to": "This is where the files are already. Give another folder or name."}
        return {}

    def sets_values(self, settings: Document) -> bool:
        return True

    def remotes(self, settings: Document) -> list[str]:
        names = (file_patterns.split_remote(settings[key])[0] for key in ("from", "to"))
        return list(dict.fromkeys(filter(None, names)))

    def preflight(self, probe: Probe, settings: Document) -> Iterator[CheckFailure]:
        return iter(dict.fromkeys([*_source_failures(probe, settings), *_target_failures(probe, settings["to"])]))

    def provides(self, probe: Probe, settings: Document) -> list[FilePattern]:
        """Files that go into a folder keep their names."""
        return [
            target if target.parts != ("",) else FilePattern(target.folder, source.parts)
            for source in probe.patterns(settings["from"])
            for target in probe.patterns(settings["to"])
        ]

    def removes(self, probe: Probe, settings: Document) -> list[FilePattern]:
        return probe.patterns(settings["from"]) if settings.get("remove") else []

    def perform(self, job: Job, settings: Document) -> str:
        sources, to = paths.fill_patterns(settings["from"], job), paths.fill_location(settings["to"], job)
        if not sources:
            raise StepError(f"{settings['from']} lists no file.")
        options = TransferOptions(
            **{key: settings[key] for key in ("remove", "overwrite", "in_doubt") if key in settings}
        )
        settled = parse_duration(settings["settled"]) if "settled" in settings else None
        files = TransferBatch(job, sources, to, options).run(
            settled, settings.get("marker", ""), were_complete=_names_found_files(settings["from"], job)
        )
        job.values.set_files([str(file.target) for file in files], job.assignment.step.name)
        verb = "moved" if options.remove else "copied"
        if len(files) == 1:
            return f"{shown(files[0].source)} was {verb} to {shown(files[0].target)}."
        return f"{counted(len(files), 'file')} were {verb} to {shown(to)}."


def _names_found_files(typed: str, job: Job) -> bool:
    """Whether it is the value in which a wait, an arrival or a transfer names complete files."""
    name = placeholders.value_named(whole[1]) if (whole := placeholders.PLACEHOLDER.fullmatch(typed)) else ""
    return name in (FILE, FILES) and not job.values.is_typed(name)


def _source_failures(probe: Probe, settings: Document) -> Iterator[CheckFailure]:
    remote, path = file_patterns.split_remote(settings["from"])
    yield from probe.company_in(path)
    if remote:
        yield from probe.remote(remote, to_write=settings.get("remove", False))
    elif "*" not in path:
        yield from probe.file(path)
    elif "{{" not in (folder := posixpath.dirname(path)):
        yield from probe.folder(folder)


def _target_failures(probe: Probe, typed: str) -> Iterator[CheckFailure]:
    remote, path = file_patterns.split_remote(typed)
    yield from probe.company_in(path)
    if remote:
        yield from probe.remote(remote, to_write=True)
    elif not path.startswith("{{"):
        fixed = Path(Location.of(posixpath.dirname(path.partition("{{")[0])).path or "/")
        nearest = next(each for each in (fixed, *fixed.parents) if os.path.lexists(each))
        if not (os.path.isdir(nearest) and os.access(nearest, os.W_OK | os.X_OK)):  # noqa: PTH112
            yield CheckFailure(
                f"{nearest} is no folder that can be written to.",
                "Give the engine's account access, or correct the step.",
            )
        elif "{{" not in path and not path.endswith("/") and os.path.isdir(Location.of(path).path):  # noqa: PTH112
            yield CheckFailure(f"The target {path} is a folder.", "To put files into it, end it in /.")
