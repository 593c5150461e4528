"""django-q2's own `Schedule`, with its ORM broker."""

from datetime import UTC, datetime, timedelta

import django
from django.core.management import call_command

from benchmarks.peers.answering import answer

django.setup()

from django_q.models import Schedule  # noqa: E402
from django_q.tasks import async_task  # noqa: E402

JOB = "benchmarks.job.mark"


def install() -> None:
    call_command("migrate", verbosity=0)


def enqueue(names: list[str]) -> None:
    for name in names:
        async_task(JOB, name)


def add_once(jobs: dict[str, float]) -> None:
    _store(Schedule.ONCE, {name: datetime.fromtimestamp(due, UTC) for name, due in jobs.items()})


def add_daily(times: list[tuple[int, int]]) -> None:
    now = datetime.now(UTC)
    today = (now.replace(hour=hour, minute=minute) for hour, minute in times)
    _store(Schedule.DAILY, {f"daily{number}": at + timedelta(days=at < now) for number, at in enumerate(today)})


def _store(kind: str, jobs: dict[str, datetime]) -> None:
    Schedule.objects.bulk_create(
        (Schedule(name=name, func=JOB, args=repr(name), schedule_type=kind, next_run=at) for name, at in jobs.items()),
        batch_size=1000,
    )


if __name__ == "__main__":
    answer(install, enqueue, add_once, add_daily)
