"""What a notification's templates see of a run: plain data, and nothing that leads anywhere else."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from calendars import phrases
from calendars.models import Site
from execution.models import Run

MOST_OUTPUT = 50_000


class Counters(dict[str, Any]):
    """What was never counted is 0."""

    def __missing__(self, name: str) -> int:
        if name in ("items", "keys", "values"):
            raise KeyError(name)
        return 0


class Steps(dict[str, Any]):
    """By name, with `_` for whatever a template cannot spell. A loop gives the steps themselves."""

    def __missing__(self, name: str) -> Any:
        for known, step in self.items():
            if re.sub(r"\W+", "_", known).strip("_").casefold() == name.casefold():
                return step
        raise KeyError(name)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.values())


def facts_of(run: Run) -> dict[str, Any]:
    site, steps, output = Site.current(), Steps(), ""
    for step in run.steps.values("name", "state", "message", "counters", "output").iterator(20):
        output = _shortened(output + step["output"])
        steps[step["name"]] = {
            **step,
            "counters": Counters(step["counters"]),
            "output": _shortened(step["output"], 5000),
        }
    return {
        "id": run.pk,
        "entry": run.entry_code,
        "name": run.name,
        "state": str(run.state),
        "message": run.message,
        "date": str(run.date),
        "company": run.company,
        "user": run.user_name,
        "started": _local(run.started, site),
        "ended": _local(run.ended, site),
        "duration": phrases.length(run.duration) if run.duration else "",
        "attempts": run.attempts,
        "counters": Counters(run.counters),
        "steps": steps,
        "output": output,
    }


def _local(moment: datetime | None, site: Site) -> str:
    return moment.astimezone(site.zone).isoformat(" ", "seconds") if moment else ""


def _shortened(text: str, most: int = MOST_OUTPUT) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}\n[… The log has more. …]\n{text[-most // 2 :]}"
