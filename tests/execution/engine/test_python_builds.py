"""A Python that was built against an old C library lacks newer calls, and from 3.14 on none forks by default."""

from tests.installation import nightly, script, wait_for

OTHER_BUILD = """
import multiprocessing, os, signal
optional = "memfd_create eventfd eventfd_read eventfd_write pidfd_open copy_file_range splice sched_getaffinity"
for name in [*optional.split(), "getrandom", "preadv", "pwritev", "statx", "unshare", "setns", "timerfd_create"]:
    vars(os).pop(name, None)
vars(signal).pop("pidfd_send_signal", None)
multiprocessing.set_start_method("forkserver")
"""
IN_PARALLEL = """
import multiprocessing, os
def double(n): return 2 * n
with multiprocessing.Pool(2) as pool:
    print(pool.map(double, [1, 2]), hasattr(os, "memfd_create"))
"""


def test_a_night_run_and_an_engine_work_on_such_a_python(site, tmp_path):
    (tmp_path / "build").mkdir()
    (tmp_path / "build" / "sitecustomize.py").write_text(OTHER_BUILD)
    site.env["PYTHONPATH"] += f":{tmp_path / 'build'}"
    site.apply(nightly("a", script(IN_PARALLEL), timeout="20s"), nightly("b"))
    assert site.night()["a"]["steps"][0]["output"] == "[2, 4] False\n"
    engine = site.engine()
    site.apply(nightly("c", schedules=[{"every": "1s"}]))
    wait_for(lambda: site.states("c").count("succeeded") > 1)
    engine.terminate()
    assert engine.wait(30) == 0
    assert "has died" not in engine.log.read_text()
