"""With the real web server, worker and beat."""

from contextlib import suppress

import psutil

from tests.capacity.uploads.files import usage_text
from tests.support.site import Site, wait_for


def importing_process(site):
    for process in site.processes():
        with suppress(psutil.NoSuchProcess):
            if "capacity.uploads.process" in process.cmdline():
                return process
    return None


def test_an_import_that_is_killed_halfway_begins_again():
    text = usage_text(workloads=[f"w{number}" for number in range(400)])
    with Site("--no-agent") as site:
        api = site.api(site.token("admin"))
        worker = site.child("worker")
        path = f"imports/{api.post('imports/', files={'file': ('usage.csv', text)}).json()['id']}/"
        wait_for(lambda: api.get("workloads/").json()["count"])
        importing_process(site).kill()
        wait_for(lambda: api.get(path).json()["finished_at"], 180)
        status = api.get(path).json()
        assert (status["state"], status["attempts"], status["rows_imported"]) == ("done", 2, 400 * 48)
        assert api.get("workloads/").json()["count"] == 400
        wait_for(lambda: not importing_process(site))
        assert site.child("worker") == worker
