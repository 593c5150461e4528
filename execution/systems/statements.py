"""SQL as operators type it: several statements, in which only `%(name)s` is special."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

PLACEHOLDER = r"%\((?P<name>\w+)\)s"
# Text, quoted names, comments and PostgreSQL's dollar quotes, inside which nothing is special.
OPAQUE = "|".join(
    [
        r"(?<!\w)[eE]'(?:[^'\\]|\\.|'')*+'",
        r"""'[^']*'|"[^"]*"|`[^`]*`""",
        r"(?P<comment>--[^\n]*|/\*.*?\*/)",
        r"(?<!\w)(?P<tag>\$(?:[A-Za-z_]\w*)?\$).*?(?P=tag)",
    ]
)
TOKENS = re.compile(rf"{OPAQUE}|{PLACEHOLDER}|(?P<end>;)", re.DOTALL)


def placeholder_fault(sql: str, known: set[str]) -> str:
    for match in TOKENS.finditer(sql):
        if match["name"] and match["name"] not in known:
            return f"{match[0]} is unknown. Known here: {', '.join(f'%({name})s' for name in sorted(known))}."
        for quoted in () if match["name"] or match["comment"] else re.finditer(PLACEHOLDER, match[0]):
            if quoted["name"] in known:
                return (
                    f"Write {quoted[0]} without the quotes: its value is bound, not pasted in. || joins it to a text."
                )
    return ""


def split(sql: str) -> Iterator[str]:
    start = 0
    for match in TOKENS.finditer(sql):
        if match["end"] and not _is_inside_a_body(sql[start : match.end()]):
            yield from _unless_empty(sql[start : match.start()])
            start = match.end()
    yield from _unless_empty(sql[start:])


def bind(statement: str, values: Mapping[str, object]) -> tuple[str, list[Any] | None]:
    """The statement and parameters for a Django cursor. Every other percent sign stays as it was typed."""
    parts: list[str] = []
    parameters: list[object] = []
    start = 0
    for match in TOKENS.finditer(statement):
        if match["name"]:
            parts.append(statement[start : match.start()])
            parameters.append(values[match["name"]])
            start = match.end()
    if not parameters:
        return statement, None
    return "%s".join(part.replace("%", "%%") for part in [*parts, statement[start:]]), parameters


def without_comments(statement: str) -> str:
    return TOKENS.sub(lambda match: " " if match["comment"] else match[0], statement).strip()


def _unless_empty(statement: str) -> Iterator[str]:
    if without_comments(statement):
        yield statement.strip()


def _is_inside_a_body(text: str) -> bool:
    """A trigger's or function's `begin … end` holds semicolons of its own."""
    bare = TOKENS.sub(lambda match: ";" if match["end"] else " ", text).lower()
    if not re.match(r"\s*create\s[^;(]*?\b(trigger|function|procedure)\b[^;]*?\bbegin\b", bare):
        return False
    return not re.search(r";\s*end\s*;$", bare)
