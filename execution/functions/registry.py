"""The functions that may be scheduled: those marked `@task` in the modules that SCHEDCAL_TASK_MODULES names."""

import importlib
import inspect
import sys
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeVar, overload

import pydantic
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from calendars.documents.yamltext import as_meant

Function = TypeVar("Function", bound=Callable[..., Any])
_registered: dict[str, Callable[..., Any]] = {}


@overload
def task(function: Function) -> Function: ...
@overload
def task() -> Callable[[Function], Function]: ...
def task(function: Any = None) -> Any:
    """Let a function be named in a `python` step or a task. It is called as `function(job, **args)`."""
    if function is None:
        return task
    other = _registered.get(function.__name__)
    if other and inspect.getsourcefile(inspect.unwrap(other)) != inspect.getsourcefile(inspect.unwrap(function)):
        raise ImproperlyConfigured(
            f"{other.__module__} and {function.__module__} both have a task called {function.__name__}. Rename one."
        )
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        raise ImproperlyConfigured(f"The task {function.__name__} must be a plain function, or it would never run.")
    _registered[function.__name__] = function
    return function


def registered() -> Mapping[str, Callable[..., Any]]:
    _import_modules()
    return _registered


@cache
def _import_modules() -> None:
    sys.path.append(str(settings.SCHEDCAL_HOME))
    for name in settings.SCHEDCAL_TASK_MODULES:
        try:
            importlib.import_module(name)
        except Exception as error:
            raise ImproperlyConfigured(
                f"SCHEDCAL_TASK_MODULES names {name}, which cannot be imported: {error}"
            ) from error


class FunctionParameter:
    """One of a function's arguments. Its annotation decides how a value is read, and what the function is given."""

    def __init__(self, parameter: inspect.Parameter, name: str = "") -> None:
        self.name = name or parameter.name
        self.default = parameter.default
        self.required = parameter.default is parameter.empty
        self.annotation = Any if parameter.annotation is parameter.empty else parameter.annotation
        self._adapter: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(self.annotation)

    def stored(self, typed: object) -> Any:
        """The JSON to keep for a value as it was typed. Raises ValueError where it does not fit."""
        # An amount keeps every digit that was typed, which a float would not.
        for reading in [typed] if "Decimal" in repr(self.annotation) else [as_meant(typed), typed]:
            try:
                return self._adapter.dump_python(self._adapter.validate_python(reading), mode="json")
            except pydantic.ValidationError as error:
                complaint = error.errors()[0]["msg"]
        raise ValueError(f"{complaint}.")

    def given(self, stored: object) -> Any:
        return self._adapter.validate_python(stored)


@cache
def parameters(name: str) -> tuple[dict[str, FunctionParameter], bool]:
    """Its named arguments after `job`, and whether it takes any others too."""
    try:
        _, *rest = inspect.signature(registered()[name], eval_str=True).parameters.values()
        named = (each for each in rest if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY))
        takes_others = any(each.kind == each.VAR_KEYWORD for each in rest)
        return {each.name: FunctionParameter(each) for each in named}, takes_others
    except (ValueError, NameError, pydantic.PydanticUserError) as error:
        raise ImproperlyConfigured(
            f"The task {name} must take `job` and then arguments that JSON can hold: {str(error).splitlines()[0]}"
        ) from None


def call(name: str, job: object, args: Mapping[str, object]) -> Any:
    known, _ = parameters(name)
    return registered()[name](
        job, **{key: known[key].given(value) if key in known else value for key, value in args.items()}
    )
