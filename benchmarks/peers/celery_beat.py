"""Celery's app, and its schedules in django-celery-beat's tables."""

import json
from datetime import UTC, datetime

import django
from celery import Celery
from django.core.management import call_command
from django.db import transaction

from benchmarks.job import mark
from benchmarks.peers.answering import answer

django.setup()

from django_celery_beat.models import ClockedSchedule, CrontabSchedule, PeriodicTask, PeriodicTasks  # noqa: E402

app = Celery()
app.task(mark, name="mark")


def install() -> None:
    call_command("migrate", verbosity=0)


@transaction.atomic
def add_once(jobs: dict[str, float]) -> None:
    create = ClockedSchedule.objects.create
    clocks = {due: create(clocked_time=datetime.fromtimestamp(due, UTC)) for due in set(jobs.values())}
    _store({name: {"clocked": clocks[due], "one_off": True} for name, due in jobs.items()})


@transaction.atomic
def add_daily(times: list[tuple[int, int]]) -> None:
    create = CrontabSchedule.objects.create
    crontabs = {(hour, minute): create(hour=hour, minute=minute) for hour, minute in set(map(tuple, times))}
    _store({f"daily{number}": {"crontab": crontabs[hour, minute]} for number, (hour, minute) in enumerate(times)})


def _store(schedules: dict[str, dict[str, object]]) -> None:
    tasks = (PeriodicTask(name=name, task="mark", args=json.dumps([name]), **when) for name, when in schedules.items())
    PeriodicTask.objects.bulk_create(tasks, batch_size=1000)
    PeriodicTasks.update_changed()


if __name__ == "__main__":
    answer(install, add_once, add_daily)
