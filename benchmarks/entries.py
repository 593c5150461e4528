"""The entries that the workloads store."""

from datetime import UTC, datetime, timedelta
from typing import Any

Document = dict[str, Any]
DENSE_RULES = [{"every": "5s"}, {"every": "5min"}, {"cron": "* * * * *"}, {"cron": "*/5 6-20 * * 1-5"}]


def entry(code: str, schedule: Document, **more: object) -> Document:
    step = {"name": "Mark", "action": "python", "with": {"function": "mark", "args": {"name": code}}}
    return {"code": code, "schedules": [schedule], "steps": [step], **more}


def quiet_times(count: int) -> list[tuple[int, int]]:
    """Hours and minutes in UTC, spread evenly over the day but for the hour before now and the hour after."""
    first = datetime.now(UTC) + timedelta(hours=1)
    times = (first + timedelta(hours=22) * number / count for number in range(count))
    return [(at.hour, at.minute) for at in times]


def mixed_calendar(count: int) -> Document:
    """A large firm's calendar file. 10,000 entries have about 130 distinct rules."""
    return {
        "site": {"night_window": "22:00-05:00", "holidays": "DE-HH"},
        "categories": [{"code": code} for code in "ABC"],
        "entries": [
            entry(f"job{number}", _mixed_rule(number), category="ABC"[number % 3], sequence=number % 17 * 10)
            for number in range(count)
        ],
    }


def _mixed_rule(number: int) -> Document:
    """Half run at night. The others share 96 times of day, 28 monthly dates and four dense rules."""
    tens, last = divmod(number, 10)
    if number % 500 == 9:
        return DENSE_RULES[number // 500 % 4]
    if last < 5:
        return {"daily": {}} if last else {"weekly": {"weekdays": ["sun"]}}
    if last < 9:
        return {"daily": {"at": f"{tens % 96 // 4:02}:{tens % 4 * 15:02}"}}
    return {"monthly": {"at": "06:00", "day": tens % 28 + 1}}
