"""The lists that an editor page holds: steps, needs and notifications."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from django import forms
from django.http import QueryDict

from calendars.actions import ACTIONS, ActionSchema, StepContext, step_fields
from calendars.admin import document_form
from calendars.admin.conflicts import as_typed, shown
from calendars.documents.faults import Fault, Place
from calendars.documents.reader import Fields, flatten
from calendars.documents.schema import NEED_FIELDS, NOTIFY_FIELDS, REPORT_ACTION
from calendars.documents.values import Document
from calendars.phrases import shortened
from calendars.rights import Actor, actions_for
from calendars.saving.orders import PROPOSED_FORMATS


@dataclass
class EditorRow:
    id: str
    sheet: document_form.DocumentForm
    main: list[forms.BoundField]
    more: list[forms.BoundField]
    summary: tuple[str, str]
    preview: object = None
    is_open: bool = True

    @property
    def has_more_to_show(self) -> bool:
        return any(field.errors or document_form.is_set(field) for field in self.more)


class RowList:
    """One list. The page sends its rows' ids, in their order, under the list's key."""

    noun: ClassVar[str]
    is_ordered: ClassVar[bool] = False
    # Fields that are folded away until they are needed.
    more: ClassVar[tuple[str, ...]] = ()

    def __init__(self, key: str, title: str, hint: str = "") -> None:
        self.key, self.title, self.hint = key, title, hint
        self.rows: list[EditorRow] = []

    def fields(self, values: Document) -> Fields:
        raise NotImplementedError

    def blank(self) -> Document:
        return {}

    def to_page(self, item: Document) -> Document:
        return item

    def to_document(self, values: Document) -> Document:
        return values

    def preview(self, values: Document) -> object:
        return None

    def stored(self, items: Iterable[Document]) -> dict[str, Document]:
        return {str(index): self.to_page(item) for index, item in enumerate(items)}

    def posted(self, post: QueryDict) -> dict[str, Document]:
        return {id: self.read(post, id) for id in post.getlist(self.key) if re.fullmatch(r"[a-z0-9]{1,20}", id)}

    def read(self, post: QueryDict, id: str, changed: str = "") -> Document:
        """`changed` names the field whose change the page is following."""
        return document_form.read(post, f"{self.key}-{id}", self.fields) or self.blank()

    def show(self, rows: Mapping[str, Document], faults: list[Fault], place: Place, first: int = 0) -> None:
        self.rows = [self.row(id, values) for id, values in rows.items()]
        for index, row in enumerate(self.rows, first):
            row.sheet.take(faults, (*place, self.key, index))
            row.is_open = bool(row.sheet.errors) or not row.id.isdigit()

    def row(self, id: str, values: Document) -> EditorRow:
        sheet = document_form.DocumentForm(f"{self.key}-{id}", self.fields(values), values)
        more = self.folded(values)
        main = sheet.only(name for name in sheet.fields if name not in more)
        return EditorRow(id, sheet, main, sheet.only(more), self.summary(values), self.preview(values))

    def summary(self, values: Document) -> tuple[str, str]:
        """Its name, and what else it holds, for the one line of a folded row."""
        more, texts = self.folded(values), {}
        for name, field, value in flatten(self.fields(values), values):
            is_flag = isinstance(field.widget, forms.CheckboxInput)
            if name not in more and not is_flag and (text := shown(field, as_typed(field, value))):
                texts[name] = text.text
        name = texts.pop("name", "") or (texts.pop(next(iter(texts))) if texts else self.noun.capitalize())
        return shortened(name), shortened(" · ".join(text for text in texts.values() if text != name))

    def named(self, values: Document) -> str:
        return f"{self.noun.capitalize()} “{self.summary(values)[0]}”"

    def folded(self, values: Document) -> tuple[str, ...]:
        return self.more


class StepRows(RowList):
    noun = "step"
    is_ordered = True
    more = ("on_success", "on_failure", "enabled", "integration")

    def __init__(self, key: str, title: str, surroundings: StepContext, actor: Actor, hint: str = "") -> None:
        super().__init__(key, title, hint)
        self.surroundings, self.offered = surroundings, actions_for(actor)

    def blank(self) -> Document:
        if self.surroundings.report:
            return {"action": REPORT_ACTION, "with": {"formats": PROPOSED_FORMATS}}
        return {"action": self.offered[0]}

    def fields(self, values: Document) -> Fields:
        action = self._action(values)
        own: dict[str, Any] = step_fields(action.name if action else "")
        typed = values.get("with")
        settings = action.fields_for(typed if isinstance(typed, Mapping) else {}, self.surroundings) if action else {}
        if self.surroundings.report:
            return {"name": own["name"], "with": settings, "enabled": own["enabled"]}
        chooser = own.pop("action")
        chooser.widget.choices = [each for each in chooser.choices if each[0] in (*self.offered, values.get("action"))]
        return {"name": own.pop("name"), "action": chooser, "with": settings} | own

    def read(self, post: QueryDict, id: str, changed: str = "") -> Document:
        values = super().read(post, id)
        # Two actions, reports or functions may give one name to different things.
        if changed == "action":
            return {key: value for key, value in values.items() if key not in ("with", "integration")}
        if changed.startswith("with."):
            values["with"] = {
                key: value for key, value in values.get("with", {}).items() if key not in ("values", "args")
            }
        return values

    def folded(self, values: Document) -> tuple[str, ...]:
        action = self._action(values)
        return (*self.more, *(f"with.{name}" for name in (action.more if action else ())))

    def _action(self, values: Document) -> ActionSchema | None:
        return ACTIONS.get(REPORT_ACTION if self.surroundings.report else str(values.get("action")))


class NotificationRows(RowList):
    noun = "notification"
    more = ("subject", "body")

    def fields(self, values: Document) -> Fields:
        return NOTIFY_FIELDS


class NeedRows(RowList):
    noun = "need"

    def fields(self, values: Document) -> Fields:
        return NEED_FIELDS

    def to_page(self, item: Any) -> Document:
        return {"entry": item} if isinstance(item, str) else dict(item)
