"""A report step holds no code, but an address in it sends business data out of the house."""

from collections.abc import Iterator

from calendars.definitions.faults import Fault, Place
from calendars.definitions.values import Document, group_key


def foreign_addresses(own: str, old: Document, new: Document, place: Place) -> list[Fault]:
    """The new or changed report steps that mail to anyone else. They take the right to write code."""
    known = [(owner, step) for owner, _, step in _mailing_steps(old)]
    return [
        Fault((*place, *at, "with", "email"), "You may have a list mailed only to your own address.")
        for owner, at, step in _mailing_steps(new)
        if (owner, step) not in known and {address.lower() for address in step["with"]["email"]} - {own.lower()}
    ]


def _mailing_steps(entry: Document) -> Iterator[tuple[str, Place, Document]]:
    """Each with the report and the group that it is for, and its place. Pausing a step does not change it."""
    lists: list[tuple[str, Place, list[Document]]] = [
        ("", (key,), entry.get(key, [])) for key in ("steps", "failure_steps")
    ]
    lists += [
        (f"{entry['report']} {group_key(group)}", ("groups", index, "steps"), group["steps"])
        for index, group in enumerate(entry.get("groups", ()))
    ]
    for owner, place, steps in lists:
        for index, step in enumerate(steps):
            if step["action"] == "report" and isinstance(step.get("with", {}).get("email"), list):
                yield owner, (*place, index), {"with": step["with"]}
