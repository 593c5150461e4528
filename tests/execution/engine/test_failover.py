"""PostgreSQL is read-only for a while, as in a failover."""

import os

import pytest

from tests.execution.engine.faults import gate, tree
from tests.installation import command, nightly, wait_for

OPS = "ops@example.org"


@pytest.fixture
def server(own_server):
    return own_server or pytest.skip("This fault is PostgreSQL's, and is tested with --postgresql.")


def wait_for_refusals(process, count):
    """Each of its processes complains once."""
    wait_for(lambda: process.log.read_text().count("read-only") >= count or process.poll() is not None)
    assert process.poll() is None, process.log.read_text()


def test_a_night_goes_on_and_its_results_are_saved_afterwards(server, site):
    site.apply(
        nightly("ends", gate("ends"), command("true")), nightly("lasts", gate("lasts")), nightly("z", sequence=200)
    )
    night = site.start("nightrun")
    wait_for(lambda: (site.home / "ends.began").exists() and (site.home / "lasts.began").exists())
    with server.read_only():
        (site.home / "ends.go").touch()
        wait_for_refusals(night, 2)
        assert site.states("ends") == ["running"]
    (site.home / "lasts.go").touch()
    assert night.wait(30) == 0
    assert night.log.read_text().endswith(": 3 succeeded.\n")
    assert {(site.home / name).read_text() for name in ("ends.began", "lasts.began")} == {"x\n"}


def test_commands_that_start_meanwhile_wait(server, site):
    site.apply(nightly("a"), {"code": "b", "steps": [command("true")]})
    with server.read_only():
        started = [site.start("nightrun"), site.start("start", "b", "--wait")]
        for process in started:
            wait_for_refusals(process, 1)
    assert [process.wait(30) for process in started] == [0, 0]
    assert site.states("a") == site.states("b") == ["succeeded"]


def test_the_sniffer_takes_the_slot_afterwards_in_the_same_cluster(server, site):
    site.apply({"code": "a", "schedules": [{"every": "1s"}], "steps": [command("true")]})
    engine = site.engine("--workers", 1)
    wait_for(lambda: "succeeded" in site.states("a"))
    sentinel = next(member for member in tree(engine)[1:] if member.children())
    with server.read_only():
        wait_for_refusals(engine, 2)
        count = site.states("a").count("succeeded")
    wait_for(lambda: site.states("a").count("succeeded") > count + 1)
    assert sentinel.is_running()
    assert "Traceback" not in engine.log.read_text()


def test_a_message_that_is_being_sent_is_recorded_afterwards_and_the_next_goes_out(server, site, smtp):
    site.env |= smtp.env
    (site.home / "files").mkdir(exist_ok=True)
    os.mkfifo(slow := site.home / "files/slow.csv")
    site.python(
        "from execution.systems import mail\n"
        f"mail.send_later(None, '{OPS}', 'First', '', ['slow.csv']); mail.send_later(None, '{OPS}', 'Second', '')"
    )
    engine = site.engine("--workers", 1)
    wait_for(lambda: site.sql("select 1 from execution_message where state = 'sending'"))
    with server.read_only():
        slow.write_text("a")
        wait_for_refusals(engine, 2)
    wait_for(lambda: site.sql("select distinct state from execution_message") == [("sent",)])
    assert smtp.subjects == ["First", "Second"]
    assert "Traceback" not in engine.log.read_text()


CUT_AS_THEY_START = """
from contextlib import suppress
from django.core.management import call_command
from django.db import connection
from execution.engine.supervisor import Supervisor

Supervisor.run = lambda self, mode: True
for arguments in (["engine"], ["nightrun"], ["nightrun", "--repair"], ["start", "b"]):
    with suppress(Exception):
        connection.ensure_connection()
        connection.connection.execute("select pg_terminate_backend(pg_backend_pid())")
    connection.health_check_done = True
    call_command(*arguments)
"""


def test_a_command_whose_connection_is_cut_as_it_starts_connects_again(site, server):
    site.apply({"code": "b", "steps": [command("true")]})
    said = site.python(CUT_AS_THEY_START)
    assert ("The engine is running" in said, "nothing was due" in said, "nothing was run" in said) == (True,) * 3
    assert site.states("b") == ["waiting"]
