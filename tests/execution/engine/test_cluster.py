"""What we lean on in django-q. If a new version changes any of this, `execution/engine/cluster.py` must follow."""

import inspect

import psutil
from django.contrib import admin
from django_q import cluster, pusher, worker

from tests.installation import script, wait_for


def test_the_sentinel_pings_the_broker_before_it_starts_anyone():
    source = inspect.getsource(cluster.Sentinel.start)
    assert source.index("self.broker.ping()") < source.index("self.spawn_cluster()")


def test_the_pool_size_is_read_when_the_sentinel_starts():
    assert "self.pool_size = Conf.WORKERS" in inspect.getsource(cluster.Sentinel.__init__)


def test_the_pusher_asks_the_broker_and_a_worker_announces_itself():
    assert "broker.dequeue()" in inspect.getsource(pusher.pusher)
    assert "post_spawn.send" in inspect.getsource(worker.worker)


def test_its_admin_pages_are_gone():
    assert not [model for model in admin.site._registry if model._meta.app_label == "django_q"]


def test_a_step_runs_below_a_worker_of_the_cluster_and_django_q_stores_nothing(site):
    who = "import multiprocessing, os\nprint(os.getppid(), multiprocessing.current_process().name)\n"
    in_parallel = "def double(n): return 2 * n\nwith multiprocessing.get_context('fork').Pool(2) as pool:\n"
    in_parallel += " print(pool.map(double, [1, 2]))"
    site.apply({"code": "a", "steps": [script(who + in_parallel)]})
    engine = site.engine("--workers", 2)
    site.manage("start", "a", "--wait")
    parent, name, doubled = site.runs()[0]["steps"][0]["output"].split(maxsplit=2)
    (sentinel,) = wait_for(lambda: [child for child in psutil.Process(engine.pid).children() if child.children()])
    assert psutil.Process(int(parent)).ppid() == sentinel.pid
    assert name.startswith("Process-")
    assert doubled == "[2, 4]\n"
    assert site.sql("select (select count(*) from django_q_task), (select count(*) from django_q_ormq)") == [(0, 0)]
