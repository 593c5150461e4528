"""What an action's `preflight` has at hand. Each source and remote, and CUPS, is asked once for the whole night."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Self

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import Error

from calendars.documents.values import Definition, Step
from calendars.models import Report, Site
from calendars.reports.companies import FOR_NO_COMPANY, GIVE_COMPANIES, needs_company
from calendars.rules.arrival import COMPANY
from execution.access import masking, switches
from execution.functions import registry
from execution.models.causes import Cause
from execution.policy.sentences import remedy, sentence
from execution.steps import paths, placeholders
from execution.steps.job import HOW_TO_ALLOW, PROTECTED, Assignment, Job
from execution.steps.reports.reading import read_only
from execution.systems import printing, production_places, secrets, sources
from execution.systems.errors import RetriableError, StepError, kind_before_commit
from execution.systems.files import folder_watch
from execution.systems.files.locations import FilePattern, Location
from execution.systems.files.opening import opened
from execution.systems.mariadb import time_zones
from execution.systems.remotes import addresses as remotes

ENVIRONMENT = "in the environment of the engine or night run, or in .env in the data folder"
MAY_COME = "Nothing is to be done if it is delivered, or made by a step, before then."
TRY_ON_CONNECTIONS = "Mend that, and try it on the page Connections."


@dataclass(frozen=True)
class CheckFailure:
    """One that is not `certain` may well be gone by the night, as when a file is still to be delivered."""

    cause: str
    mend: str
    certain: bool = True
    # Where the policy has found it: for links, and the button of its next step.
    found: Cause | None = field(default=None, compare=False)

    @classmethod
    def of(cls, cause: Cause, *, certain: bool = True) -> Self:
        return cls(sentence(cause), remedy(cause), certain, cause)


@dataclass
class Known:
    sources: dict[str, CheckFailure | None] = field(default_factory=dict)
    # What a source has against a report's query, by the report's code and the source's variable.
    queries: dict[tuple[str, str], str] = field(default_factory=dict)
    folders: dict[Location, str] = field(default_factory=dict)

    def source_failure(self, name: str, company: str) -> CheckFailure | None:
        if (variable := sources.variable_of(name, company)) not in self.sources:
            self.sources[variable] = _try_source(name, company, variable)
        return self.sources[variable]

    def remote_failure(self, name: str, company: str) -> CheckFailure | None:
        if (variable := remotes.variable_of(name, company)) not in self.sources:
            self.sources[variable] = _try_remote(name, company, variable)
        return self.sources[variable]

    def printer_failure(self, name: str) -> CheckFailure | None:
        if not self.printers:
            return CheckFailure("CUPS does not answer, or has no printer.", "Start CUPS, and check it with: lpstat -a")
        if name and name.partition("/")[0].lower() not in map(str.lower, self.printers):
            others = ", ".join(self.printers[:10])
            return CheckFailure(f"There is no printer {name}.", f"Add it to CUPS, or choose one of: {others}.")
        return None

    def folder_fault(self, folder: Location) -> str:
        if folder not in self.folders:
            try:
                with opened(folder.remote) as store:
                    store.version(f"{folder.path}/." if folder.path else ".")
                self.folders[folder] = ""
            except (OSError, StepError) as error:
                self.folders[folder] = masking.mask(folder_watch.trouble(folder, error))
        return self.folders[folder]

    @cached_property
    def protected(self) -> frozenset[str]:
        return production_places.protected()

    @cached_property
    def printers(self) -> list[str]:
        return printing.printers()

    @cached_property
    def reports(self) -> dict[str, Report]:
        return {report.code: report for report in Report.objects.all()}


@dataclass(frozen=True)
class Probe:
    """One step, as it would be run for one date, user and company."""

    known: Known
    definition: Definition
    step: Step
    date: date
    user: str
    company: str
    # The files that the steps before it leave.
    provided: Sequence[FilePattern] = ()

    def source(self, name: str, *, to_write: bool = False) -> Iterator[CheckFailure]:
        if to_write:
            yield from self.writable(sources.variable_of(name, self.company))
        if failure := self.known.source_failure(name, self.company):
            yield failure

    def remote(self, name: str, *, to_write: bool = False) -> Iterator[CheckFailure]:
        variable = remotes.variable_of(name, self.company)
        if to_write:
            yield from self.writable(variable)
        if failure := self.known.remote_failure(name, self.company):
            yield failure

    def company_in_sql(self, sql: str) -> Iterator[CheckFailure]:
        if not self.company and needs_company(sql):
            yield CheckFailure(FOR_NO_COMPANY, GIVE_COMPANIES)

    def writable(self, variable: str) -> Iterator[CheckFailure]:
        if variable in self.known.protected:
            yield CheckFailure(PROTECTED.format(variable), HOW_TO_ALLOW.format(variable))

    def secret(self, name: str) -> Iterator[CheckFailure]:
        if (variable := secrets.secret_variable(name)) not in os.environ:
            yield CheckFailure(f"The secret {name} is not set.", f"Set {variable} {ENVIRONMENT}.")

    def function(self, name: str) -> Iterator[CheckFailure]:
        try:
            if name not in registry.registered():
                mend = "Mark it @task, in a module that SCHEDCAL_TASK_MODULES names, or choose another."
                yield CheckFailure(f"There is no function {name}.", mend)
        except ImproperlyConfigured as error:
            yield unimportable(error)

    def printer(self, name: str) -> Iterator[CheckFailure]:
        if not switches.is_test_system() and (failure := self.known.printer_failure(name)):
            yield failure

    def mail(self) -> Iterator[CheckFailure]:
        if not settings.SENDS_MAIL and not switches.is_test_system():
            yield CheckFailure("No mail server is set up.", f"Set EMAIL_URL {ENVIRONMENT}.")

    def secrets_in(self, *texts: str) -> Iterator[CheckFailure]:
        for name in (name.strip() for text in texts for name in placeholders.PLACEHOLDER.findall(text)):
            if name.startswith("secret."):
                yield from self.secret(name.removeprefix("secret."))

    def company_in(self, text: str) -> Iterator[CheckFailure]:
        try:
            placeholders.require_company(text, self.job)
        except StepError:
            yield CheckFailure("It uses {{ company }}, but is run for no company.", GIVE_COMPANIES)

    def file(self, typed: str) -> Iterator[CheckFailure]:
        """One that the step reads."""
        if failures := list(self.company_in(typed)):
            yield from failures
        elif "run_id" in typed or placeholders.uses_values(typed) or self.is_provided(typed):
            return
        elif not os.access(path := _at_home(placeholders.fill(typed, self.job)), os.R_OK):
            yield CheckFailure(f"The file {path} is not there yet, or cannot be read.", MAY_COME, certain=False)

    def watched(self, typed: str) -> Iterator[CheckFailure]:
        """A pattern whose files are still to come. A folder that is named by the date may come with them."""
        if failures := list(self.company_in(typed)):
            yield from failures
        elif not placeholders.uses_values(typed):
            folder = paths.fill_patterns(typed, self.job)[0].folder
            if folder.remote and (failures := list(self.remote(folder.remote))):
                yield from failures
            elif "{{" in COMPANY.sub("", typed.rpartition("/")[0]) or self._is_folder_provided(folder):
                return
            elif fault := self.known.folder_fault(folder):
                yield CheckFailure(fault, "Make or mount it, or correct the entry.")

    def folder(self, path: str | Path) -> Iterator[CheckFailure]:
        if not os.access(folder := _at_home(path), os.X_OK) and not self._is_folder_provided(Location("", str(folder))):
            is_first = self.step in self.definition.steps[:1]
            mend = "Make or mount it, or correct the step." if is_first else MAY_COME
            yield CheckFailure(
                f"The folder {folder} is not there, or cannot be entered.",
                mend,
                certain=is_first and not self.definition.needs,
            )

    def patterns(self, typed: str) -> list[FilePattern]:
        """The files that a setting can mean. What only the run will know is taken for a star."""

        def starred(match: re.Match[str]) -> str:
            return "*" if placeholders.value_named(match[1]) or match[1].strip() == "run_id" else match[0]

        if any(self.company_in(typed)):
            return []
        return paths.fill_patterns(placeholders.PLACEHOLDER.sub(starred, typed), self.job)

    def is_provided(self, typed: str) -> bool:
        return any(provided.overlaps(wanted) for provided in self.provided for wanted in self.patterns(typed))

    def _is_folder_provided(self, folder: Location) -> bool:
        places = (each.folder for each in self.provided if each.folder.remote == folder.remote)
        return any(Path(place.path).is_relative_to(folder.path) for place in places)

    @property
    def job(self) -> Job:
        """Enough of one to fill in placeholders."""
        code, report = self.definition.code, self.definition.report
        given = Assignment(0, code, report, self.step, 0, self.date, self.company or None, self.user or None, 1, None)
        return Job(given, lambda *_: None)


def unimportable(error: ImproperlyConfigured) -> CheckFailure:
    return CheckFailure(masking.mask(str(error)), "Mend that module, or correct SCHEDCAL_TASK_MODULES.")


def _at_home(typed: str | Path) -> Path:
    """Steps run in the data folder."""
    with suppress(RuntimeError):
        typed = Path(typed).expanduser()
    return Path(settings.SCHEDCAL_HOME, typed)


def _try_source(name: str, company: str, variable: str) -> CheckFailure | None:
    if not os.environ.get(variable):
        return CheckFailure(f"The source {name} is not set.", f"Set {variable} to its URL, {ENVIRONMENT}.")
    try:
        if sources.is_to_be_created(name, company or None):
            return CheckFailure(
                f"The source {name} has not been created yet.", "The first step that writes to it does.", False
            )
        with read_only(name, company or None, zone := Site.current().zone.key) as source:
            if source.vendor == "sqlite":
                # Any file opens. Only reading it shows that it is a database.
                source.introspection.table_names()
            if time_zones.lacks_summer_time(source):
                cause = (
                    f"The server of the source {name} does not know the zone {zone}, so SQL on a timestamp column "
                    "is an hour off for a part of the year."
                )
                return CheckFailure(cause, time_zones.HOW_TO_LOAD, certain=False)
    except (StepError, Error, ImproperlyConfigured) as error:
        cause = masking.mask(" ".join(str(error).split()).rstrip("."))
        return CheckFailure(f"The source {name} cannot be opened: {cause}.", _how_to_open(error, variable))
    return None


def _try_remote(name: str, company: str, variable: str) -> CheckFailure | None:
    from execution.systems.remotes.connection import Connection

    try:
        Connection(remotes.remote_named(name, company)).close()
    except remotes.RemoteSetUpError as error:
        return CheckFailure(masking.mask(str(error)), TRY_ON_CONNECTIONS)
    except StepError as error:
        return CheckFailure(masking.mask(str(error)), f"Have its server started, or correct {variable}.")
    return None


def _how_to_open(error: Exception, variable: str) -> str:
    if kind_before_commit(error) is RetriableError:
        return f"Start its database, or correct {variable}."
    if str(error).startswith("The driver for"):
        return "Install the driver where the engine runs, and start the engine again."
    return f"Correct {variable}, or give its login access to that database."
