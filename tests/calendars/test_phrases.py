from datetime import date, datetime, timedelta

import pytest
from django.utils.formats import localize

from calendars.phrases import length, spelled
from calendars.rules import parse_duration


@pytest.mark.parametrize(
    ("seconds", "text"),
    [
        *[(-1, "0s"), (0.0234, "23ms"), (0.9999, "1s"), (3.24, "3.2s"), (9.97, "10s"), (59.6, "1min")],
        *[(150, "2m30s"), (2892, "48min"), (3599, "1h"), (5400, "1h30m"), (93_600, "1d2h")],
    ],
)
def test_a_length_is_spelled_as_it_could_be_typed(seconds, text):
    assert length(seconds) == length(timedelta(seconds=seconds)) == text
    assert parse_duration(text).total_seconds() == pytest.approx(max(seconds, 0), rel=0.02)


def test_messages_and_templates_spell_a_date_alike():
    day, moment = date(2027, 1, 4), datetime(2027, 1, 4, 9, 5, 7)
    assert spelled(day) == localize(day) == "Mon 4 Jan 2027"
    assert spelled(moment) == localize(moment) == "4 Jan 2027, 09:05:07"
