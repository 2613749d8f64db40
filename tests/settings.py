"""The real settings, in a data folder of their own. TEST_DATABASE_URL runs the tests on PostgreSQL."""

import atexit
import os
import shutil
import tempfile

for _name in [name for name in os.environ if name.startswith(("TRIMTAB_", "NOMAD_")) or name == "REDIS_URL"]:
    del os.environ[_name]
os.environ["TRIMTAB_DATA_DIR"] = tempfile.mkdtemp(prefix="trimtab-")
os.environ["DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")
atexit.register(shutil.rmtree, os.environ["TRIMTAB_DATA_DIR"], ignore_errors=True)

from capacity.project.settings import *  # noqa: E402, F403

# Commands that tests start must not inherit these.
del os.environ["DATABASE_URL"]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
