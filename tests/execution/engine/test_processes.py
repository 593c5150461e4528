import os
import signal
import subprocess

import psutil

from execution.engine import processes
from tests.installation import wait_for


def test_clearing_up_after_a_dead_engine_leaves_its_watchdog_to_end_the_cluster(monkeypatch):
    cluster = subprocess.Popen(["sleep", "30"], process_group=0)
    mark = f"dead engine {os.getpid()}"
    monkeypatch.setenv(processes.MARK, mark)
    step = subprocess.Popen(["sleep", "30"])
    lifeline, engines_end = os.pipe()
    watchdog = processes.watchdog(lifeline, "USR1", group=cluster.pid)
    # A program that has only just been started shows no environment yet.
    wait_for(lambda: all(psutil.Process(each.pid).environ() for each in (step, watchdog)))
    processes.kill_marked(mark)
    for number in (lifeline, engines_end):
        os.close(number)
    assert [each.wait(10) for each in (step, cluster, watchdog)] == [-signal.SIGKILL, *[-signal.SIGUSR1] * 2]
