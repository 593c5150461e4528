"""A change that keeps the log for a shorter time is stored only once someone has seen what it deletes."""

from collections.abc import Mapping

from calendars.definitions.faults import NeedsConfirming
from calendars.definitions.keeping import KEYS, SITE_CODE, Keeping
from calendars.definitions.values import Document
from calendars.models import Site
from calendars.signals import keeping_shortened

# Every success of a `once_per` entry is kept.
DECIDING = (*KEYS, "once_per")


def refuse_deletion(before: Mapping[str, Document], after: Mapping[str, Document]) -> None:
    """Both hold the documents of the entries that change, by code, and perhaps the site's, under `SITE_CODE`."""
    changed = [code for code in before if any(before[code].get(key) != after[code].get(key) for key in DECIDING)]
    if not changed:
        return
    site = vars(Site.current())
    old_site, new_site = before.get(SITE_CODE, site), after.get(SITE_CODE, site)
    if not any(_keeps_less(old_site | _own(before[code]), new_site | _own(after[code])) for code in changed):
        return
    for _, lost in keeping_shortened.send(Site, before=before, after=after):
        if lost:
            raise NeedsConfirming(f"This keeps the log for a shorter time. Pruning would delete at least {lost}.")


def _own(document: Document) -> Document:
    return {key: document[key] for key in DECIDING if document.get(key)}


def _keeps_less(old: Document, new: Document) -> bool:
    was, now = vars(Keeping.of(old)), vars(Keeping.of(new))
    return any(now[key] < was[key] for key in KEYS) or bool(old.get("once_per") and not new.get("once_per"))
