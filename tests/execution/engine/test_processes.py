import os
import signal
import subprocess

from execution.engine import processes


def test_clearing_up_after_a_dead_engine_leaves_its_watchdog_to_end_the_cluster(monkeypatch):
    cluster = subprocess.Popen(["sleep", "30"], process_group=0)
    mark = f"dead engine {os.getpid()}"
    monkeypatch.setenv(processes.MARK, mark)
    step = subprocess.Popen(["sleep", "30"])
    lifeline, engines_end = os.pipe()
    watchdog = processes.watchdog(lifeline, "USR1", group=cluster.pid)
    processes.kill_marked(mark)
    for number in (lifeline, engines_end):
        os.close(number)
    assert [each.wait(10) for each in (step, cluster, watchdog)] == [-signal.SIGKILL, *[-signal.SIGUSR1] * 2]
