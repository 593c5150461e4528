"""Writing CSV."""

import codecs
import csv
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

from execution.tables.options import CsvOptions
from execution.tables.values import as_written, guard_formula, is_number

# Without a byte order mark, Excel takes UTF-8 for the encoding of its own country.
EXCEL_ENCODING = "utf-8-sig"


def write_csv(file: BinaryIO, columns: list[str], rows: Iterable[Sequence[Any]], options: CsvOptions) -> None:
    def cell(value: object) -> str:
        text = as_written(value)
        if is_number(value):
            return text.replace(".", options.decimal)
        return text if options.verbatim else guard_formula(text)

    writer = csv.writer(codecs.getwriter(options.encoding)(file), delimiter=options.separator)
    writer.writerow(map(cell, columns))
    writer.writerows(map(cell, row) for row in rows)
