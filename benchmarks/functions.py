"""The job as schedcal's `python` steps call it."""

from benchmarks import job as body
from execution.steps.job import Job
from schedcal.tasks import task


@task
def mark(job: Job, name: str) -> None:
    body.mark(name)
