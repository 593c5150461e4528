"""Links to skip, hold, done and release. Each is offered where it can apply, to whoever has the right."""

from collections.abc import Iterable, Sequence
from datetime import date

from django import template
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.http import urlencode

from execution.models import Run
from execution.models.causes import Code
from execution.models.interventions import CatchUp, Intervention
from execution.policy.interventions import Kind
from execution.runs.interventions import KINDS, RELEASE
from execution.status.standing_interventions import ENDED_BADLY, WithdrawableIntervention
from execution.templatetags.viewer import viewer_in

LABELS = {Kind.SKIP.value: "Skip", Kind.HOLD.value: "Hold", Kind.DONE.value: "Mark as done", RELEASE: "Release"}
RIGHTS = {kind.value: right for kind, (right, _, _) in KINDS.items()}
# With more, the address would be too long. The log's list takes them.
MOST_IN_A_LINK = 50

register = template.Library()


@register.simple_tag
def target(code: str, day: date, company: str = "") -> str:
    """As the field `on` takes it."""
    return f"{code}/{day.isoformat()}/{company}"


@register.simple_tag(takes_context=True)
def intervention_on(context: template.RequestContext, code: str, day: date, company: str) -> Intervention | None:
    """The one that can still be withdrawn."""
    standing = viewer_in(context).interventions
    found = standing.get((code, day, company)) or standing.get((code, day, ""))
    return found.asked if found else None


@register.simple_tag(takes_context=True)
def standing_interventions(
    context: template.RequestContext, code: str = "", besides: Sequence[Run] = ()
) -> list[WithdrawableIntervention]:
    """Of one entry or of all. `besides` are held runs that the page lists already."""
    listed = {(run.entry_code, run.date, company) for run in besides for company in ("", run.company)}
    standing = viewer_in(context).interventions
    return [each for key, each in standing.items() if code in ("", key[0]) and key not in listed]


@register.simple_tag(takes_context=True)
def slot_buttons(context: template.RequestContext, code: str, day: date, company: str) -> str:
    """For a slot to come, or a run that has not begun."""
    asked = intervention_on(context, code, day, company)
    if asked and not viewer_in(context).may(RIGHTS[asked.kind], code):
        return ""
    kinds = [kind for kind in _permitted(context, RIGHTS, [code]) if not asked or kind != asked.kind]
    return _buttons(context, [RELEASE] * bool(asked) + kinds, [target(code, day, company)])


@register.simple_tag(takes_context=True)
def run_buttons(context: template.RequestContext, run: Run, is_unmended: bool = False) -> str:
    if run.arrival_id and not (run.started or run.ended or run.is_on_hold):
        kinds = _permitted(context, [Kind.SKIP, Kind.DONE], [run.entry_code])
        return _buttons(context, kinds, [_target_of_failure(run)])
    if run.entry_code and not (run.started or run.ended):
        return slot_buttons(context, run.entry_code, run.date, run.company)
    return failure_buttons(context, [run]) if is_unmended else ""


@register.simple_tag(takes_context=True)
def failure_buttons(context: template.RequestContext, runs: Sequence[Run]) -> str:
    """For runs whose work nothing has taken up again."""
    bad = [run for run in runs if run.entry_code and (run.is_problem or run.state in ENDED_BADLY)]
    targets = list(dict.fromkeys(_target_of_failure(run) for run in bad if run.cause_code != Code.CANNOT_WATCH))
    if not 0 < len(targets) <= MOST_IN_A_LINK:
        return ""
    return _buttons(context, _permitted(context, [Kind.DONE, Kind.SKIP], {run.entry_code for run in bad}), targets)


@register.simple_tag(takes_context=True)
def release_button(context: template.RequestContext, asked: Intervention) -> str:
    kinds = [RELEASE] * viewer_in(context).may(RIGHTS[asked.kind], asked.entry_code)
    return _buttons(context, kinds, [target(asked.entry_code, asked.date, asked.company)])


@register.simple_tag(takes_context=True)
def may_intervene(context: template.RequestContext, code: str) -> bool:
    return bool(code) and viewer_in(context).may_one_of(RIGHTS.values(), code)


@register.simple_tag(takes_context=True)
def slot_page_button(context: template.RequestContext, code: str) -> str:
    if not may_intervene(context, code):
        return ""
    return format_html('<a class="button" href="{}">Skip, hold or mark as done…</a>', slot_url(code))


@register.simple_tag(takes_context=True)
def catch_up_link(context: template.RequestContext, catch_up: CatchUp) -> str:
    if catch_up.entry_code not in viewer_in(context).sight:
        return "A catch-up"
    return format_html('<a href="{}">{}</a>', reverse("admin:catch_up", args=[catch_up.pk]), catch_up)


def _target_of_failure(run: Run) -> str:
    """An entry with parameters or an arrival may have failed for several values or files on one date."""
    own = target(run.entry_code, run.date, run.company)
    return f"{own}/{run.pk}" if run.definition.parameters or run.variant else own


def slot_url(code: str, day: date | None = None) -> str:
    return reverse("admin:slot", args=[code]) + (f"?date={day}" if day else "")


def question_url(kind: str, targets: Sequence[str], back: str) -> str:
    return f"{reverse(f'admin:{kind}')}?{urlencode({'on': targets, 'next': back}, doseq=True)}"


def _permitted(context: template.RequestContext, kinds: Iterable[str], codes: Iterable[str]) -> list[str]:
    return [kind for kind in kinds if all(viewer_in(context).may(RIGHTS[kind], code) for code in codes)]


def _buttons(context: template.RequestContext, kinds: Sequence[str], targets: Sequence[str]) -> str:
    links = ((question_url(kind, targets, context.request.get_full_path()), LABELS[kind]) for kind in kinds)
    return format_html_join("", '<a class="button" href="{}">{}…</a>', links)
