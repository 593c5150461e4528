"""What `start` and `approve` say and do around an engine. The desk stands in for the command's own cluster."""

from unittest.mock import Mock

import pytest
from django.core.management import CommandError, call_command
from django.db import OperationalError

from execution.engine.supervisor import Supervisor
from execution.management import running
from execution.management.commands import start
from execution.models import Run, State
from tests.desk import entry
from tests.to_dos import approve, approver, let_steps_ask, signed


@pytest.mark.django_db(transaction=True)
def test_a_lasting_outage_is_named(monkeypatch):
    monkeypatch.setattr(running, "SECONDS_TO_CHECK_AGAIN", 0)
    monkeypatch.setattr(start, "is_served", Mock(side_effect=OperationalError("It is away.")))
    with pytest.raises(CommandError, match="The database does not answer: It is away") as caught:
        call_command("start", "a")
    assert caught.value.returncode == 2


def test_an_outage_after_the_checks_repeats_nothing(desk, monkeypatch):
    desk.apply(entry("a"))
    monkeypatch.setattr(start.log, "line", Mock(side_effect=OperationalError("It is away.")))
    with pytest.raises(CommandError, match="The database does not answer"):
        call_command("start", "a")
    assert Run.objects.count() == 1


def test_a_start_that_waits_does_not_say_that_it_needs_an_engine(desk, monkeypatch, capsys):
    def run(supervisor, mode):
        desk.wait(seconds=10)
        assert not mode(None)
        engine = desk.engine()
        desk.work(engine)
        approve(approver("anna"))
        assert not mode(engine)
        desk.work(engine)
        return mode(engine)

    let_steps_ask(desk)
    desk.apply(signed())
    monkeypatch.setattr(Supervisor, "run", run)
    call_command("start", "close", "--wait")
    assert (desk.run("close").state, capsys.readouterr().err) == (State.SUCCEEDED, "")


def test_a_catch_up_that_is_interrupted_in_its_last_run_exits_with_1(desk, monkeypatch):
    desk.apply(entry("a", {"daily": {}}))
    desk.outcomes["a"] = State.RUNNING
    monkeypatch.setattr(Supervisor, "run", lambda *_: bool(desk.work(desk.engine())))
    with pytest.raises(SystemExit, match="1"):
        call_command("start", "a", "--from=2027-01-02", "--to=2027-01-02", "--wait")
    assert desk.run("a").state == State.RUNNING


@pytest.mark.parametrize("is_under_way", [True, False])
def test_an_answer_warns_only_if_nothing_takes_it_up(desk, capsys, is_under_way):
    let_steps_ask(desk)
    desk.apply(signed())
    approver("anna")
    if is_under_way:
        desk.work(desk.open_night()[1])
    else:
        desk.night()
    call_command("approve", desk.run("close").pk, user="anna")
    assert ("No engine is running" in capsys.readouterr().err) != is_under_way


@pytest.mark.parametrize("option", ["--dry-run", "--reason=late", "--with-dependents"])
def test_an_option_of_a_catch_up_is_named_when_a_single_start_has_it(desk, option):
    desk.apply(entry("a"))
    with pytest.raises(CommandError, match=f"^{option.partition('=')[0]} is only for a catch-up"):
        call_command("start", "a", option)
    assert not Run.objects.exists()
