"""A cause on a page: its sentence with names as links, its remedy, and its next step as a button."""

from datetime import date

from django import template
from django.urls import reverse
from django.utils.html import escape, format_html
from django.utils.safestring import mark_safe

from calendars.rights import READ_LOG
from execution.models import Run
from execution.models.causes import Cause
from execution.policy import sentences
from execution.templatetags.viewer import Subject, viewer_in

register = template.Library()


@register.simple_tag(takes_context=True)
def sentence(context: template.RequestContext, cause: Cause | None, run: Run | None = None) -> str:
    return mark_safe(
        sentences.sentence(_as_it_stands(context, cause, run) if cause else None, viewer_in(context).link, escape)
    )


@register.simple_tag(takes_context=True)
def run_link(context: template.RequestContext, run: Run) -> str:
    return viewer_in(context).link(run.reference)


@register.simple_tag(takes_context=True)
def run_message(context: template.RequestContext, run: Run) -> str:
    cause = run.cause
    if cause and sentences.replaces_message(cause):
        return sentence(context, cause, run)
    return escape(run.message)


@register.simple_tag(takes_context=True)
def next_step(
    context: template.RequestContext,
    cause: Cause | None,
    run: Run | None = None,
    *,
    entry: str = "",
    day: date | None = None,
    remedy: str = "",
) -> str:
    """A forecast has no run, but may give its `entry` and `day`. A `remedy` stands in place of the cause's own."""
    if not cause:
        return ""
    viewer, cause = viewer_in(context), _as_it_stands(context, cause, run)
    is_own = remedy in ("", sentences.remedy(cause))
    words = mark_safe(sentences.remedy(cause, viewer.link, escape)) if is_own else remedy
    button = viewer.button(cause, Subject(run.entry_code, run.date, run) if run else Subject(entry, day))
    parts = (
        format_html("<span>{}</span>", words) if words else "",
        format_html('<a class="button" href="{}">{}</a>', button.url, button.label) if button else "",
    )
    return format_html('<p class="next-step">{} {}</p>', *parts) if words or button else ""


@register.simple_tag(takes_context=True)
def run_href(context: template.RequestContext, run: Run) -> str:
    """The attribute that makes an `a` a link to the run, for a viewer who may read it."""
    viewer = viewer_in(context)
    if not (viewer.may(READ_LOG, run.entry_code) and run.company in viewer.actor.companies):
        return ""
    return format_html(' href="{}"', reverse("admin:execution_run_change", args=[run.pk]))


def _as_it_stands(context: template.RequestContext, cause: Cause, run: Run | None) -> Cause:
    return sentences.as_it_stands(cause, viewer_in(context).is_enabled) if run and run.ended else cause
