"""Functions that tasks name, and callers of the HTTP API."""

import json
from datetime import date
from decimal import Decimal

from django.test import Client

from schedcal.tasks import RetriableError, task

MODULES = {"SCHEDCAL_TASK_MODULES": "tests.programs"}


@task
def post_order(job, order: int, day: date | None = None, price: Decimal | None = None, urgent: bool = False, note=""):
    job.log(repr((order, day, price, urgent, note)), job.company, job.user)


@task
def post_at_third_attempt(job):
    if job.attempt < 3:
        raise RetriableError("The ledger is locked.")


@task
def post_in_vain(job, order: int):
    raise ValueError("The period is closed.")


@task
def tell_accounts(job, order: int):
    job.log(f"Order {order}: {job.error}")


@task
def hand_over(job):
    from schedcal.tasks import create_task

    create_task(post_order, {"order": 2})


def user_with(name, *roles, permissions=(), **more):
    from django.contrib.auth.models import Group, User

    from calendars.rights import all_permissions

    user = User.objects.create_user(name, **more)
    user.groups.set([Group.objects.get_or_create(name=role)[0] for role in roles])
    user.user_permissions.set([all_permissions()[each] for each in permissions])
    return user


def token_for(user, **options):
    from calendars.rights import Actor
    from execution.access import tokens

    return tokens.issue(user, Actor.local(), **options)


def browser_of(user):
    client = Client()
    client.force_login(user)
    return client


class Program:
    def __init__(self, user):
        self.token = token_for(user)

    def __call__(self, method, path, body=None, status=200, **headers):
        data = body if isinstance(body, str | bytes) else "" if body is None else json.dumps(body)
        headers = {"Authorization": f"Bearer {self.token}", **headers}
        response = Client().generic(method, f"/api/{path}", data, "application/json", headers=headers)
        assert response.status_code == status, response.content
        return response.json() if response.content else None


def fields_of(problem):
    return [error["field"] for error in problem["errors"]]
