"""Times pruning and monitoring on a million runs: python -m tests.execution.retention.measure"""

import os
import threading
import time

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from django.core.management import call_command  # noqa: E402
from django.db import connection, transaction  # noqa: E402
from prometheus_client import generate_latest  # noqa: E402

from calendars.models import Site  # noqa: E402
from execution import clock, health  # noqa: E402
from execution.models import Run, StepLog  # noqa: E402
from execution.retention.pruning import prune  # noqa: E402
from schedcal.metrics import Figures  # noqa: E402

ENTRIES, DAYS = 2500, 400


def copy_first_row(model, rows, **given):
    fields = [field.column for field in model._meta.concrete_fields if not field.primary_key]
    columns, values = ", ".join(f'"{name}"' for name in fields), ", ".join(given.get(n, f't."{n}"') for n in fields)
    table = model._meta.db_table
    connection.cursor().execute(
        f"insert into {table} ({columns}) select {values} from ({rows}), {table} t where t.id = 1"
    )


def fill():
    now = clock.now()
    run = Run.objects.create(entry_code="e", state="succeeded", date=now.date(), due=now, ended=now)
    StepLog.objects.create(run=run, attempt=1, is_failure_step=False, position=0, started=now)
    numbers = f"with recursive s(n) as (select 0 union all select n + 1 from s limit {ENTRIES * DAYS}) select n from s"
    when = f"'now', '+1 hour', (n / {ENTRIES} - {DAYS}) || ' days'"
    state = "iif(n % 101, 'succeeded', 'failed')"
    copy_first_row(
        Run, numbers, entry_code=f"'e' || (n % {ENTRIES})", date=f"date({when})", ended=f"datetime({when})", state=state
    )
    runs = "select id as n, ended as at from execution_run where id > 1"
    copy_first_row(StepLog, runs, run_id="n", output="iif(at > datetime('now', '-90 days'), 'Done.', '')")


def timed(what, work):
    began = time.monotonic()
    result = work()
    print(f"{what}: {time.monotonic() - began:.2f} s. {result if what.startswith('Prun') else ''}")


def write_until(done, waits):
    while not done.wait(0.01):
        began = time.monotonic()
        with transaction.atomic():
            waits.append(time.monotonic() - began)


def main():
    call_command("migrate", verbosity=0)
    fill()
    timed("Health", health.check)
    timed("Metrics", lambda: generate_latest(Figures()))
    timed("Pruning with nothing to remove", prune)
    Site.current()
    Site.objects.update(keep_runs=f"{DAYS - 20}d")
    done, waits = threading.Event(), []
    threading.Thread(target=write_until, args=(done, waits), daemon=True).start()
    timed("Pruning twenty days", prune)
    done.set()
    print(f"Another writer waited at most {max(waits):.2f} s.")


main()
