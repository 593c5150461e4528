"""The parts of a workbook: openpyxl reads the small ones, and the sheets and their texts are streamed.

openpyxl's own reader of sheets is several times slower, keeps something of every row, and must be run twice to give
both a formula and its result. Only this file uses what openpyxl does not document.
"""

import os
import tempfile
import warnings
from array import array
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO, Any, NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser

from defusedxml.ElementTree import iterparse
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

VALUE, FORMULA, _INLINE_TEXT = (f"{{{SHEET_MAIN_NS}}}{name}" for name in ("v", "f", "is"))
_ROW, _SHARED_TEXT, _TEXT, _RUN = (f"{{{SHEET_MAIN_NS}}}{name}" for name in ("row", "si", "t", "r"))
_BLOCK_BYTES = 64 * 1024


class Sheet(NamedTuple):
    title: str
    is_visible: bool
    part: str


class Style(NamedTuple):
    number: int
    pattern: str
    is_date: bool
    is_duration: bool


class Workbook:
    def __init__(self, reader: Any, scratch: IO[bytes]) -> None:
        with warnings.catch_warnings(action="ignore"):  # They concern styles and extensions, which are not read.
            reader.read_manifest()
            reader.read_workbook()
            apply_stylesheet(reader.archive, reader.wb)
            self.sheets = [
                Sheet(sheet.name, sheet.state == "visible", link.target)
                for sheet, link in reader.parser.find_sheets()
                if link.target in reader.valid_files and "chartsheet" not in link.Type
            ]
        self._archive, self._book, self._scratch = reader.archive, reader.wb, scratch
        self.epoch = reader.wb.epoch
        self._ends = array("L", [0])  # of the shared texts in the scratch file
        if texts := reader.package.find(SHARED_STRINGS):
            for item in self._elements(texts.PartName[1:], "*", _SHARED_TEXT):
                self._ends.append(self._ends[-1] + scratch.write(_text_of(item).encode()))
            scratch.flush()

    def rows(self, sheet: Sheet) -> Iterator[Element]:
        return self._elements(sheet.part, "*/*", _ROW)

    def style(self, number: int) -> Style:
        book = self._book
        # Some programs name styles that they do not define.
        code = book._cell_styles[number].numFmtId if number < len(book._cell_styles) else 0
        is_own = code >= BUILTIN_FORMATS_MAX_SIZE
        pattern = book._number_formats[code - BUILTIN_FORMATS_MAX_SIZE] if is_own else BUILTIN_FORMATS.get(code)
        return Style(number, pattern or "General", number in book._date_formats, number in book._timedelta_formats)

    def shared_text(self, number: int) -> str:
        start, end = self._ends[number], self._ends[number + 1]
        return os.pread(self._scratch.fileno(), end - start, start).decode()

    def _elements(self, part: str, parents: str, tag: str) -> Iterator[Element]:
        """Takes the complete children from the `parents` while the tree grows, which needs no call for each element."""
        with self._archive.open(part) as source:
            next(iterparse(source, ["start"]))  # It refuses entities, which can only be declared before the root.
            source.seek(0)
            builder = TreeBuilder()
            top, parser = builder.start("top", {}), XMLParser(target=builder)
            while True:
                if block := source.read(_BLOCK_BYTES):
                    parser.feed(block)
                else:
                    parser.close()
                complete = slice(-1 if block else None)
                for parent in top.findall(parents):
                    yield from [child for child in parent[complete] if child.tag == tag]
                    del parent[complete]
                if not block:
                    return


@contextmanager
def open_workbook(file: IO[bytes]) -> Iterator[Workbook]:
    reader = ExcelReader(file, read_only=True, keep_links=False)
    with closing(reader.archive), tempfile.TemporaryFile() as scratch:
        yield Workbook(reader, scratch)


def inline_text(cell: Element) -> str:
    item = cell.find(_INLINE_TEXT)
    return "" if item is None else _text_of(item)


def _text_of(item: Element) -> str:
    """Without its formatting, and without hints on how to pronounce it."""
    text = item.findtext(_TEXT, "")
    for run in item.findall(_RUN):
        text += run.findtext(_TEXT, "")
    return text
