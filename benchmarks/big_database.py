"""Builds large installations: entries go through `apply`, and the database multiplies them."""

import json
from functools import cache

from benchmarks import entries
from benchmarks.lab import Lab, timed_command
from tests.installation import Installation

DAYS_OF_LOG = 100
MOST_APPLIED = 1000


def apply(site: Installation, calendar: entries.Document) -> None:
    (file := site.home.parent / "calendar.json").write_text(json.dumps(calendar))
    timed_command(site, "apply", file)


def add_daily_entries(site: Installation, count: int) -> None:
    """None of them is due within the hour."""
    rules = [
        {"daily": {"at": f"{hour:02}:{minute:02}"}, "timezone": "UTC"}
        for hour, minute in entries.quiet_times(min(count, MOST_APPLIED))
    ]
    apply(site, {"entries": [entries.entry(f"copy0-{number}", rule) for number, rule in enumerate(rules)]})
    _multiply(site, f"copy_entries({round(count / len(rules))})")


@cache
def with_long_log(lab: Lab) -> Installation:
    """10,000 mixed entries and a million runs. It is built once, for all workloads that only read it."""
    site = lab.stack.enter_context(lab.installation())
    fill(site, lab.size(10_000), DAYS_OF_LOG)
    return site


def fill(site: Installation, count: int, days: int) -> None:
    apply(site, entries.mixed_calendar(count))
    _multiply(site, f"write_log({days})")


def _multiply(site: Installation, call: str) -> None:
    timed_command(site, "shell", "-v", 0, "-c", f"from benchmarks import multiplying; multiplying.{call}")
