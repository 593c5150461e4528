"""A Python step commits as it goes. Once it has, a deadlock no longer means that nothing took effect."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from django.db import Error, connections

from execution.steps import errors
from execution.systems import commits, dialects

CHANGES_NOTHING = re.compile(
    r"[\s(]*((select|values|table|show|set|pragma|explain|begin(?!\s+not\b)|savepoint|release|rollback)\b"
    r"|with\b(?!.*\b(insert|update|delete|merge)\b))",
    re.IGNORECASE | re.DOTALL,
)


def note(execute: Callable[..., Any], sql: Any, params: Any, many: bool, context: dict[str, Any]) -> Any:
    """One of Django's execute wrappers. It marks each error that comes after a commit."""
    source = context["connection"]
    code = dialects.of(source).code(sql[:2000]).strip() if isinstance(sql, str) else ""
    may_commit = commits.may_commit(source.vendor, code)
    try:
        result = execute(sql, params, many, context)
    except Error as error:
        if may_commit or any(map(_has_committed, connections.all(initialized_only=True))):
            errors.mark_as_after_commit(error)
        raise
    changes = not CHANGES_NOTHING.match(code)
    if may_commit or (changes and not source.in_atomic_block):
        _remember(source)
    elif changes and not any(_is_ours(call) for _, call, _ in source.run_on_commit):
        source.on_commit(partial(_remember, source))
    return result


def _remember(source: Any) -> None:
    source.committed_on = source.connection  # A step's connections end with it.


def _has_committed(source: Any) -> bool:
    return source.connection is not None and getattr(source, "committed_on", None) is source.connection


def _is_ours(call: object) -> bool:
    return getattr(call, "func", None) is _remember
