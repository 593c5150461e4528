"""Time the home page with 10,000 entries and a million runs: python -m tests.execution.morning.measure"""

import os
import time
from datetime import timedelta
from statistics import median

import django

from tests.execution.plan.measure import fill


def take_last_night(day):
    """Half of that date's runs become its night run's, and one in 250 of those has failed."""
    from django.db.models import F

    from calendars.models import Entry
    from execution.models import Cursor, Night, Run

    night = Night.objects.create(date=day, host="measure", ended=Run.objects.latest("id").ended)
    codes = Cursor.objects.filter(kind="night").values("entry_code")
    runs = Run.objects.filter(date=day, entry_code__in=codes)
    runs.update(night=night, slot=day.isoformat())
    for run in runs.alias(rest=F("id") % 250).filter(rest=0) or runs[:20]:
        revision = Entry.objects.get(code=run.entry_code).revision
        Run.objects.filter(pk=run.pk).update(state="failed", message="No disk.", revision=revision)


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    import time_machine
    from django.contrib.auth.models import User
    from django.core.cache import cache
    from django.core.management import call_command
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    from execution import clock

    call_command("migrate", verbosity=0)
    time_machine.travel("2027-03-16T11:00:00+00:00").start()
    today = clock.now().date()
    fill(today)
    take_last_night(today - timedelta(1))
    client = Client(headers={"host": "localhost"})
    client.force_login(User.objects.create_superuser("operator1"))
    client.get("/admin/?date=2020-01-01")  # Loads the templates.
    for address in ("", f"?date={today}", "?date=2027-02-01", f"morning/{today - timedelta(1)}/succeeded/"):
        times = []
        cache.clear()
        for _ in range(6):
            with CaptureQueriesContext(connection) as queries:
                began = time.process_time()
                assert client.get(f"/admin/{address}").status_code == 200
                times.append(1000 * (time.process_time() - began))
        print(f"/admin/{address:30} first {times[0]:5.0f} ms, then {median(times[1:]):4.0f} ms, {len(queries)} queries")


if __name__ == "__main__":
    main()
