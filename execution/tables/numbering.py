"""Numbers such as 1.1 and 1.10, which are the same amount, but different positions or versions."""

import re
from collections.abc import Sequence

from execution.tables.batches import Column, joined, types_in
from execution.tables.cells import REMEMBERED_CELLS
from execution.tables.records import is_empty_mark
from execution.tables.spelling_choice import Sighting
from execution.tables.values import as_text

# No position has a sign, a currency or a part such as .05.
_NO_POSITION = re.compile(r"\0(?![0-9]++(?:\.(?:0|[1-9][0-9]*+))?\0)([^\0]+)")
# For the part after the point: the earlier parts that show it to be a count. A typed 4.50 beside 4.5 shows nothing.
_SIGNS_OF_COUNTING = {"10": [["1"], ["8", "9"]], "1": [["10"]]}


class Numbering:
    """`doubt` is the first cell such as 1.10 that may be a position, and the earlier number that suggests it.

    It remembers only the latest numbers, since positions stand near each other.
    """

    def __init__(self) -> None:
        self.doubt: tuple[Sighting, str] | None = None
        self._possible = True
        self._latest: dict[str, None] = {}

    def see_all(self, lines: Sequence[int], cells: Column) -> None:
        if not self._possible:
            return
        texts = cells if types_in(cells) == {str} else [as_text(cell) for cell in cells]
        whole = joined(texts)
        if not all(is_empty_mark(found[1]) for found in _NO_POSITION.finditer(whole)):
            self._possible, self.doubt, self._latest = False, None, {}
        elif "." in whole:
            for line, text in zip(lines, texts, strict=True):
                if text and "." in text and text not in self._latest and not self.doubt:
                    self._see(line, text)

    def _see(self, line: int, text: str) -> None:
        whole, _, part = text.partition(".")
        for parts in _SIGNS_OF_COUNTING.get(part, ()):
            if all(f"{whole}.{each}" in self._latest for each in parts):
                self.doubt = (line, text), f"{whole}.{parts[-1]}"
                return
        if len(self._latest) == REMEMBERED_CELLS:
            self._latest = dict.fromkeys(list(self._latest)[REMEMBERED_CELLS // 2 :])
        self._latest[text] = None
