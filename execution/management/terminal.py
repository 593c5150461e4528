"""How a night run shows itself: with a live line of progress on a terminal, and as plain lines under cron."""

import time
from collections.abc import Callable
from typing import Self

from django.core.management.base import OutputWrapper
from django.db.models import Count
from django.utils import timezone
from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from execution.models import PROBLEMS, Pause, Run, State
from execution.models.engine import in_category
from execution.models.run_queries import RunQuerySet
from execution.runs import log, pauses

REFRESH_SECONDS = 0.5


class NightDisplay:
    def __init__(self, runs: Callable[[], RunQuerySet], stream: OutputWrapper, *, quiet: bool) -> None:
        self.runs, self.stream, self.quiet = runs, stream, quiet
        self.refreshed = 0.0
        self.pauses: set[int] = set()
        # No thread of its own, and no redirection: this process forks.
        self.live = Live(
            console=Console(), auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
        )
        self.is_live = stream.isatty() and not quiet

    def __enter__(self) -> Self:
        if self.is_live:
            self.live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.live.stop()

    def report(self, runs: list[Run]) -> None:
        for run in runs:
            colour = "green" if run.state == State.SUCCEEDED else "red" if run.state in PROBLEMS else "yellow"
            self.say(f"{timezone.localtime(run.ended):%H:%M:%S}  for {run.date}  {log.line(run)}", colour)
        if time.monotonic() - self.refreshed > REFRESH_SECONDS:
            self.refreshed = time.monotonic()
            self._tell_of_pauses()
            if self.is_live:
                self.live.update(self._progress(), refresh=True)

    def name_what_waits(self, runs: RunQuerySet) -> None:
        """The manual steps and holds that these runs wait for."""
        for run in Run.objects.filter(pk__in=runs.open().values("waits_on")).order_by("turn", "id"):
            self.note(log.printable(f"waiting   for {run.date}  {run.label}  Run {run.pk}: {run.message}"), "yellow")

    def say(self, text: str, colour: str = "") -> None:
        if not self.quiet:
            self.note(text, colour)

    def note(self, text: str, colour: str = "") -> None:
        """Shown even beside JSON, on standard error."""
        if self.is_live:
            self.live.console.print(Text(text, colour))
        else:
            self.stream.write(text, style_func=str)
            self.stream.flush()

    def _tell_of_pauses(self) -> None:
        for pause in Pause.objects.in_force().exclude(pk__in=self.pauses):
            if self.runs().unstarted().filter(in_category(pause.category)).exists():
                self.pauses.add(pause.pk)
                until = "until then." if pause.until else "until: schedcal resume"
                self.note(log.printable(f"{pauses.described(pause)} This night run waits {until}"), "yellow")

    def _progress(self) -> Table:
        runs = self.runs()
        counts = runs.aggregate(all=Count("pk"), ended=Count("ended"))
        now_at = [run.label for run in runs.running()[:8]] or [
            run.message for run in runs.open().exclude(message="")[:1]
        ]
        table = Table.grid(padding=(0, 1))
        bar = ProgressBar(counts["all"] or 1, counts["ended"], width=24)
        doing = Text(log.printable(", ".join(now_at)), no_wrap=True, overflow="ellipsis")
        table.add_row(bar, Text(f"{counts['ended']} of {counts['all']}", no_wrap=True), doing)
        return table
