"""A Django project with one peer's app, and the default settings."""

import os

import dj_database_url

SECRET_KEY = "signs nothing that leaves the benchmark"
TIME_ZONE = "UTC"
INSTALLED_APPS = [os.environ["BENCHMARK_APP"]]
DATABASES = {"default": dj_database_url.config("BENCHMARK_DATABASE")}
Q_CLUSTER = {"orm": "default", "workers": int(os.environ["BENCHMARK_WORKERS"])}

# A new login to PostgreSQL for every job would cost more than all the rest, and schedcal keeps its connections too.
if "postgresql" in DATABASES["default"]["ENGINE"]:
    DATABASES["default"]["CONN_MAX_AGE"] = None
elif "django_q" in INSTALLED_APPS:
    # schedcal's own options. Without them, a burst brings hundreds of "database is locked" errors.
    DATABASES["default"]["OPTIONS"] = {
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
    }
