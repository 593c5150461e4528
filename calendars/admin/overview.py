"""The page on which an entry opens: all that matters of it, on one screen."""

from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse

from calendars.admin.entry_base import BaseEntryAdmin
from calendars.admin.page import render
from calendars.admin.schedule_preview import ScheduleOwner
from calendars.admin.schedules import ScheduleRows
from calendars.catalogue import Catalogue
from calendars.description import DisplayValue, Section, describe
from calendars.documents.needs import SPANS, Need
from calendars.documents.values import Definition, Step
from calendars.models import Entry
from calendars.phrases import shortened
from calendars.reports.parameters import TYPES, Parameter, in_words, parameters_of
from calendars.saving.entries import stored_entries
from calendars.saving.links import linking_to, links_of

MOST_SCHEDULES, MOST_STEPS, MOST_LINKED = 4, 12, 8
# The heading, or another box of the page, says these.
SHOWN_ELSEWHERE = ("Code", "Name", "Enabled", "Needs", "Schedule")


@dataclass(frozen=True)
class StepLine:
    step: Step
    action: str
    gist: DisplayValue | None


def page(admin: BaseEntryAdmin, request: HttpRequest, entry: Entry) -> HttpResponse:
    definition, catalogue = entry.definition, Catalogue()
    catalogue.setting = admin.setting_for(catalogue.setting, definition.category)
    lists = {"steps": definition.steps, "failure_steps": definition.failure_steps}
    document = entry.revision.document
    shown = document | {key: document.get(key, [])[:MOST_STEPS] for key in lists} | {"groups": []}
    main, *sections = describe(shown, catalogue)
    described = iter(sections)
    lines = {key: [_line(step, next(described)) for step in steps[:MOST_STEPS]] for key, steps in lists.items()}
    schedules = ScheduleRows(
        catalogue.setting.of_companies(definition.companies), "", ScheduleOwner(definition, definition.schedules)
    )
    return render(
        request,
        "calendars/overview.html",
        str(entry),
        **admin.entry_context(request, entry, "Overview"),
        schedules=[schedules.preview(schedules.to_page(rule)) for rule in definition.schedules[:MOST_SCHEDULES]],
        more_schedules=len(definition.schedules[MOST_SCHEDULES:]),
        step_lists=[
            (key, title, lines[key], len(lists[key]) - len(lines[key]))
            for key, title in (("steps", "Steps"), ("failure_steps", "If it fails"))
            if lists[key]
        ],
        parameters=[(each, TYPES[each.type], _default(each)) for each in parameters_of(definition)],
        settings={label: value for label, value in main.rows.items() if label not in SHOWN_ELSEWHERE},
        links=[(title, its[:MOST_LINKED], len(its[MOST_LINKED:])) for title, its in _links(definition).items() if its],
    )


def _line(step: Step, section: Section) -> StepLine:
    action, *settings = section.rows.values()
    first = next((each for each in settings if each.is_code), settings[0] if step.settings and settings else None)
    return StepLine(step, action.text, first and DisplayValue(shortened(first.text), first.is_code))


def _default(parameter: Parameter) -> str:
    otherwise = "must be given" if parameter.is_required else "optional"
    return next((f"by default {words}" for _, words in in_words([parameter], {})), otherwise)


def _links(definition: Definition) -> dict[str, list[tuple[Definition, str]]]:
    """Each other entry, with the dates that the need is for unless that is the same."""
    code, linked = definition.code, stored_entries(links_of(definition))
    own = {each: entry.definition for each, entry in linked.items()} | {code: definition}
    others = linking_to([code])
    return {
        "It needs": [(own[need.entry], _span(need)) for need in definition.needs if need.entry in own],
        "It calls": [(own[each], "") for each in linked if each not in definition.needed_codes],
        "Needed by": [(each, _span(need)) for each in others for need in each.needs if need.entry == code],
        "Called by": [(each, "") for each in others if code not in each.needed_codes],
    }


def _span(need: Need) -> str:
    return need.span and f"for {SPANS[need.span]}"
