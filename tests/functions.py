"""Functions that tests schedule."""

import os
from datetime import date
from decimal import Decimal
from pathlib import Path

from schedcal.tasks import task


@task
def typed(job, day: date, amount: Decimal, code: str = "", times: int = 1, anything=None):
    job.log(repr((day, amount, code, times, anything)))
    return "All arrived."


@task
def make_a_mess(job):
    os.chdir("/")
    os.umask(0o777)
    cursor = job.source("erp").cursor()
    cursor.execute("begin")
    cursor.execute("insert into note values ('never committed')")
    job.log(os.getpid())


@task()
def set_a_variable(job):
    os.environ["LEFT_BEHIND"] = "yes"


@task
def look_around(job):
    notes = job.source("erp").cursor().execute("select count(*) from note").fetchone()[0]
    job.log(os.getpid(), Path.cwd(), os.environ.get("LEFT_BEHIND"), notes, os.umask(0) == 0o777)
