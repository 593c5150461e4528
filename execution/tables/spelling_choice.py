"""Which decimal mark or date order a column's cells allow."""

from collections.abc import Mapping
from typing import Any

from execution.tables.errors import cell_error, shown
from execution.tables.values import as_text

Sighting = tuple[int, Any]  # a line, and the cell there


class SpellingChoice:
    """A convention, such as the decimal mark, and which of its variants a column's cells still allow."""

    def __init__(self, column: str, setting: str, choices: tuple[str, ...]) -> None:
        self._column, self._setting = column, setting
        self._choices, self.allowed = choices, frozenset(choices)
        self.open: dict[Sighting, Mapping[str, Any]] = {}  # the first cell of each spelling that has two meanings
        self._spellings: set[tuple[int, ...]] = set()
        self._proof: Sighting | None = None
        self._clash: Sighting | None = None

    def see(self, line: int, cell: str, readings: Mapping[str, Any]) -> None:
        if not readings.keys() >= self.allowed:
            if self.allowed.isdisjoint(readings):
                self._clash = self._clash or (line, cell)
            else:
                self.allowed, self._proof = self.allowed.intersection(readings), (line, cell)
        if len(self.allowed) > 1 and len(set(readings.values())) > 1:
            values = [readings.get(choice) for choice in self._choices]
            spelling = ("," in cell, *map(values.index, values))
            if spelling not in self._spellings:
                self._spellings.add(spelling)
                self.open[line, cell] = readings

    def answer(self, others: "list[SpellingChoice]", distrusted: str | None = None) -> str:
        """The column's own answer, else that of the `others`, unless that is the `distrusted` one."""
        if self._clash and self._proof:
            cause = (
                f"is spelled in another way than {shown(self._proof[1])} in line {self._proof[0]}. "
                f"Spell them alike; the setting {self._setting} says which way is right."
            )
            raise cell_error(self._clash[0], self._column, self._clash[1], cause)
        proven = {choice for other in others if len(other.allowed) == 1 for choice in other.allowed}
        if len(self.allowed) > 1 and len(proven) == 1 and proven <= self.allowed - {distrusted}:
            return proven.pop()
        for (line, cell), readings in self.open.items():
            meanings = {choice: readings[choice] for choice in sorted(self.allowed) if choice in readings}
            if len(set(meanings.values())) > 1:
                ways = " or ".join(f'"{choice}" for {as_text(value)}' for choice, value in meanings.items())
                cause = f"has more than one meaning, and the file does not decide. Set the setting {self._setting} to"
                raise cell_error(line, self._column, cell, f"{cause} {ways}.")
        return min(self.allowed)
