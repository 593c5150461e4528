"""Schemathesis makes requests from our own spec, sound and unsound, and sends them within this process."""

import pytest
import schemathesis
from django.core.wsgi import get_wsgi_application
from django.db import connection
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from calendars.catalogue import Catalogue
from calendars.documents.schema import entry_fields
from tests.installation import nightly
from tests.programs import Program, user_with

SEEDED = settings(
    derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=4,
)


@pytest.fixture
def chief(db):
    return Program(user_with("chief", "administrator"))


def test_no_request_made_from_the_spec_gets_a_500_or_an_answer_outside_it(chief, monkeypatch):
    chief("PUT", "entries/0", nightly("0"), 201)
    chief("POST", "tasks", {"function": "post_order", "args": {"order": 1}}, 201)
    # The test's transaction must outlast each request.
    monkeypatch.setattr(connection, "close_if_unusable_or_obsolete", lambda: None)
    spec = schemathesis.openapi.from_wsgi("/api/openapi.json", get_wsgi_application())
    operations, statuses = [result.ok() for result in spec.get_all_operations()], set()

    def send(case):
        checks = [not_a_server_error, status_code_conformance, response_schema_conformance]
        response = case.call_and_validate(headers={"Authorization": f"Bearer {chief.token}"}, checks=checks)
        statuses.add(response.status_code)

    for operation in operations:
        cases = st.one_of(*(operation.as_strategy(generation_mode=mode) for mode in GenerationMode))
        settings(SEEDED, max_examples=20)(given(cases)(lambda case: send(case)))()
    assert len(operations) == 40
    assert {200, 404, 422} <= statuses


def test_no_value_under_any_key_of_an_entry_gets_a_500(chief, client):
    """The spec leaves an entry's keys open, so that schemathesis would hardly ever hit one."""
    from calendars.actions import ACTIONS

    keys = [*entry_fields(Catalogue()), "schedules", "steps", "failure_steps", "groups", "notify", "notes"]
    rule = st.dictionaries(st.sampled_from(["once", "every", "daily", "monthly", "cron", "rrule", "timezone"]), JSON)
    names = st.sampled_from(
        ["run", "function", "args", "report", "values", "source", "sql", "url", "to", "file", "code"]
    )
    step = st.fixed_dictionaries({"action": st.sampled_from(sorted(ACTIONS)), "with": st.dictionaries(names, JSON)})

    @settings(SEEDED, max_examples=80)
    @given(
        st.dictionaries(st.sampled_from(keys), JSON | rule | step, min_size=1, max_size=3)
        | st.fixed_dictionaries({"steps": step})
        | st.fixed_dictionaries({"schedules": rule})
    )
    def save(changes):
        headers = {"Authorization": f"Bearer {chief.token}"}
        response = client.put("/api/entries/x", nightly("x") | changes, "application/json", headers=headers)
        assert response.status_code in (200, 201, 422)

    save()
