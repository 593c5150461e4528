import json
from typing import Any

from django.db import models


class OrderedJSONField(models.TextField[Any, Any]):
    """JSON kept as text, since PostgreSQL's own type reorders keys, and people read these documents."""

    def from_db_value(self, value: str | None, *_: object) -> Any:
        return self.to_python(value)

    def to_python(self, value: Any) -> Any:
        return json.loads(value) if isinstance(value, str) else value

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
