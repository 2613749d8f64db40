"""Checks on a running `Site`, made as its users and agents would."""

import re
import time
import uuid

from capacity.protocol import Batch, Report, Running, Sample, Status, Task, Track
from capacity.units import GIB, MIB
from enforcement.agent.client import Client
from tests.support.site import wait_for

QUICK = {"TRIMTAB_COMPACT_SECONDS": "1"}


def assert_samples_become_advice(site, admin_token):
    """That takes the web server, beat, the broker and the worker. Start the site with `QUICK`."""
    name, start = uuid.uuid4().hex, int(time.time()) // 60 * 60 - 3 * 86400
    task = Task(name, name, "cgroup", start)
    samples = [Sample(start + 60 * minute, 60, 0.5, 0.5, 100 * MIB, 100 * MIB) for minute in range(60)]
    node = Client(site.url)
    report = Report(Status(4, 8 * GIB, [Running(task)]), [Batch(name, [Track(task, samples)])])
    assert node.report(node.enrol(admin_token, name).secret, report).refusals == []
    api = site.api(admin_token)

    def is_advised():
        workloads = api.get("workloads/", params={"search": name}).json()["results"]
        return workloads and workloads[0]["recommendation"]

    wait_for(is_advised, explain=lambda: site.output)


def post_form(browser, page, action=None, **fields):
    """Posts with the page's CSRF token, and by default back to the page."""
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page.text)[1]
    origin = f"{page.url.scheme}://{page.url.netloc.decode()}"
    return browser.post(action or page.url, data={"csrfmiddlewaretoken": token, **fields}, headers={"Origin": origin})


def signed_in(site, **options):
    """A client that has used up the site's printed link."""
    browser = site.client(**options)
    assert browser.get(site.link).status_code == 200
    assert browser.get("/api/v1/nodes/").status_code == 200
    return browser
