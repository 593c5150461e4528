"""How the pages and the feed name what a plan holds."""

from collections import Counter
from datetime import datetime
from zoneinfo import ZoneInfo

from calendars.phrases import counted, length
from calendars.rules import clock
from execution.models import State
from execution.status.plan.bars import Bar, Kind, Work


def time_of(instant: float, zone: ZoneInfo) -> str:
    """A time that the clocks show twice says which of the two it is."""
    local = datetime.fromtimestamp(instant, zone)
    return local.strftime("%H:%M %Z" if is_ambiguous(local) else "%H:%M")


def is_ambiguous(local: datetime) -> bool:
    return local.replace(fold=0).utcoffset() != local.replace(fold=1).utcoffset()


def span(start: float, end: float, zone: ZoneInfo) -> str:
    first, last = time_of(start, zone), time_of(end, zone)
    if end - start >= clock.DAY + 7200 or (first == last and end - start > 60 and first != "00:00"):
        return f"{first} to {datetime.fromtimestamp(end, zone):%a %-d %b} {last}"
    if last == "00:00" and end - start >= 60:
        return f"{first}–24:00"
    return first if first == last else f"{first}–{last}"


def name(work: Work) -> str:
    return f"{work.name} · {work.user}" if work.group else work.name


def title(bar: Bar) -> str:
    if bar.pieces:
        return f"Night run {bar.category}".strip()
    first, more = bar.run_group.works[0], len(bar.run_group.works) - 1
    return f"{name(first)} and {more:,} more" if more else name(first)


def remarks(bar: Bar) -> list[str]:
    """What else there is to know, most important first."""
    works = bar.run_group.works if not bar.pieces else []
    found = [warning(bar), "with a wait for people" if bar.asks_people else ""]
    if bar.kind == Kind.BAND:
        found.append(f"{counted(bar.slots, 'time')}, {length(bar.run_group.longest)} each")
    if bar.pieces or len(works) > 1:
        found.append(counted(bar.runs))
    if len(works) == 1:
        work = works[0]
        found += ["task" if not work.entry else "", "leading" if work.rank < 0 and bar.kind == Kind.NIGHT else ""]
        found.append(", ".join(work.companies) if len(work.companies) < 5 else f"{len(work.companies)} companies")
        if bar.kind != Kind.BAND and work.length and not work.ends_as:
            found.append(length(work.length))
        found.append("and a wait for a person or a file" if work.rests and not work.ends_as else "")
        found.append("length assumed" if work.guessed and not work.ends_as else "")
    return [remark for remark in found if remark]


def warning(bar: Bar) -> str:
    works = bar.run_group.not_succeeding
    if len(works) == 1 and not bar.pieces:
        return f"{_would(works[0].ends_as)}. {works[0].why}".removesuffix(".")
    states: Counter[str] = Counter()
    for work in works:
        states[work.ends_as] += len(work.companies) * work.is_problem
    told = [f"{count:,} {_would(state)}" for state, count in states.items() if count]
    return ", ".join([*told, *([f"{length(bar.overrun)} over the window"] if bar.overrun else [])])


def _would(state: str) -> str:
    return "would fail" if state in (State.FAILED, State.HANDLED) else f"would be {state}"
