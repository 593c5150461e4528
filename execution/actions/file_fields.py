"""The settings that `import` and `export` share."""

from collections.abc import Callable, Iterable

from calendars.definitions import fields as f
from calendars.definitions.values import Document


class Sign(f.Text):
    """A tab or a space is a separator too, and must not be trimmed away."""

    def tidy(self, text: str) -> str:
        return {"\t": "tab", " ": " "}.get(text) or super().tidy(text)


def decimal_field(default: str) -> f.Choice:
    return f.Choice("Decimal mark", choices=[("", default), (".", "Point: 1234.5"), (",", "Comma: 1234,5")])


def option_faults(options: Callable[..., object], settings: Document, names: Iterable[str]) -> dict[str, str]:
    from execution.tables import TableError

    faults = {}
    for name in settings.keys() & set(names):
        try:
            options(**{name: settings[name]})
        except TableError as error:
            faults[name] = str(error)
    return faults
