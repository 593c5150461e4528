"""Django's settings, from the environment or from `.env` in the data folder."""

import os
import zoneinfo
from pathlib import Path

import django_stubs_ext
import environ
import tzlocal
from django.core.exceptions import ImproperlyConfigured

from execution.databases import database_settings
from schedcal import home

django_stubs_ext.monkeypatch()

PACKAGE = Path(__file__).resolve().parent
SCHEDCAL_HOME = home.locate()

env = environ.Env()
if (SCHEDCAL_HOME / ".env").exists():
    env.read_env(SCHEDCAL_HOME / ".env", encoding="utf-8-sig")

DEBUG = False
SECRET_KEY = os.environ.get("SECRET_KEY") or home.signing_key(SCHEDCAL_HOME)
ALLOWED_HOSTS = [host.strip() for host in env.list("ALLOWED_HOSTS", default=["localhost", "127.0.0.1", "[::1]"])]

DATABASES = {
    "default": database_settings("DATABASE_URL", own=True, default_file=SCHEDCAL_HOME / "schedcal.sqlite"),
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

USE_TZ = True
USE_I18N = False
LANGUAGE_CODE = "en"
FORMAT_MODULE_PATH = "schedcal.formats"
TIME_ZONE_IS_CHOSEN = bool(os.environ.get("TIME_ZONE"))
TIME_ZONE = os.environ.get("TIME_ZONE") or tzlocal.get_localzone_name() or "UTC"
try:
    zoneinfo.ZoneInfo(TIME_ZONE)
except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
    raise ImproperlyConfigured(f"TIME_ZONE is {TIME_ZONE!r}, which is no time zone such as Europe/Berlin.") from None

SENDS_MAIL = bool(os.environ.get("EMAIL_URL"))
if SENDS_MAIL:
    vars().update(env.email_url_config(os.environ["EMAIL_URL"]))
EMAIL_TIMEOUT = 30
DEFAULT_FROM_EMAIL = os.environ.get("DEFAULT_FROM_EMAIL") or "schedcal@localhost"

SCHEDCAL_TASK_MODULES = os.environ.get("SCHEDCAL_TASK_MODULES", "").replace(",", " ").split()

INSTALLED_APPS = [
    "schedcal",
    "calendars",
    "execution",
    "schedcal.admin_config.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.contrib.humanize",
    "django_q",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "schedcal.middleware.viewers_time_zone",
]

ROOT_URLCONF = "schedcal.urls"
WSGI_APPLICATION = "schedcal.wsgi.application"
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000
DATA_UPLOAD_MAX_MEMORY_SIZE = 10 * 2**20

AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # Once installed they are inside the package, where APP_DIRS finds them.
        "DIRS": [] if (PACKAGE / "templates").exists() else [PACKAGE.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    },
]

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True
MEDIA_ROOT = SCHEDCAL_HOME / "files"

# django-q owns the worker pool. Schedule, order, retries, timeouts and history are ours: see docs/architecture.md.
Q_CLUSTER = {
    "name": "schedcal",
    "orm": "default",
    "scheduler": False,
    "save_limit": -1,
    "queue_limit": 0,
    "recycle": 0,
    "daemonize_workers": False,
    "guard_cycle": 0.5,
    "timeout": 60,
    "retry": 120,
    "log_level": "CRITICAL",
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(message)s", "datefmt": "%Y-%m-%d %H:%M:%S"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "loggers": {
        "django": {"handlers": ["console"], "level": "ERROR"},
        "schedcal": {"handlers": ["console"], "level": "INFO"},
        "execution": {"handlers": ["console"], "level": "INFO"},
    },
}
