import pytest
from django.core.management import CommandError, call_command

from execution.models import Pause
from execution.models.access import AuditRecord
from execution.runs import pauses
from execution.status.pending import Pending
from tests.desk import OPERATOR, at, entry


def test_a_planned_pause_begins_and_ends_by_itself_as_the_forecast_says(desk):
    desk.apply(
        entry("before", {"daily": {"at": "13:00"}}),
        entry("late", {"daily": {"at": "15:00"}}),
        entry("dropped", {"daily": {"at": "15:00"}}, on_missed="skip"),
    )
    engine = desk.engine()
    call_command("pause", "--from=14:00", "--until=2h", "--reason=ERP upgrade")
    pending = Pending()
    said = {item.entry: (item.forecast.state, item.forecast.start) for item in pending.foreseen(pending.items)}
    desk.keep_working(engine, 5)
    assert said == {code: (desk.run(code).state, desk.run(code).started) for code in said}
    assert said["late"] == ("succeeded", at("2027-01-04 16:00"))
    assert "had paused work from 4 Jan 2027, 14:00:00 CET to 4 Jan 2027, 16:00:00 CET" in desk.run("dropped").message
    assert ["Reason", "", "ERP upgrade"] in AuditRecord.objects.get(kind="Pause").shown_changes


def test_what_is_due_in_a_planned_pause_with_no_end_is_foreseen_to_wait(desk):
    desk.apply(entry("late", {"daily": {"at": "15:00"}}))
    desk.engine()
    pauses.pause("", OPERATOR, "14:00")
    pending = Pending()
    assert pending.foreseen(pending.items)[0].forecast.cause.code == "paused"


def test_resuming_leaves_a_pause_that_is_to_come(desk, capsys):
    for _ in range(2):
        pauses.pause("", OPERATOR)
        pauses.pause("", OPERATOR, "2027-01-09", "2027-01-10")
    call_command("resume")
    assert "All work will be paused from 9 Jan 2027, 00:00:00 CET until" in capsys.readouterr().out
    assert Pause.objects.get().is_planned
    call_command("resume", "--planned")
    assert not Pause.objects.exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--from=whenever", "from: "),
        ("--until=2027-01-01T10:00", "until: .* has passed"),
        ("--from=2027-01-09 --until=2027-01-08", "until: .* is not after"),
        ("--from=14:00 --wait", "--wait is for"),
    ],
)
def test_bad_input_names_the_field_and_changes_nothing(desk, arguments, message):
    with pytest.raises(CommandError, match=message):
        call_command("pause", *arguments.split())
    assert not Pause.objects.exists()


def test_the_pause_of_a_category_names_the_command_that_lifts_only_it(desk, capsys):
    desk.apply(categories=[{"code": "A"}, {"code": "B"}])
    call_command("pause", "--category=A")
    call_command("pause", "--category=B")
    call_command(*capsys.readouterr().out.rpartition("until: schedcal ")[2].split())
    assert [pause.category for pause in Pause.objects.in_force()] == ["A"]
