"""The demo firm's own functions, as a firm would write them."""

import random

from django.db import transaction

from execution.job import Job
from schedcal.demo import business
from schedcal.tasks import task


@task
def fetch_rates(job: Job) -> None:
    """Stands in for a bank: each date has its own made-up rates."""
    chance = random.Random(job.date.toordinal())
    rates = [
        (job.date, currency, rate if currency == "EUR" else round(rate * chance.uniform(0.99, 1.01), 4))
        for currency, rate in business.PER_EURO.items()
    ]
    with job.source("erp").cursor() as cursor:
        cursor.executemany("insert or replace into rate values (%s, %s, %s)", rates)
    job.count("rates", len(rates))


@task
def collect_web_orders(job: Job, most: int = 2) -> None:
    """Stands in for a web shop."""
    chance, source = random.Random(job.run_id), job.source("erp")
    orders = chance.randint(0, most)
    with transaction.atomic(using=source.alias):
        for _ in range(orders):
            business.take_order(source.connection.cursor(), job.date, chance)
    job.count("orders", orders)
