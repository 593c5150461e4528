"""Django's settings, from the environment or from `.env` in the data folder."""

import importlib.util
import os
import zoneinfo
from datetime import timedelta
from pathlib import Path
from typing import Any

import django_stubs_ext
import tzlocal
from django.core.exceptions import ImproperlyConfigured

from execution.systems.databases import database_settings
from schedcal import env_file, home, security
from schedcal.mail_login import login_settings
from schedcal.mail_url import mail_settings

django_stubs_ext.monkeypatch()

PACKAGE = Path(__file__).resolve().parent
SCHEDCAL_HOME = home.locate()
env_file.load(SCHEDCAL_HOME / ".env")

DEBUG = False
SECRET_KEY = os.environ.get("SECRET_KEY") or home.signing_key(SCHEDCAL_HOME)
# The address at which users open the site, for links in mail.
SCHEDCAL_URL = os.environ.get("SCHEDCAL_URL", "").strip().rstrip("/").removesuffix("/admin")
ALLOWED_HOSTS = os.environ.get("ALLOWED_HOSTS", "").replace(",", " ").split() or ["localhost", "127.0.0.1", "[::1]"]

DATABASES = {
    "default": database_settings("DATABASE_URL", own=True, default_file=SCHEDCAL_HOME / "schedcal.sqlite"),
}
DATABASE_CONNECTION_POOLING = False  # For mssql-django: a step must not inherit the connection of another.
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Zones come from the package tzdata alone, so that every machine has the same, and an upgrade brings new ones.
zoneinfo.reset_tzpath([])
zoneinfo.ZoneInfo.clear_cache()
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
EMAIL_TIMEOUT = 30
DEFAULT_FROM_EMAIL = os.environ.get("DEFAULT_FROM_EMAIL") or "schedcal@localhost"
SCHEDCAL_MAIL_OAUTH: dict[str, Any] | None = None
# The sender of every mail, if the site has a fixed one.
SCHEDCAL_MAIL_SENDER = ""
if SENDS_MAIL:
    _server = mail_settings(os.environ["EMAIL_URL"])
    vars().update(_server | login_settings(_server, os.environ))

SCHEDCAL_OIDC = {
    name: os.environ.get(f"SCHEDCAL_OIDC_{name}", "").strip() or default
    for name, default in [
        ("ISSUER", ""),
        ("CLIENT_ID", ""),
        ("CLIENT_SECRET", ""),
        ("GROUPS_CLAIM", "groups"),
        ("SCOPES", "openid profile email"),
    ]
}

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
    "axes",
]

MIDDLEWARE = [
    "schedcal.health.healthz",
    "schedcal.api.serving.refusals_as_problems",
    "django.middleware.security.SecurityMiddleware",
    "schedcal.security.content_security_policy",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "schedcal.login.session.meeting_demands",
    "schedcal.middleware.viewers_time_zone",
    "schedcal.middleware.explaining_buttons",
    "schedcal.list_filters.KeepListFilters",
    "schedcal.security.on_record",
    "schedcal.kept_input.through_the_login",
    "schedcal.submissions.taking_effect_once",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "schedcal.urls"
WSGI_APPLICATION = "schedcal.wsgi.application"
CSRF_FAILURE_VIEW = "schedcal.kept_input.csrf_failure"
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000
DATA_UPLOAD_MAX_MEMORY_SIZE = 10 * 2**20

SCHEDCAL_BEHIND_HTTPS = security.https_proxy()
if SCHEDCAL_BEHIND_HTTPS:
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    # Monitors on the host ask this past the proxy.
    SECURE_REDIRECT_EXEMPT = [r"^metrics$"]

AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "schedcal.withheld_rights.WithheldRights",
    "django.contrib.auth.backends.ModelBackend",
    "schedcal.included_rights.IncludedRights",
]
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_ENABLE_ADMIN = AXES_VERBOSE = False
AXES_HANDLER = "schedcal.lockout.Handler"
AXES_LOCKOUT_CALLABLE = "schedcal.lockout.refuse"

AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
] + [{"NAME": "schedcal.lockout.NewPassword"}]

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
# As an installed app, django-ninja would be imported by every command and engine, just for its docs page's files.
if _ninja := importlib.util.find_spec("ninja"):
    STATICFILES_DIRS = [Path(str(_ninja.origin)).parent / "static"]
WHITENOISE_USE_FINDERS = True
MEDIA_ROOT = home.files_folder(SCHEDCAL_HOME)
# A shared folder lies outside the private data folder. Its group may hold the accounts of other machines.
FILE_UPLOAD_PERMISSIONS, FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o660, 0o770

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
        "axes": {"handlers": ["console"], "level": "ERROR"},
        "schedcal": {"handlers": ["console"], "level": "INFO"},
        "execution": {"handlers": ["console"], "level": "INFO"},
    },
}
