"""The one error of this package."""


class TableError(Exception):
    """A file cannot be written, read or loaded. The message is whole sentences, fit to show to a user."""


def shown(value: object) -> str:
    """A user's value as a message quotes it: short, and on one line."""
    text = str(value)
    text = "".join(letter if letter.isprintable() else " " for letter in text[:60]) + ("…" if text[60:] else "")
    return f'"{text}"'


def state_type(kind: str) -> str:
    """The end of a sentence that asks for a column's type."""
    return f"list the file's columns in the setting columns, and give this one the type {kind}"


def cell_error(line: int, column: str, value: object, cause: str) -> TableError:
    """`cause` carries on a sentence whose subject is the value."""
    return TableError(f"In line {line}, column {shown(column)}, the value {shown(value)} {cause}")
