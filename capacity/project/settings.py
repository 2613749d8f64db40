"""Everything that differs between sites comes from the environment; docs/settings.md lists it."""

import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, urlsplit

import django_stubs_ext
import environ

from capacity.errors import UserError
from capacity.project.data_dir import broker_socket, data_dir, secret_key
from capacity.project.sqlite import sqlite_database

django_stubs_ext.monkeypatch()
env = environ.Env()


def whole_number(name: str, default: int, least: int) -> int:
    text = env.str(name, "") or str(default)
    if not text.isdecimal() or int(text) < least:
        raise UserError(f"{name} must be a whole number of at least {least}, not {text!r}.")
    return int(text)


def checked_url(name: str, schemes: tuple[str, ...], example: str) -> str:
    """The message leaves the value out, since it may hold a password."""
    text = os.environ.get(name, "")
    with suppress(ValueError):
        if not text or ((url := urlsplit(text)).scheme in schemes and url.port != 0 and "://" in text):
            return text
    raise UserError(f"{name} must look like {example}, with any special characters percent-encoded.")


DATA_DIR = data_dir()
SECRET_KEY = env.str("TRIMTAB_SECRET_KEY", "") or secret_key(DATA_DIR)
DEBUG = env.bool("TRIMTAB_DEBUG", False)
SIMULATED = env.bool("TRIMTAB_SIMULATED", False)

RAW_DAYS = whole_number("TRIMTAB_RAW_DAYS", 15, least=1)
HISTORY_DAYS = whole_number("TRIMTAB_HISTORY_DAYS", max(400, RAW_DAYS), least=RAW_DAYS)
COMPACT_SECONDS = whole_number("TRIMTAB_COMPACT_SECONDS", 300, least=1)
# A demo must not touch the cluster that its user's shell points at.
NOMAD = {name: value for name, value in os.environ.items() if name.startswith("NOMAD_") and not SIMULATED}

PUBLIC_URL = checked_url("TRIMTAB_PUBLIC_URL", ("http", "https"), "https://trimtab.example.com").rstrip("/")
_public = urlsplit(PUBLIC_URL)
if PUBLIC_URL and (not _public.hostname or "@" in _public.netloc or not PUBLIC_URL.endswith(f"//{_public.netloc}")):
    raise UserError("TRIMTAB_PUBLIC_URL must be a scheme, a host and perhaps a port, with no path or user name.")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("TRIMTAB_ALLOWED_HOSTS", default=[])]
if _public.hostname:
    ALLOWED_HOSTS.append(f"[{_public.hostname}]" if ":" in _public.hostname else _public.hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]

BEHIND_TLS_PROXY = _public.scheme == "https"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = BEHIND_TLS_PROXY
if BEHIND_TLS_PROXY:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = _public.netloc
    SECURE_HSTS_SECONDS = 365 * 86400
# HSTS for subdomains and preloading would bind hosts that are not Trimtab's.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
# Cookies ignore ports, so a demo must not sign its user out of the real site.
SESSION_COOKIE_NAME = "trimtab_demo_session" if SIMULATED else "trimtab_session"

if checked_url("DATABASE_URL", ("postgres", "postgresql"), "postgres://USER:PASSWORD@HOST/NAME"):
    DATABASES = {"default": env.db()}
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 10)
else:
    DATABASES = {"default": sqlite_database(DATA_DIR / "trimtab.sqlite3")}
DATABASES["default"] |= {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "whitenoise.runserver_nostatic",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_filters",
    "django_htmx",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "capacity.accounts",
    "capacity.fleet",
    "capacity.alerts",
    "capacity.cluster",
    "capacity.history",
    "capacity.recommendations",
    "capacity.planning",
    "capacity.uploads",
    "enforcement.changes",
]
# Takes a node, its status and the reply, into which it puts the node's orders.
ORDER_EXCHANGE = "enforcement.changes.routes.live.exchange.exchange"

MIDDLEWARE = [
    "capacity.project.middleware.trust_tls_proxy",
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.gzip.GZipMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "capacity.project.middleware.content_security_policy",
    "django_htmx.middleware.HtmxMiddleware",
]
ROOT_URLCONF = "capacity.project.urls"
WSGI_APPLICATION = "capacity.project.wsgi.application"

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "/"

# A wheel carries templates/ and static/ beside this file; a checkout has them at its top.
_here = Path(__file__).resolve().parent
ASSETS_DIR = _here if (_here / "templates").is_dir() else _here.parent.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
STATICFILES_FINDERS = [
    "django.contrib.staticfiles.finders.FileSystemFinder",
    "django.contrib.staticfiles.finders.AppDirectoriesFinder",
    "capacity.project.plotly_finder.PlotlyFinder",
]
WHITENOISE_USE_FINDERS = True
WHITENOISE_IMMUTABLE_FILE_TEST = r"^/static/plotly-"

TIME_ZONE = "UTC"
USE_I18N = False

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "capacity.accounts.authentication.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["capacity.accounts.access.HasRole"],
    "DEFAULT_PARSER_CLASSES": [
        "capacity.project.parsers.JSONParser",
        "rest_framework.parsers.FormParser",
        "rest_framework.parsers.MultiPartParser",
    ],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "capacity.project.api.Pagination",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "capacity.project.api.exception_handler",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Trimtab",
    "DESCRIPTION": "Amounts are cores and bytes. `null` is unmeasured or undeclared; 0 is measured.",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": ["capacity.accounts.access.HasRole"],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
    "ENUM_NAME_OVERRIDES": {
        "AlertKind": "capacity.alerts.models.Kind",
        "WorkloadKind": "capacity.fleet.models.Kind",
        "ChangeState": "enforcement.changes.models.State",
        "PlanState": "capacity.planning.models.State",
        "ImportState": "capacity.uploads.models.State",
        "StepState": "enforcement.changes.models.StepState",
    },
}

_redis_url = checked_url("REDIS_URL", ("redis", "rediss", "redis+socket"), "redis://:PASSWORD@HOST:6379/0")
CELERY_BROKER_URL = _redis_url or f"redis+socket://{quote(str(broker_socket(DATA_DIR)))}"
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_connect_timeout": 2}
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
# No task is acknowledged late, so this only silences a warning.
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = True
# Each task looks in the database for what is due, so a lost or repeated message does no harm.
CELERY_BEAT_SCHEDULE = {
    task: {"task": task, "schedule": seconds, "options": {"expires": seconds}}
    for task, seconds in {
        "enforcement.changes.tasks.advance_changes": 2,
        "enforcement.changes.tasks.watch_changes": 3,
        "enforcement.changes.tasks.review_changes": 10,
        "capacity.history.tasks.compact": min(30, COMPACT_SECONDS),
        "capacity.history.tasks.summarise": min(30, COMPACT_SECONDS),
        "capacity.recommendations.tasks.refresh": min(15, COMPACT_SECONDS),
        "capacity.uploads.tasks.import_next": 10,
        "capacity.planning.tasks.run_plans": 10,
        "capacity.cluster.tasks.sync_inventory": 30,
        "capacity.cluster.tasks.forget_allocations": 3600,
        "capacity.fleet.tasks.retire": 60,
        "capacity.history.tasks.expire": 600,
        "capacity.planning.tasks.add_up_days": 300,
        "capacity.accounts.tasks.forget_expired": 3600,
    }.items()
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "capacity.project.logs.Formatter",
            "format": "{asctime} {levelname} {name}: {message}",
            "style": "{",
        }
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"django": {"handlers": [], "level": "ERROR"}},
}
