import io
import json
import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from calendars.models import Site, WorkingCalendar

ROOT = Path(__file__).parents[2]
CASES = ROOT.parent / "shared" / "rules" / "cases.jsonl"
pytestmark = pytest.mark.django_db


def preview(*arguments):
    output = io.StringIO()
    call_command("preview", *arguments, stdout=output)
    return output.getvalue()


def answer(case):
    count = max(1, len(case.get("next", [])) + bool(case.get("ends")))
    arguments = f"--after={case.get('after', '2027-01-01')}", f"--count={count}", "--json"
    try:
        return seconds(json.loads(preview(json.dumps(case["rule"]), *arguments)))
    except CommandError:
        return "refused"


def seconds(texts):
    return [datetime.fromisoformat(text).timestamp() for text in texts]


@pytest.mark.skipif(not CASES.exists(), reason="the shared rule cases are absent")
def test_every_shared_case_is_right():
    cases = [json.loads(line) for line in CASES.read_text().splitlines()]
    expected = {case["id"]: "refused" if case.get("invalid") else seconds(case["next"]) for case in cases}
    assert {case["id"]: answer(case) for case in cases} == expected


def test_it_shows_the_sentence_and_the_slots_with_their_notes():
    assert preview("daily: {at: 2:30}", "--after=2027-03-27", "--count=2").splitlines() == [
        "Every day at 02:30",
        "  Sat 2027-03-27 02:30:00 CET",
        "  Sun 2027-03-28 03:00:00 CEST  02:30 does not exist that day: the clocks go forward",
    ]


def test_json_keeps_a_one_offs_milliseconds_and_gives_night_slots_as_dates():
    instant = "2027-01-05T10:00:00.250+01:00"
    assert json.loads(preview(f"once: {instant}", "--after=2027-01-01", "--json")) == [instant]
    assert json.loads(preview("once: {}", "--after=2027-01-01 23:00", "--json")) == ["2027-01-01"]


def test_it_starts_now_and_says_when_no_slot_is_left(time_machine):
    time_machine.move_to(datetime.fromisoformat("2027-01-06T00:00Z"))
    assert preview("once: 2027-01-05 10:00").endswith("It has no slots after that time.\n")


def test_it_uses_the_sites_zone_and_calendar():
    WorkingCalendar.objects.create(code="works", closed=["2027-01-01", "2027-01-04"])
    Site.objects.update_or_create(id=1, defaults={"holidays": "works", "time_zone": "Asia/Tokyo"})
    output = preview("monthly: {workday: 1, at: 07:00}", "--after=2027-01-01", "--count=1", "--json")
    assert json.loads(output) == ["2027-01-05T07:00:00+09:00"]


@pytest.mark.parametrize(
    ("rule", "message"),
    [("weekly: {weekdays: [die]}", "^weekly.weekdays: "), ("cron: * * * * *", "needs quotes"), ("", "mapping")],
)
def test_a_bad_rule_is_refused_with_its_place(rule, message):
    with pytest.raises(CommandError, match=message) as caught:
        preview(rule)
    assert caught.value.returncode == 1


@pytest.mark.parametrize(("option", "status"), [("--count=1", 0), ("--count=0", 2), ("--after=soon", 2)])
def test_it_creates_no_database_and_tells_wrong_usage_by_its_status(tmp_path, option, status):
    env = os.environ | {"SCHEDCAL_HOME": str(tmp_path / "home"), "DJANGO_SETTINGS_MODULE": "schedcal.settings"}
    env.pop("DATABASE_URL", None)
    command = [sys.executable, "manage.py", "preview", "every: 5min", option]
    assert subprocess.run(command, cwd=ROOT, env=env, capture_output=True).returncode == status
    assert not (tmp_path / "home").exists()
