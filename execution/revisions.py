"""Definitions by revision. A revision never changes, so a process may keep what it has read."""

from collections.abc import Iterable
from uuid import UUID

from calendars.definitions.values import Definition
from calendars.models import Revision

MOST_KEPT = 20_000
_kept: dict[UUID, Definition] = {}


def definitions_of(revision_ids: Iterable[UUID]) -> dict[UUID, Definition]:
    wanted = set(revision_ids)
    found = {key: definition for key in wanted if (definition := _kept.get(key))}
    if missing := wanted - found.keys():
        revisions = Revision.objects.only("document").in_bulk(missing)
        found |= {key: revision.definition for key, revision in revisions.items()}
        if len(_kept) + len(missing) > MOST_KEPT:
            _kept.clear()
        if len(found) <= MOST_KEPT:
            _kept.update(found)
    return found


def definition_of(revision_id: UUID) -> Definition:
    return definitions_of([revision_id])[revision_id]
