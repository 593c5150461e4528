"""Turns of phrase that many messages share."""

from collections.abc import Sequence


def counted(number: int, noun: str = "run", plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"


def first_few(items: Sequence[object], most: int, total: int | None = None) -> str:
    """`total` is how many there are, where `items` holds only the first of them."""
    more = (len(items) if total is None else total) - most
    return ", ".join(map(str, items[:most])) + (f" and {more:,} more" if more > 0 else "")


def entries_of(category: str) -> str:
    return f"category {category}" if category else "entries without a category"
