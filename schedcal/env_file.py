"""`.env` in the data folder. django-environ would pass over `NAME = value`, and print that line with its secret."""

import io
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
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise ImproperlyConfigured(f"{path} is not UTF-8 text. Save it as that.")
    values = {}
    for name, value, (typed, first_line), is_faulty in parse_stream(io.StringIO(text)):
        if is_faulty or (name and value is None):
            line = first_line + typed.count("\n", 0, len(typed) - len(typed.lstrip()))
            raise ImproperlyConfigured(f"Line {line} of {path} is not of the form NAME=value, with any quotes closed.")
        if name and value is not None:
            values[name] = value
    return values
