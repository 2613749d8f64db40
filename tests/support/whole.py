"""The whole product on the Nomad lab: a site with the least write policy, an enforcing agent, and gates between."""

from contextlib import ExitStack, contextmanager, suppress

import psutil

from capacity.nomad.client import path
from capacity.nomad.jobs import find_task
from capacity.units import MIB
from tests.support.gates import AgentGate, NomadGate
from tests.support.nomad import NomadLab
from tests.support.operator import PROMPT, Operator
from tests.support.site import Site


class Whole:
    def __init__(self, cleanup):
        self.lab = lab = cleanup.enter_context(NomadLab())
        self.hog = lab.folder / "bin/hog"
        self.to_nomad = cleanup.enter_context(NomadGate(lab))
        cleanup.callback(self.to_nomad.release)
        variables = lab.variables("write") | PROMPT | {"NOMAD_ADDR": f"http://127.0.0.1:{self.to_nomad.port}"}
        self.site = cleanup.enter_context(Site("--no-agent", env=variables))
        self.to_site = cleanup.enter_context(AgentGate(self.site))
        self.start_agent()
        self.people = Operator(self.site, lambda: self.agent.output)
        self.people.set_brakes(concurrent_rollouts=100)
        self.people.wait_for(lambda: self.people.get("nodes/"))

    def start_agent(self):
        self.agent = self.lab.start_agent("c1", self.to_site, "--enforce")

    def job(self, job_id):
        return self.lab.admin.get(path("job", job_id))

    def asked(self, job_id):
        """The job's version, and its task's memory in MiB."""
        job = self.job(job_id)
        return job["Version"], find_task(job, "main", "app")["Resources"]["MemoryMB"]

    def allocations(self, job_id, status="running"):
        return self.lab.allocations({"ID": job_id, "Namespace": "default"}, status)

    def limit_file(self, job_id, task="app"):
        [allocation] = self.people.wait_for(lambda: self.allocations(job_id))
        return self.lab.cgroup("c1", "memory", allocation["ID"], task) / "memory.limit_in_bytes"

    def limit_mib(self, job_id, task="app"):
        """None between two runs."""
        with suppress(FileNotFoundError):
            return int(self.limit_file(job_id, task).read_text()) / MIB
        return None

    def process(self, job_id, task="app"):
        def running():
            with suppress(FileNotFoundError, psutil.NoSuchProcess):
                members = self.limit_file(job_id, task).with_name("cgroup.procs").read_text().split()
                return next((each for pid in members if (each := psutil.Process(int(pid))).name() == "hog"), None)

        return self.people.wait_for(running)


@contextmanager
def whole_product():
    with ExitStack() as cleanup:
        yield Whole(cleanup)
