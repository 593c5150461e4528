"""What is to come, as an iCalendar file."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from django.utils.crypto import salted_hmac

from calendars.phrases import spelled
from execution import clock
from execution.policy.timing import DAY, Timing
from execution.status.plan import words
from execution.status.plan.bars import Bar, Kind, RunGroup
from execution.status.plan.plan import Plan
from execution.status.plan.scope import PlanScope

if TYPE_CHECKING:
    from icalendar import Event

HORIZON = timedelta(days=35)
MOST_EVENTS = 1500
# More runs than this at one slot, or in one night run, are one event.
MOST_AT_A_SLOT, MOST_IN_A_NIGHT = 10, 30
REFRESH = timedelta(hours=1)


def calendar_of(scope: PlanScope) -> bytes:
    from icalendar import Calendar

    from execution.status.plan import feed_zone

    today = Timing().today(clock.now())
    plan = Plan(today, today + HORIZON, scope)
    bars = sorted((bar for bar in plan.coming if bar.day <= plan.last), key=lambda bar: bar.start)
    singles = list(islice((single for bar in bars for single in _singles(bar)), MOST_EVENTS + 1))
    calendar = Calendar()
    calendar.add("prodid", "-//schedcal//Time plan//EN")
    calendar.add("version", "2.0")
    calendar.add("x-wr-calname", "schedcal time plan")
    calendar.add("refresh-interval", REFRESH, parameters={"VALUE": "DURATION"})
    # Also with no event, since a calendar must hold something.
    calendar.add_component(feed_zone.described(plan.timing.zone, today - 366 * DAY, plan.last + 366 * DAY))
    for bar in singles[:MOST_EVENTS]:
        calendar.add_component(_event(plan, bar, _identity(bar), _summary(bar), _description(bar)))
    for bar in singles[MOST_EVENTS:]:
        text = f"A feed holds {MOST_EVENTS:,} events. The time plan shows what follows."
        calendar.add_component(_event(plan, bar, "end", "More runs follow than this feed can hold", text))
    return bytes(calendar.to_ical())


def _singles(bar: Bar) -> Iterator[Bar]:
    if bar.run_group.runs > (MOST_IN_A_NIGHT if bar.pieces else MOST_AT_A_SLOT):
        yield bar
        return
    for part in bar.parts():
        for work in part.run_group.works:
            end = part.start + work.length if part.kind == Kind.TIMED else part.end
            for company in work.companies:
                yield replace(part, end=end, run_group=RunGroup([replace(work, companies=[company])]))


def _identity(bar: Bar) -> str:
    """A slot keeps it when its length, its place in the night or its entry's name changes, and when it gets a run."""
    if bar.pieces:
        return f"night {bar.category} {bar.key}"
    work = bar.run_group.works[0]
    if work.run and not work.slot:
        return f"run {work.run}"
    return f"{work.entry} {work.group} {work.companies[0]} {work.slot or bar.key}"


def _summary(bar: Bar) -> str:
    company = bar.run_group.works[0].companies[0] if bar.run_group.runs == 1 else ""
    return " · ".join(filter(None, [words.title(bar), company]))


def _description(bar: Bar) -> str:
    lines = [" · ".join(filter(None, [bar.state, *words.remarks(bar)]))]
    if len(works := bar.run_group.works) > 1:
        lines += map(words.name, works[:MOST_AT_A_SLOT])
        lines += [f"and {len(works) - MOST_AT_A_SLOT:,} more"] * (len(works) > MOST_AT_A_SLOT)
    elif bar.kind == Kind.NIGHT:
        lines.append(f"In the night run of {spelled(bar.day)}. The time is an estimate.")
    return "\n".join(lines)


def _event(plan: Plan, bar: Bar, identity: str, summary: str, description: str) -> "Event":
    from icalendar import Event

    event = Event()
    event.add("uid", f"{salted_hmac('plan', identity, algorithm='sha256').hexdigest()[:32]}@schedcal")
    event.add("dtstamp", plan.now.astimezone(UTC))
    event.add("dtstart", _time(int(bar.start), plan.timing.zone))
    event.add("dtend", _time(max(round(bar.end), int(bar.start) + 1), plan.timing.zone))
    event.add("summary", summary)
    event.add("description", description)
    event.add("transp", "TRANSPARENT")
    return event


def _time(instant: int, zone: ZoneInfo) -> datetime:
    """iCalendar has no way to name the second coming of a local time."""
    local = datetime.fromtimestamp(instant, zone)
    return local.astimezone(UTC) if words.is_ambiguous(local) else local
