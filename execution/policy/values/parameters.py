"""The values that an entry's parameters give a run."""

from collections.abc import Collection, Mapping
from datetime import date

from django.core.exceptions import ValidationError

from calendars.documents.faults import Fault, Refused
from calendars.documents.values import Definition, Document
from calendars.phrases import shortened
from calendars.reports.parameters import Parameter, Stored, in_words, parameters_of
from execution.models import Run
from execution.models.run import ARRIVED
from execution.policy.values import files
from execution.policy.values.value import Value, Values, excess, read_values


def defaults(definition: Definition, day: date) -> Values:
    return {each.name: _value(each, None, day) for each in parameters_of(definition) if not each.is_required}


def checked(definition: Definition, typed: Mapping[str, object]) -> dict[str, Stored | None]:
    """What was typed for a start, as it is stored. Raises Refused, with each field that is wrong."""
    parameters = {each.name: each for each in parameters_of(definition)}
    known = f"It has: {', '.join(parameters) or 'none'}."
    faults = {str(name)[:64]: f"The entry has no such parameter. {known}" for name in typed if name not in parameters}
    stored = {}
    for name, parameter in parameters.items():
        try:
            stored[name] = parameter.stored(typed.get(name))
        except ValidationError as error:
            faults[name] = " ".join(error.messages)
        else:
            if stored[name] is None and parameter.is_required:
                faults[name] = f"{parameter.title} needs a value."
    if faults:
        raise Refused(Fault(("values", name), message) for name, message in faults.items())
    return stored


def for_start(definition: Definition, typed: Mapping[str, object], day: date) -> Values:
    stored = checked(definition, typed)
    values = {each.name: _value(each, stored[each.name], day) for each in parameters_of(definition)}
    if fault := excess(values):
        raise Refused([Fault(("values",), fault)])
    return values


def variant(definition: Definition, values: Values, day: date) -> Document | None:
    """For `Run.variant`: those of the entry's parameters whose values are not the defaults."""
    usual = defaults(definition, day)
    names = sorted(each["name"] for each in definition.parameters if each["name"] in values)
    other = [name for name in names if name not in usual or usual[name].content != values[name].content]
    return {name: values[name].stored()["content"] for name in other} or None


def variant_of_call(called: Definition, caller: Run) -> Document | None:
    """Each file is work of its own for the called entry too, unless that may succeed only once in its period."""
    own = variant(called, read_values(caller.values), caller.date) or {}
    file = {} if called.once_per else files.arrived(caller)
    return own | ({ARRIVED: file} if file else {}) or None


def lacking(definition: Definition, names: Collection[str]) -> str:
    """Why a run that has only the values of these names cannot take its steps, if it cannot."""
    absent = (each.name for each in parameters_of(definition) if each.is_required and each.name not in names)
    return next((f"The parameter {name} has no default, and the run was given no value for it." for name in absent), "")


def described(definition: Definition, values: Values) -> list[tuple[str, str]]:
    """Each parameter's label, with its value in words."""
    shown = {name: value.shown for name, value in values.items()}
    return [next(iter(in_words([each], shown)), (each.title, "none")) for each in parameters_of(definition)]


def variant_in_words(run: Run) -> str:
    """Such as "Customer: 7", or the name of its file. Empty for a run with the defaults."""
    if file := files.arrived(run):
        return shortened(file.get(files.FILE_NAME) or file[files.FILE])
    while run.variant and not run.values and run.repair_of:
        run = run.repair_of  # A further try gets its values only as it begins.
    own = [each for each in parameters_of(run.definition) if each.name in run.variant] if run.variant else []
    shown = {name: value.shown for name, value in read_values(run.values).items()} if own else {}
    return shortened(", ".join(f"{label}: {text}" for label, text in in_words(own, shown)))


def _value(parameter: Parameter, stored: Stored | None, day: date) -> Value:
    """A default counts as typed too: changing one takes no right to write paths."""
    return Value.of(parameter.given(stored, day), is_typed=True)
