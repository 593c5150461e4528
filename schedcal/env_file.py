"""`.env` in the data folder. django-environ would pass over `NAME = value`, and print that line with its secret."""

import os
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from dotenv.parser import parse_stream


def load(path: Path) -> None:
    """Into the environment, which goes before it. The folder is chosen by then, and must be the same for children."""
    if path.exists():
        for name, value in read(path).items():
            if name != "SCHEDCAL_HOME":
                os.environ.setdefault(name, value)


def read(path: Path) -> dict[str, str]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            lines = list(parse_stream(file))
    except UnicodeDecodeError:
        raise ImproperlyConfigured(f"{path} is not UTF-8 text. Save it as that.") from None
    for name, value, (typed, first_line), is_faulty in lines:
        if is_faulty or (name and value is None) or "\0" in typed:
            line = first_line + typed.count("\n", 0, len(typed) - len(typed.lstrip()))
            raise ImproperlyConfigured(
                f"Line {line} of {path} is not UTF-8 text of the form NAME=value, with any quotes closed."
            )
    return {line.key: line.value for line in lines if line.key and line.value is not None}
