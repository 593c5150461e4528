"""APScheduler with its SQL job store. It learns of jobs only in its own process, so this one also runs them."""

import os
import pickle
from datetime import UTC, datetime

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.background import BackgroundScheduler

from benchmarks.job import mark
from benchmarks.peers.answering import answer

store = SQLAlchemyJobStore(os.environ["BENCHMARK_DATABASE"].replace("postgres://", "postgresql+psycopg://"))
scheduler = BackgroundScheduler(
    jobstores={"default": store},
    executors={"default": ThreadPoolExecutor(int(os.environ["BENCHMARK_WORKERS"]))},
    # By default it drops a job that is a second late, which is much of a burst.
    job_defaults={"misfire_grace_time": None},
    timezone=UTC,
)


def install() -> None:
    scheduler.start(paused=True)


def resume() -> None:
    scheduler.resume()


def add_once(jobs: dict[str, float]) -> None:
    for name, due in jobs.items():
        scheduler.add_job(mark, "date", [name], run_date=datetime.fromtimestamp(due, UTC))


def add_daily(times: list[tuple[int, int]]) -> None:
    """`add_job` commits each job, so it makes one for each time of day, and the others are copies."""
    patterns = {}
    with store.engine.connect() as connection:
        for hour, minute in set(map(tuple, times)):
            job = scheduler.add_job(mark, "cron", ["daily"], hour=hour, minute=minute)
            patterns[hour, minute] = job.__getstate__()
        connection.execute(store.jobs_t.delete())
        for number, (hour, minute) in enumerate(times):
            state = patterns[hour, minute] | {"id": f"daily{number}"}
            row = {"next_run_time": state["next_run_time"].timestamp(), "job_state": pickle.dumps(state)}
            connection.execute(store.jobs_t.insert(), {"id": state["id"], **row})
        connection.commit()


if __name__ == "__main__":
    answer(install, resume, add_once, add_daily)
