"""A Django project with one peer's app, and the default settings."""

import os

import dj_database_url

SECRET_KEY = "signs nothing that leaves the benchmark"
TIME_ZONE = "UTC"
INSTALLED_APPS = [os.environ["BENCHMARK_APP"]]
DATABASES = {"default": dj_database_url.config("BENCHMARK_DATABASE")}
Q_CLUSTER = {"orm": "default", "workers": int(os.environ["BENCHMARK_WORKERS"])}
