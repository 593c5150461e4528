"""A file's rows before they have a header or types."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from execution.tables import limits
from execution.tables.errors import TableError
from execution.tables.values import as_text

# What stands for "no value" in a column that is not text.
EMPTY_MARKS = frozenset(
    {"n/a", "na", "#n/a", "#nv", "null", "k.a.", "-", "--", "–", "—"}
    | {"00.00.0000", "00/00/0000", "0000-00-00", "0000-00-00 00:00:00"}
)
TRUTH_WORDS = {"true": True, "wahr": True, "false": False, "falsch": False}


class BrokenCell(str):
    """A workbook's cell that has no value to load. Its text is the message, for when its column is read."""


@dataclass(slots=True)
class Record:
    line: int  # where it begins in the file, or its row in the sheet, from 1
    cells: list[Any]  # tidy text, a workbook's own typed values, and None for an empty cell
    gap: int  # the empty rows just above it. Line numbers do not tell, as a cell may hold line breaks.
    unterminated: bool = False  # it ends a text file, without a line end

    @property
    def filled(self) -> list[Any]:
        return [cell for cell in self.cells if cell is not None]


def tidy(text: str) -> str | None:
    """The text without padding and with its accents composed, or None if nothing is left."""
    text = text.strip()
    return (text if text.isascii() else unicodedata.normalize("NFC", text)) or None


def tidy_all(texts: Sequence[str], whole: str) -> list[Any]:
    """Each of the `texts`, which make the `whole`. Any part of a composed text is composed."""
    if not (whole.isascii() or unicodedata.is_normalized("NFC", whole)):
        return list(map(tidy, texts))
    return [text.strip() or None for text in texts]


def is_empty_mark(cell: object) -> bool:
    return isinstance(cell, str) and cell.lower() in EMPTY_MARKS


def name_key(name: object) -> str:
    """Normalises a column's name, so that two spellings of it compare as equal."""
    return " ".join(unicodedata.normalize("NFC", as_text(name)).casefold().split())


def check_width(line: int, cells: int) -> None:
    if cells > limits.COLUMNS:
        raise TableError(f"Line {line} has {cells:,} columns, and at most {limits.COLUMNS:,} can be read.")


def long_cell_error(line: int) -> TableError:
    return TableError(
        f"A cell in line {line} is longer than {limits.CELL_CHARACTERS:,} characters, which is the most that can be "
        "read. A quotation mark that is never closed can cause this."
    )
