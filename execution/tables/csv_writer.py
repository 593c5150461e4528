"""Writing CSV."""

import codecs
import csv
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

from execution.tables.options import CsvOptions
from execution.tables.values import as_text, guard_formula, is_number


def write_csv(file: BinaryIO, columns: list[str], rows: Iterable[Sequence[Any]], options: CsvOptions) -> None:
    def cell(value: object) -> str:
        if is_number(value):
            return as_text(value).replace(".", options.decimal)
        return as_text(value) if options.verbatim else guard_formula(as_text(value))

    writer = csv.writer(codecs.getwriter(options.encoding)(file), delimiter=options.separator)
    writer.writerow(map(cell, columns))
    writer.writerows(map(cell, row) for row in rows)
