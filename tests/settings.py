"""The product's settings, kept away from the real data folder and from whatever the developer's shell has set."""

import atexit
import os
import shutil
import tempfile

for name in list(os.environ):
    if name.startswith(("SCHEDCAL_", "CX_")) or name in ("DATABASE_URL", "EMAIL_URL", "ALLOWED_HOSTS"):
        del os.environ[name]
os.environ["SCHEDCAL_HOME"] = tempfile.mkdtemp(prefix="schedcal-tests-")
os.environ["TIME_ZONE"] = "Europe/Berlin"
os.environ["SCHEDCAL_TASK_MODULES"] = "tests.functions"
# No test reaches this machine's own printers.
os.environ["CUPS_SERVER"] = os.environ["SCHEDCAL_HOME"] + "/no-cups"
# Nor does one need a public authority, and reading them all would slow every connection to MariaDB.
os.environ["SSL_CERT_FILE"] = os.devnull
atexit.register(shutil.rmtree, os.environ["SCHEDCAL_HOME"], ignore_errors=True)

from schedcal.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
