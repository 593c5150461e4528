"""Definitions by revision. A revision never changes, so a process may keep what it has read."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from uuid import UUID

from django.db.models import UUIDField

from calendars.documents.values import Definition, UserGroup, split_key
from calendars.models import Entry, GroupRevision, Revision
from execution.db.prepared import Param, Prepared

# The revisions of an entry and of its user group, if it has one.
LaneRevisions = tuple[UUID, UUID | None]
MOST_KEPT = 20_000
# SQLite takes 32,766 parameters in a statement.
MOST_AT_ONCE = 30_000
_kept: dict[UUID, Definition] = {}
_kept_lanes: dict[LaneRevisions, Definition] = {}
_unsaved: dict[UUID, Definition] = {}
_unsaved_groups: dict[UUID | None, UserGroup] = {}
_DOCUMENT = Prepared(lambda: Revision.objects.filter(pk=Param("id", UUIDField())).values_list("document"))


@contextmanager
def knowing_unsaved(entries: Mapping[UUID, Definition], groups: Mapping[UUID, UserGroup]) -> Iterator[None]:
    """Within the block, these revisions are found although they are not stored."""
    _unsaved.update(entries)
    _unsaved_groups.update(groups.items())
    try:
        yield
    finally:
        for key in entries:
            del _unsaved[key]
        for key in groups:
            del _unsaved_groups[key]


def definitions_of(revision_ids: Iterable[UUID]) -> dict[UUID, Definition]:
    wanted = set(revision_ids)
    if len(wanted) == 1:
        return {key: definition_of(key) for key in wanted}
    found = {key: definition for key in wanted if (definition := _kept.get(key) or _unsaved.get(key))}
    if missing := list(wanted - found.keys()):
        for start in range(0, len(missing), MOST_AT_ONCE):
            rows = Revision.objects.filter(pk__in=missing[start : start + MOST_AT_ONCE]).values_list("pk", "document")
            found |= {key: Definition.of(document) for key, document in rows}
        if len(_kept) + len(missing) > MOST_KEPT:
            _kept.clear()
        if len(found) <= MOST_KEPT:
            _kept.update(found)
    return found


def lane_definitions(revisions: Iterable[LaneRevisions]) -> dict[LaneRevisions, Definition]:
    """Each entry with that one group."""
    found, unknown = {}, set()
    for key in revisions:
        if its := _kept_lanes.get(key) if key[1] else _kept.get(key[0]):
            found[key] = its
        else:
            unknown.add(key)
    entries = definitions_of(entry for entry, _ in unknown)
    found |= {key: entries[key[0]] for key in unknown if not key[1]}
    if missing := [key for key in unknown if key[1]]:
        ids, groups = list({group for _, group in missing if group}), _unsaved_groups.copy()
        for start in range(0, len(ids), MOST_AT_ONCE):
            rows = GroupRevision.objects.filter(uuid__in=ids[start : start + MOST_AT_ONCE])
            groups |= {key: UserGroup.of(document, key) for key, document in rows.values_list("uuid", "document")}
        read = {(entry, group): entries[entry].with_groups([groups[group]]) for entry, group in missing}
        if len(_kept_lanes) + len(read) > MOST_KEPT:
            _kept_lanes.clear()
        _kept_lanes.update(read)
        found |= read
    return found


def lane_definition(revision_id: UUID, group_revision_id: UUID | None, group: str) -> Definition:
    if group_revision_id is None:
        return definition_of(revision_id)
    key = revision_id, group_revision_id
    definition = _kept_lanes.get(key) or lane_definitions([key])[key]
    _, tried = split_key(group)
    return definition if tried is None else definition.with_groups([definition.groups[0].alone(tried)])


def forget() -> None:
    _kept.clear()
    _kept_lanes.clear()


def read_ahead() -> None:
    """Spares a server's first visitor the wait for thousands of them. One that cannot be read is met later."""
    with suppress(LookupError, TypeError, ValueError):
        definitions_of(Entry.objects.order_by().values_list("revision", flat=True)[:MOST_KEPT])


def keep(revision_id: UUID, as_json: str) -> None:
    """A document that was read along with something else. One that cannot be read is met later."""
    if revision_id not in _kept and len(_kept) < MOST_KEPT:
        with suppress(LookupError, TypeError, ValueError):
            _kept[revision_id] = Definition.of(json.loads(as_json))


def definition_of(revision_id: UUID) -> Definition:
    if (definition := _kept.get(revision_id) or _unsaved.get(revision_id)) is None:
        if len(_kept) >= MOST_KEPT:
            _kept.clear()
        definition = _kept[revision_id] = Definition.of(_DOCUMENT.rows(id=revision_id)[0][0])
    return definition
