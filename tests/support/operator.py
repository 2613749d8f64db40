"""The people who run a `Site`, through its REST API. Ann and Bob approve, Rita requests, and Ada is the admin."""

import csv
import time
from concurrent.futures import ThreadPoolExecutor

from capacity.units import DAY, MIB
from tests.support.nomad import job, task
from tests.support.site import wait_for

SECOND = 10**9  # as Nomad counts
PROMPT = {"TRIMTAB_COMPACT_SECONDS": "3"}
_ROLES = {"ann": "approver", "bob": "approver", "rita": "requester", "ada": "admin"}
_ENDS = {"done", "rejected", "refused", "stale", "expired", "failed", "rolled_back", "rollback_failed"}


def service(name, *tasks, **fields):
    """A job that deploys and restarts quickly."""
    update = {"MaxParallel": 1, "HealthCheck": "task_states", "MinHealthyTime": SECOND // 2}
    restart = {"Attempts": 5, "Delay": SECOND, "Interval": 600 * SECOND, "Mode": "delay"}
    return job(name, *tasks, group={"Update": update, "RestartPolicy": restart}, **fields)


def raw_task(program, name="app", hog=(0, 0, 8, 0), **fields):
    return task(name, Driver="raw_exec", Config={"command": str(program), "args": list(map(str, hog))}, **fields)


def name_of(job_id, task_name="app"):
    return f"default/{job_id}/main/{task_name}"


def answer(response):
    assert response.is_success, f"{response.request.url}: {response.status_code} {response.text}"
    return response.json()


class Operator:
    """`explain` gives more to show when a wait fails."""

    def __init__(self, site, explain=lambda: "", patience_seconds=120):
        self.site, self._explain, self._patience_seconds = site, explain, patience_seconds
        with ThreadPoolExecutor() as pool:
            tokens = pool.map(site.token, _ROLES.values(), _ROLES)
        self.ann, self.bob, self.rita, self.ada = map(site.api, tokens)

    def wait_for(self, condition, show=lambda: ""):
        def unhurried():
            return condition() or time.sleep(0.2)

        return wait_for(unhurried, self._patience_seconds, lambda: f"{show()}\n{self.site.output}\n{self._explain()}")

    def get(self, address, **filters):
        found = answer(self.ann.get(address, params=filters))
        return found.get("results", found)

    def workload(self, name):
        found = self.get("workloads/", name=name)
        return self.get(f"workloads/{found[0]['id']}/") if found else {}

    def measured(self, name):
        """The workload, once an agent reports its limit. A first look can come before Nomad has set that."""

        def if_limited():
            workload = self.workload(name)
            return any(each["memory_limit_bytes"] for each in workload.get("instances", [])) and workload

        return self.wait_for(if_limited, lambda: (name, self.workload(name)))

    def advice(self, name, condition):
        def if_so():
            advice = self.workload(name).get("recommendation")
            return advice and condition(advice) and advice

        return self.wait_for(if_so, lambda: self.workload(name))

    def import_calm_week(self, *names, cores=0.01, memory_bytes=40 * MIB):
        file = self.site.folder / "week.csv"
        with file.open("w") as output:
            rows = csv.writer(output)
            rows.writerow(["workload", "time", "cpu_cores", "memory_bytes"])
            times = range(1_700_000_100, 1_700_000_100 + 8 * DAY, 300)
            rows.writerows([name, at, cores, memory_bytes] for name in names for at in times)
        self.site.run("import", file, "--ending-now")

    def request(self, name, route, **fields):
        body = {"workload": self.measured(name)["id"], "route": route, **fields}
        return answer(self.rita.post("changes/", json=body))["id"]

    def request_shrink(self, name, route, mebibytes):
        number = "memory_max_bytes" if route == "live" else "memory_bytes"
        return self.request(name, route, override="It is known to need less.", **{number: mebibytes * MIB})

    def approve(self, *changes):
        for change in changes:
            answer(self.ann.post(f"changes/{change}/approve/"))

    def undo(self, change):
        answer(self.ann.post(f"changes/{change}/undo/"))

    def change(self, change):
        return self.get(f"changes/{change}/")

    def reaches(self, change, state):
        found = self.wait_for(
            lambda: (now := self.change(change))["state"] in {state, *_ENDS} and now, lambda: self.change(change)
        )
        assert found["state"] == state, f"{found}\n{self._explain()}"
        return found

    def history(self, change):
        """Its actions in the audit log, oldest first."""
        events = self.get("audit/", subject_type="change", page_size=2000)
        return [event["action"] for event in reversed(events) if str(event["subject_id"]) == str(change)]

    def set_brakes(self, **values):
        answer(self.ada.patch("rollouts/", json=values))

    def freeze(self, frozen=True):
        self.set_brakes(frozen=frozen, freeze_reason="The sale is on.")

    def set_rules(self, **values):
        for environment in self.get("environments/"):
            answer(self.ada.patch(f"environments/{environment['id']}/rules/", json=values))
