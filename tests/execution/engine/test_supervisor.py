"""A standing engine, by the real clock."""

import time
from datetime import UTC, datetime, timedelta

from tests.installation import command, script, wait_for

NOTE_THE_TIME = script("import time; print(time.time())")


def soon(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat(timespec="milliseconds")


def timed(code, rule, *steps, **more):
    return {"code": code, "schedules": [rule], "steps": list(steps or [command("true")]), **more}


def test_an_entry_takes_effect_with_no_restart_and_never_runs_early(site):
    site.start("qcluster")
    wait_for(lambda: site.sql("select 1 from execution_engine"))
    site.apply(timed("tick", {"every": "1s"}, NOTE_THE_TIME), timed("once", {"once": {"at": soon(3)}}, NOTE_THE_TIME))
    wait_for(lambda: site.states("tick").count("succeeded") >= 3 and site.states("once") == ["succeeded"])
    site.apply(timed("tick", {"every": "1s"}, NOTE_THE_TIME, enabled=False))
    count = len(site.states("tick"))
    time.sleep(1.5)
    runs = site.runs()
    assert len(runs) == count + 1
    for run in (run for run in runs if run["state"] == "succeeded"):
        assert float(run["steps"][0]["output"]) >= datetime.fromisoformat(run["due"]).timestamp()


def test_two_engines_make_one_run_of_each_of_fifty_entries_due_together(site):
    site.engine()
    site.engine()
    at = soon(3)
    site.apply(*(timed(f"e{n}", {"once": {"at": at}}, command(f"echo {n} >> ran; sleep 0.1")) for n in range(50)))
    wait_for(lambda: site.sql("select count(*) from execution_run where state = 'succeeded'") == [(50,)], 60)
    assert sorted(map(int, (site.home / "ran").read_text().split())) == list(range(50))
    assert site.sql("select count(*), count(distinct engine_id) from execution_run") == [(50, 2)]


def test_a_start_up_schedule_fires_only_where_no_other_engine_serves_its_category(site):
    site.apply(
        *(timed(code, {"startup": {}}, category=code) for code in "AB"), categories=[{"code": "A"}, {"code": "B"}]
    )
    first = site.engine("--category", "A")
    wait_for(lambda: site.states("A") == ["succeeded"])
    assert site.states("B") == []
    second = site.engine()
    wait_for(lambda: site.states("B") == ["succeeded"])
    assert site.states("A") == ["succeeded"]
    first.kill(), second.kill(), first.wait(), second.wait()
    site.engine()
    wait_for(lambda: site.states("A") == site.states("B") == ["succeeded"] * 2)


def test_the_sniffer_interval_overrides_intervals_while_its_engine_is_the_latest(site):
    site.apply(timed("a", {"every": "24h", "start": soon(-60)}))
    assert (
        "CX_APP_SCHEDULE_SNIFFER_INTERVAL"
        in site.manage("engine", env={"CX_APP_SCHEDULE_SNIFFER_INTERVAL": "5"}, status=2).stderr
    )
    engine = site.engine(env={"CX_APP_SCHEDULE_SNIFFER_INTERVAL": "1s"})
    wait_for(lambda: site.states("a").count("succeeded") >= 2)
    tomorrow = datetime.now(UTC).date() + timedelta(days=2)
    assert "times, up to" in site.manage("pending", "--date", tomorrow).stdout
    engine.terminate()
    assert engine.wait(30) == 0
    site.engine()
    assert "times, up to" not in site.manage("pending", "--date", tomorrow).stdout


def test_an_engine_takes_a_night_run_that_was_asked_for(site):
    site.apply(timed("a", {"daily": {}}))
    site.engine()
    site.python("from execution.runs.nights import *; request_night('', None, Actor.local())")
    wait_for(lambda: site.sql("select 1 from execution_night where ended is not null"))
    assert site.states("a") == ["succeeded"]


def test_output_and_progress_can_be_read_while_a_step_runs(site):
    site.apply({"code": "a", "steps": [script("import time\nprint('half way'); job.progress(1, 2); time.sleep(60)")]})
    site.engine()
    site.manage("start", "a")
    wait_for(lambda: site.sql("select output, progress from execution_steplog") == [("half way\n", 0.5)])
