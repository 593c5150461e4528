"""Short ways to make a rule and ask it."""

from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo

from calendars.rules import Setting, clean, parse

BERLIN = Setting(ZoneInfo("Europe/Berlin"), holidays="DE-HH")


def make(data, setting=BERLIN, **validity):
    return parse(clean(data, setting), setting, **validity)


def at(text):
    return datetime.fromisoformat(text)


def slots(data, after, count, setting=BERLIN):
    """The next slots in the rule's zone, to the minute."""
    rule = make(data, setting)
    return [slot.astimezone(rule.zone).isoformat(" ", "minutes") for slot in islice(rule.instants(at(after)), count)]
