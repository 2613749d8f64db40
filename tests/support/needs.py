import os

import pytest


def need(condition, what):
    """Skip for want of `what`. CI must have everything, so there it fails."""
    if condition:
        return
    if os.environ.get("CI") == "true":
        pytest.fail(f"needs {what}")
    pytest.skip(f"needs {what}")
