"""Time a month's plan with 10,000 entries and a million runs: python -m tests.execution.plan.measure"""

import os
import time
from datetime import timedelta
from statistics import median

import django

ENTRIES, DAYS = 10_000, 100
RUNS = """
    insert into execution_run ({columns}) select {values} from execution_run pattern, calendars_entry entry
    where pattern.id = %s order by entry.id
"""


def schedule(number):
    """Half run at night. The others share 96 times of day, 28 monthly dates and four dense rules."""
    at = f"{number // 10 % 96 // 4:02}:{number // 10 % 4 * 15:02}"
    if number % 500 == 9:
        return [{"every": "5s"}, {"every": "5min"}, {"cron": "* * * * *"}, {"cron": "*/5 6-20 * * 1-5"}][
            number // 500 % 4
        ]
    if number % 10 < 5:
        return {"daily": {}} if number % 10 else {"weekly": {"weekdays": ["sun"]}}
    return {"daily": {"at": at}} if number % 10 < 9 else {"monthly": {"at": "06:00", "day": number // 10 % 28 + 1}}


def fill(today):
    from django.db import connection, transaction

    from execution import clock
    from execution.models import Run
    from tests.desk import OPERATOR, calendar_file, entry

    entries = [
        entry(f"job{number}", schedule(number), category="ABC"[number % 3], sequence=number % 17 * 10)
        for number in range(ENTRIES)
    ]
    site = {"night_window": "22:00-05:00", "holidays": "DE-HH"}
    calendar_file.apply({"site": site, "categories": [{"code": code} for code in "ABC"], "entries": entries}, OPERATOR)
    columns = [field.column for field in Run._meta.fields if field.name != "id"]
    own = {"entry_code": "entry.code", "name": "entry.name", "category": "entry.category_id"}
    values = ", ".join(own.get(column, f'pattern."{column}"') for column in columns)
    for back in range(DAYS, 0, -1):
        started = clock.now() - timedelta(days=back)
        with transaction.atomic(), connection.cursor() as cursor:
            times = {"date": today - timedelta(back), "started": started, "ended": started + timedelta(seconds=4)}
            pattern = Run.objects.create(name="pattern", state="succeeded", **times)
            cursor.execute(RUNS.format(columns=", ".join(f'"{each}"' for each in columns), values=values), [pattern.pk])


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    import time_machine
    from django.contrib.auth.models import User
    from django.core.management import call_command
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    from execution import clock

    call_command("migrate", verbosity=0)
    time_machine.travel("2027-03-16T11:00:00+00:00").start()
    fill(clock.now().date())
    client = Client(headers={"host": "localhost"})
    client.force_login(User.objects.create_superuser("operator1"))
    for query in ("date=2027-04-01", "", "date=2027-02-01", "category=A", "length=30min", "view=week", "view=day"):
        times = []
        for _ in range(6):
            with CaptureQueriesContext(connection) as queries:
                began = time.process_time()
                assert client.get(f"/admin/plan/?{query}").status_code == 200
                times.append(1000 * (time.process_time() - began))
        print(f"?{query:18} first {times[0]:5.0f} ms, then {median(times[1:]):4.0f} ms, {len(queries)} queries")


if __name__ == "__main__":
    main()
