"""Debian's real Prometheus on loopback, holding series that a test wrote.

series = Series(folder)
series.add("up", {"instance": "n1"}, times, 1)
with prometheus(series.write_blocks()) as url:
    ...
"""

import json
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tests.support.needs import need
from tests.support.site import free_port, wait_for


class Series:
    def __init__(self, folder):
        need(shutil.which("prometheus") and shutil.which("promtool"), "Debian's prometheus")
        self._text, self._blocks = folder / "series.txt", folder / "blocks"

    def add(self, metric, labels, times, values):
        name = metric + "{" + ",".join(f"{name}={json.dumps(value)}" for name, value in labels.items()) + "}"
        pairs = zip(np.asarray(times).tolist(), np.broadcast_to(values, len(times)).tolist(), strict=True)
        self._write("".join(f"{name} {value} {time}\n" for time, value in pairs))

    def write_blocks(self):
        self._write("# EOF\n")
        command = ["promtool", "tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=2000h", "--quiet"]
        subprocess.run([*command, self._text, self._blocks], check=True)
        self._text.unlink()
        return self._blocks

    def _write(self, lines):
        with self._text.open("a") as file:
            file.write(lines)


@contextmanager
def prometheus(blocks, *flags, web_config=None):
    """It scrapes nothing, and works on a copy of the blocks."""
    address = f"127.0.0.1:{free_port()}"
    with TemporaryDirectory(prefix="prometheus-") as folder, Path(folder, "log").open("w") as log:
        shutil.copytree(blocks, f"{folder}/data")
        command = ["prometheus", "--config.file=/dev/null", f"--web.listen-address={address}", *flags]
        command += [f"--storage.tsdb.path={folder}/data", "--storage.tsdb.retention.time=10y"]
        command += [f"--web.config.file={web_config}"] if web_config else []
        with subprocess.Popen(command, stdout=log, stderr=log) as process:
            try:
                wait_for(lambda: _is_ready(process, Path(log.name).read_text()))
                yield f"http://{address}"
            finally:
                process.kill()


def _is_ready(process, text):
    assert process.poll() is None, text
    return "ready to receive web requests" in text
