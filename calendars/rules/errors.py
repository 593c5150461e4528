"""How a rule is refused."""

Field = tuple[str, ...]


class RuleError(ValueError):
    """A rule that cannot be taken. `field` is the path of the key at fault, or () for the rule as a whole."""

    def __init__(self, message: str, field: Field = ()) -> None:
        super().__init__(message)
        self.field = field


def quoted(value: object) -> str:
    """What somebody typed, short enough to stand in a message."""
    if isinstance(value, dict | list | tuple | set):
        return "a mapping" if isinstance(value, dict) else "a list"
    if value is None:
        return "an empty value"
    text = "".join(letter if letter.isprintable() else " " for letter in str(value)[:61])
    return f'"{text[:60]}…"' if len(text) > 60 else f'"{text}"'
