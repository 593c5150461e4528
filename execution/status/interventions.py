"""Says what a skip, a hold, a done or a release brings about, by a forecast with it beside one without."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from calendars.phrases import counted, first_few, spelled, spelled_in
from execution.models import Run, State
from execution.policy.companies import companies_of
from execution.policy.intervening import Change
from execution.policy.interventions import Kind
from execution.policy.needs import check_needs
from execution.policy.timing import DAY, Timing
from execution.policy.verdicts import End
from execution.status.deadlines.check import DeadlineCheck
from execution.status.forecast import Forecast
from execution.status.sight import EVERYTHING, Sight

MOST_NAMED, MOST_PLAYED = 8, 50_000
# A run that begins later by less than this is not said to wait.
NOTICEABLE = timedelta(minutes=5)
Key = tuple[Any, ...]


def what_it_does(change: Change, sight: Sight = EVERYTHING, *, is_done: bool = False) -> list[str]:
    """For this entry alone. `is_done` words it for afterwards."""
    asked, companies = change.asked, first_few(list(filter(None, change.companies)), MOST_NAMED)
    whose = f"{change.definition.name} {'is' if is_done else 'will be'}"
    when = f"for {spelled(change.day)}" + (f" ({companies})" if companies else "")
    if asked is None:
        said = [f"{whose} released {when}."]
    elif asked.kind == Kind.HOLD:
        until = spelled_in(Timing().zone, asked.until) if asked.until else "it is released"
        said = [f"{whose} held {when}, until {until}."]
    else:
        said = [f"{whose} {'skipped' if asked.kind == Kind.SKIP else 'marked as done'} {when}."]
    if values := [f"“{each}”" for each in change.values]:
        said.append(f"That takes in what was started with {first_few(values, MOST_NAMED)}.")
    if asked and any(run.repair_of for run in change.settled if run.entry_code == change.definition.code):
        said.append("The run that did not succeed stays in the log.")
    said += [f"{run} has begun, and goes on." for run in change.begun if run.company not in change.left_out]
    said += [f"Nothing changes for {company}. {why}" for company, why in list(change.left_out.items())[:MOST_NAMED]]
    if change.unblocked:
        said.append(f"It has blocked {_names(change.unblocked, sight)}. A repair goes on with that.")
    return said


def consequences(changes: Sequence[Change], sight: Sight = EVERYTHING) -> list[str]:
    """In whole sentences that stay the same from one minute to the next."""
    before, after = _played(changes, intervene=False), _played(changes, intervene=True)
    was, named = _by_key(before), {(change.definition.code, change.day) for change in changes}
    pairs = [(was.get(key), run) for key, run in _by_key(after).items()]
    others = [(old, new) for old, new in pairs if (new.entry_code, new.date) not in named]
    changed = [(old, new) for old, new in others if old is None or (old.state, old.is_good) != (new.state, new.is_good)]
    horizon = _horizon(changes, after.began)
    held_up = [new for old, new in others if old and _is_held_up(old, new, horizon)]
    codes, last = {code for code, _ in named}, max(day for _, day in named)
    groups = {
        "This also skips {}.": [new for _, new in changed if new.is_skipped_by_hand],
        "Once it is released, {} is skipped too.": [new for _, new in others if _will_be_skipped(new, after)],
        "This lets {} run.": [new for old, new in changed if old and new.is_good and _is_stuck(old, horizon)],
        "This holds up {}.": [run for run in held_up if run.entry_code not in codes],
        "{} will then be blocked.": [new for old, new in pairs if old and old.state != new.state == State.BLOCKED],
        "{} will then be missed.": [new for old, new in changed if old and new.state == State.MISSED],
    }
    said = [text.format(_names(runs, sight, changes)) for text, runs in groups.items() if runs]
    if any(run.company not in sight.companies for run in held_up):
        said.append("It also holds up runs that are not for your companies.")
    has_no_end = any(each.asked and each.asked.kind == Kind.HOLD and not each.asked.until for each in changes)
    if has_no_end and any(run.night_id and run.date > last for run in held_up):
        said.append("Runs of the following nights wait too, until it is released.")
    said += _deadlines(before, after, pairs, sight)
    own = [sentence for change in changes for sentence in what_it_does(change, sight)]
    is_alone = not (said or any(change.unblocked for change in changes))
    return own + said + (["Nothing else changes by it, as far as the day after."] if is_alone else [])


def _horizon(changes: Sequence[Change], now: datetime) -> datetime:
    """Far enough for the next night to be played, which an open hold may keep waiting."""
    timing = Timing()
    ends = [change.asked.until + DAY for change in changes if change.asked and change.asked.until]
    last = max(now + DAY, *(timing.end_of(change.day + DAY) for change in changes)) + DAY
    return min(max([last, *ends]), last + 2 * DAY)


def _played(changes: Sequence[Change], *, intervene: bool) -> Forecast:
    forecast = Forecast(hopeful=True, most_runs=MOST_PLAYED)
    forecast.skip_to(min(change.day for change in changes))
    if intervene:
        forecast.intervene(changes)
    forecast.play_until(_horizon(changes, forecast.began))
    return forecast


def _by_key(forecast: Forecast) -> dict[Key, Run]:
    """Each slot's or start's last try, in the order in which they were made."""
    runs = (run for run in forecast.played if run.entry_code and not run.parent_id)
    return {(run.lane, run.date, run.due): run for run in runs}


def _will_be_skipped(run: Run, forecast: Forecast) -> bool:
    verdict = check_needs(run, forecast.facts) if run.is_on_hold else None
    return isinstance(verdict, End) and verdict.state == State.SKIPPED


def _is_stuck(run: Run, horizon: datetime) -> bool:
    return not run.is_good and bool(run.ended or run.created < horizon - DAY / 2)


def _is_held_up(old: Run, new: Run, horizon: datetime) -> bool:
    if not old.started or old.started > horizon - DAY / 2:
        return False
    return new.started - old.started > NOTICEABLE if new.started else not new.ended


def _deadlines(before: Forecast, after: Forecast, pairs: list[tuple[Run | None, Run]], sight: Sight) -> Iterator[str]:
    """Those whose standing it changes."""
    checks, said = (DeadlineCheck.by(before), DeadlineCheck.by(after)), dict[str, None]()
    for old, new in pairs:
        if not (old and new.definition.deadline and (was := checks[0].of_run(old))):
            continue
        if (will := checks[1].of_run(new)) and will.is_late != was.is_late:
            at = f"{will.at.astimezone(after.timing.zone):%H:%M} on {spelled(after.timing.today(will.at))}"
            whose = f"{new.name}, {at}," if sight.shows(new) else "another entry"
            said[f"The deadline of {whose} will be {'missed' if will.is_late else 'met'}."] = None
    yield from list(said)[:MOST_NAMED]


def _names(runs: Sequence[Run], sight: Sight, changes: Sequence[Change] = ()) -> str:
    """An entry has its first date where that is another than those asked about, and its companies where it has more."""
    by_entry, days = defaultdict(list), {change.day for change in changes}
    for run in (run for run in runs if sight.shows(run)):
        by_entry[run.entry_code].append(run)

    def label(own: list[Run]) -> str:
        first, companies = min(run.date for run in own), sorted({run.company for run in own})
        is_some = days and len(companies) < len(companies_of(own[0].definition, own[0].group, timing))
        details = [*([spelled(first)] if days and first not in days else []), *(companies if is_some else [])]
        return f"{own[0].name} ({first_few(details, 4)})" if details else own[0].name

    timing = Timing()
    named = first_few([label(own) for own in list(by_entry.values())[:MOST_NAMED]], MOST_NAMED, len(by_entry))
    unseen = len({run.entry_code for run in runs} - by_entry.keys())
    return " and ".join(filter(None, [named, counted(unseen, "other entry", "other entries") if unseen else ""]))
