"""Everything outside a definition that decides when it is due, as the database has it now."""

import dataclasses
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import Any

from django.utils.functional import SimpleLazyObject

from calendars import rules
from calendars.documents.values import Definition, Document
from calendars.models import Company, Site, WorkingCalendar
from execution.db.prepared import Prepared
from execution.models import Engine

DAY = timedelta(days=1)
_SITE = Prepared(Site.objects.all)
_COMPANIES = Prepared(Company.objects.all)
_CALENDARS = Prepared(WorkingCalendar.objects.all)


class Timing:
    def __init__(self) -> None:
        self.site = next(iter(_SITE.instances()), None) or Site.current()
        self.zone = self.site.zone
        self.window = self.site.window
        self._rules: dict[tuple[object, ...], rules.Rule] = {}
        self._intervals: dict[str, timedelta | None] = {}

    @cached_property
    def setting(self) -> rules.Setting:
        """The companies are read only when asked for: most claims need none, and there may be thousands."""
        companies: Any = SimpleLazyObject(lambda: {company.code: company.holidays for company in self._company_rows})
        return dataclasses.replace(self.site.for_rules(_CALENDARS.instances(), ()), companies=companies)

    @property
    def site_calendar(self) -> rules.WorkingCalendar:
        code = self.site.holidays
        return self.setting.calendars.get(code) or rules.WorkingCalendar(holidays=code)

    @cached_property
    def companies(self) -> list[str]:
        return [company.code for company in self._company_rows]

    @cached_property
    def companies_apart(self) -> set[str]:
        return {company.code for company in self._company_rows if company.goes_apart}

    @cached_property
    def _company_rows(self) -> list[Company]:
        return _COMPANIES.instances()

    def interval(self, category: str) -> timedelta | None:
        """The length of every interval in this category, where the engine that last started for it set one."""
        if category not in self._intervals:
            engines = Engine.objects.filter(kind=Engine.Kind.ENGINE, category__in=["", category])
            self._intervals[category] = engines.order_by("-id").values_list("interval", flat=True).first()
        return self._intervals[category]

    def rule(self, document: Document, definition: Definition, company: str = "") -> rules.Rule:
        """Raises RuleError for a rule that cannot be read."""
        interval = self.interval(definition.category) if isinstance(document, dict) and "every" in document else None
        key = (
            repr(document),
            company and self.setting.companies.get(company),
            interval,
            definition.valid_from,
            definition.valid_to,
        )
        if key not in self._rules:
            setting = dataclasses.replace(self.setting.of_company(company), interval=interval)
            self._rules[key] = rules.parse(document, setting, definition.valid_from, definition.valid_to)
        return self._rules[key]

    def today(self, now: datetime) -> date:
        return now.astimezone(self.zone).date()

    def tonight(self, now: datetime) -> date:
        """The date of the first night slot that is not past."""
        return self.window.night_of(now) if self.window else self.today(now)

    def end_of(self, day: date) -> datetime:
        return datetime.combine(day + DAY, time(), self.zone) - timedelta(microseconds=1)

    def night_begins(self, day: date) -> datetime:
        """Where a night slot stands among timed ones."""
        return self.window.opens(day) if self.window else self.end_of(day)

    def local(self, instant: datetime) -> str:
        return f"{instant.astimezone(self.zone):%Y-%m-%d %H:%M:%S %Z}"
