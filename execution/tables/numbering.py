"""Numbers such as 1.1 and 1.10, which are the same amount, but different positions or versions."""

import re
from collections.abc import Sequence

from execution.tables.batches import Column
from execution.tables.cells import REMEMBERED_CELLS
from execution.tables.records import is_empty_mark
from execution.tables.spelling_choice import Sighting
from execution.tables.values import as_text

# No position has a sign, a currency or a part such as .05.
_POSITION = re.compile(r"[0-9]+(?:\.(?:0|[1-9][0-9]*))?")


class Numbering:
    """`twins` are the first cell that repeats a number with more or fewer zeros at its end, and that earlier number."""

    def __init__(self) -> None:
        self.twins: tuple[Sighting, str] | None = None
        self._possible = True
        self._seen: set[object] = {None}
        self._spellings: dict[str, str] = {}  # by the number without its last zeros

    def see_all(self, lines: Sequence[int], cells: Column) -> None:
        if not self._possible or self._seen.issuperset(cells):
            return
        for line, cell in zip(lines, cells, strict=True):
            if self._possible and cell not in self._seen:
                self._see(line, cell)

    def _see(self, line: int, cell: object) -> None:
        text = as_text(cell)
        self._seen.add(cell)
        if not (_POSITION.fullmatch(text) or is_empty_mark(text)):
            self._possible, self.twins = False, None
        elif "." in text and (earlier := self._spellings.setdefault(text.rstrip("0"), text)) != text:
            self.twins = self.twins or ((line, text), earlier)
        self._possible &= len(self._seen) <= REMEMBERED_CELLS
