"""The records of a CSV or TSV file."""

import codecs
import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import IO, Any

from execution.tables import limits
from execution.tables.errors import MAY_BE_INCOMPLETE, TableError, shown
from execution.tables.numbers import read_number
from execution.tables.options import ReadOptions
from execution.tables.records import Record, check_width, long_cell_error, tidy_all
from execution.tables.values import unguard_formula

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_ONE_COLUMN = "\x1f"
_ANNOUNCEMENT = re.compile(r'"?sep=(.)"?[,;\t ]*[\r\n]*', re.IGNORECASE)
_TEXT_FORMULA = re.compile(r'="([^"]*)"')  # The way to keep Excel from dropping leading zeros.
_TOP_LINES = 500
# Files that were joined keep the byte order mark of each, and Windows' `copy` ends the result with Ctrl-Z.
_FILE_EDGES = "\ufeff\x1a"
_OTHER_COMMA = re.compile(r"(?<!\d),|,(?!\d)")
_NAME_ENCODING = (
    "Name the file's encoding in the setting encoding: Excel's plain CSV is windows-1252 in Western Europe and America."
)
# A file that is said to be latin-1 is windows-1252, which has the same letters, and also the euro sign.
_CODECS = {"iso8859-1": "cp1252"}


def read_csv(file: IO[bytes], options: ReadOptions) -> tuple[str, Iterator[Record]]:
    """The separator, and the rows that are not empty."""
    lines = _lines(file, options.encoding)
    top = _top(lines)
    announced = _ANNOUNCEMENT.fullmatch(top[0]) if top else None
    separator = options.separator or (announced[1] if announced else _find_separator(top))
    lines = chain(top, lines)
    if announced:  # It comes again where files were joined.
        lines = ("\n" if line == announced[0] else line for line in lines)
    return separator, _records(lines, separator)


def _lines(file: IO[bytes], encoding: str) -> Iterator[str]:
    # What the first bytes say goes before the setting, as for Excel's "Unicode text". Plain utf-8 says nothing.
    if (marked := json.detect_encoding(file.read(4))) != "utf-8":
        encoding = marked
    file.seek(0)
    text = io.TextIOWrapper(file, _CODECS.get(codecs.lookup(encoding).name, encoding), newline="")
    count = 0
    try:
        for count, line in enumerate(iter(partial(text.readline, limits.LINE_CHARACTERS + 1), ""), 1):
            if len(line) > limits.LINE_CHARACTERS:
                raise TableError(
                    f"Line {count} is longer than {limits.LINE_CHARACTERS:,} characters, "
                    "which is the most that can be read."
                )
            yield line.strip(_FILE_EDGES)
    except UnicodeDecodeError as error:
        before, after = error.object[: error.start].split(b"\n"), error.object[error.start :][:20].splitlines()[0]
        value = shown((before[-1][-20:] + after).decode("ascii", "backslashreplace"))
        raise TableError(
            f"In line {count + len(before)}, the bytes {value} are not {encoding} text. {_NAME_ENCODING}"
        ) from None
    except UnicodeError as error:
        raise TableError(f"The file is not {encoding} text: {error}. {_NAME_ENCODING}") from None


def _top(lines: Iterator[str]) -> list[str]:
    top: list[str] = []
    size = 0
    for line in lines:
        top.append(line)
        size += len(line)
        if len(top) == _TOP_LINES or size > limits.LINE_CHARACTERS:
            break
    return top


def _split(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _find_separator(top: list[str]) -> str:
    """The sign that cuts the most rows into one same number of cells."""
    scores = {separator: _agreeing_rows(top, separator) for separator in _SEPARATORS}
    best = [separator for separator, score in scores.items() if score == max(scores.values()) > 0]
    if len(best) > 1:
        line, text = next((n, text) for n, text in enumerate(top, 1) if best[0] in text)
        raise TableError(
            f"Line {line}, {shown(text.strip())}, and the rest of the file can be cut at "
            f"{' or at '.join(_SEPARATORS[separator] for separator in best)}. Say which in the setting separator."
        )
    return best[0] if best else _ONE_COLUMN


def _agreeing_rows(top: list[str], separator: str) -> int:
    widths, numbers = [], 0
    if separator == ",":
        top = [line for line in top if not _has_decimal_commas(line)]
    with suppress(csv.Error):  # The sample may end inside a quoted cell.
        for cells in _split(top, separator):
            if "".join(cells).strip():
                widths.append(len(cells))
                numbers += len(cells) == 2 and read_number(separator.join(cells)) is not None
    cut = [width for width in widths if width > 1]
    # In a file of one column, commas are decimal marks or occur in a few texts.
    if not cut or (widths[0] == 1 and (numbers == len(cut) or (widths[-1] == 1 and len(cut) * 2 < len(widths)))):
        return 0
    return Counter(cut).most_common(1)[0][1]


def _has_decimal_commas(line: str) -> bool:
    """As in `Rent;-900,00;EUR`: all its commas stand between digits, and another separator is more frequent."""
    return 0 < line.count(",") < max(map(line.count, _SEPARATORS)) and not _OTHER_COMMA.search(line)


def _records(lines: Iterable[str], separator: str) -> Iterator[Record]:
    last = "\n"
    reader, line, gap = _split(((last := text) for text in lines), separator), 1, 0
    try:
        for texts in reader:
            check_width(line, len(texts))
            whole = "".join(texts)
            if len(whole) > limits.CELL_CHARACTERS and max(map(len, texts)) > limits.CELL_CHARACTERS:
                raise long_cell_error(line)
            if "'" in whole or "=" in whole or "\0" in whole:
                texts = [_unwrap(text, line) for text in texts]
            cells = tidy_all(texts, whole)
            if any(cells):
                yield Record(line, cells, gap, last[-1] not in "\r\n")
                gap = 0
            else:
                gap += 1
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise long_cell_error(line) from None
        raise TableError(
            f"In line {line}, a quoted cell is never closed, or its closing quotation mark is not followed by the "
            "separator. Mend the quotation marks, or check the setting separator."
            + (f" {MAY_BE_INCOMPLETE}" if "end of data" in str(error) else "")
        ) from None


def _unwrap(text: str, line: int) -> str:
    text = text.rstrip("\0")
    if "\0" in text:
        raise TableError(
            f"In line {line}, the value {shown(text)} holds a NUL character, which is no text. "
            "If this is a text file, name its encoding, such as utf-16-le, in the setting encoding."
        )
    formula = _TEXT_FORMULA.fullmatch(text)
    return formula[1] if formula else unguard_formula(text)
