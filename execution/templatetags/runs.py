from collections.abc import Mapping
from datetime import timedelta

from django import template
from django.utils.html import format_html

from calendars.phrases import length
from execution.models import Run, State, StepLog
from execution.models.causes import Code
from execution.models.lists import SavedList
from execution.policy import sentences
from execution.policy.values.value import Value, as_text, read_values
from execution.runs import log

register = template.Library()
register.filter("counters", log.counters)


@register.filter
def state_badge(item: Run | StepLog) -> str:
    if isinstance(item, Run) and item.cause_code == Code.DONE_BY_HAND:
        return format_html('<span class="badge succeeded">{}</span>', "done by hand")
    if item.state == State.SUCCEEDED and isinstance(item, Run) and item.warning:
        return format_html('<span class="badge warning">{}, with a warning</span>', item.state)
    return format_html(
        '<span class="badge {0}">{0}</span>', log.state_of(item) if isinstance(item, StepLog) else item.state
    )


@register.filter
def values_of(run: Run) -> list[tuple[str, str, Value]]:
    return [(name, as_text(value.shown), value) for name, value in read_values(run.values).items()]


@register.filter
def took(duration: timedelta | None) -> str:
    return "" if duration is None else length(duration)


@register.filter
def cause_for_clerk(run: Run, company_names: Mapping[str, str]) -> str:
    return sentences.for_clerk(run, company_name(run, company_names))


@register.filter
def company_name(item: Run | SavedList, company_names: Mapping[str, str]) -> str:
    return company_names.get(item.company, item.company)
