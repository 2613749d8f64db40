"""The process that imports one upload: `python -m capacity.uploads.process ID ATTEMPT`.

It takes its memory with it when it ends, and a file that kills it leaves the worker standing.
"""

import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import django

from capacity.units import HOUR

# Its lease is renewed for as long as it lives, so one that hangs must end by itself.
_MAX_SECONDS = 6 * HOUR


def main(upload_id: int, attempt: int) -> None:
    signal.alarm(_MAX_SECONDS)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # when memory runs out, Linux takes this process first
    django.setup()
    from capacity.uploads import leases
    from capacity.uploads.importing import import_upload
    from capacity.uploads.models import Upload

    upload = Upload.objects.get(pk=upload_id)
    upload.attempts = attempt

    def keep_lease() -> None:
        try:
            while True:
                time.sleep(leases.LEASE_SECONDS / 6)
                leases.renew(upload)
        finally:
            os._exit(1)

    threading.Thread(target=keep_lease, daemon=True).start()
    with suppress(leases.LeaseLostError):
        import_upload(upload)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
