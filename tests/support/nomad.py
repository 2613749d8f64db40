"""A real Nomad with ACLs on, in a lab of its own.

with NomadLab(clients=1) as lab, Site("--no-agent", env=lab.variables("write")) as site:
    lab.run(job("web", task("app", memory=256)))
    agent = lab.start_agent("c1", site, "--enforce")
"""

import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psutil

from capacity.nomad.client import NomadClient, path
from capacity.nomad.errors import NomadError
from tests.labs import cgroup_v1_sandbox
from tests.labs.nomad import fake_nodes
from tests.labs.nomad.network import Forwarder, Network
from tests.support.needs import need
from tests.support.site import TRIMTAB, clean_environment, wait_for

_LAB = str(Path(fake_nodes.__file__).with_name("lab"))
_MANUAL = Path(__file__).parents[2] / "docs" / "nomad.md"


def task(name="app", hog=(0, 0, 8, 0), cpu=100, memory=64, memory_max=0, cores=0, **fields):
    """`hog` are the arguments of tests/labs/nomad/hog.c. `fields` are a Task's, such as Env."""
    resources = {"CPU": 0 if cores else cpu, "Cores": cores, "MemoryMB": memory, "MemoryMaxMB": memory_max}
    config = {"command": "/bin/hog", "args": [str(each) for each in hog]}
    logs = {"Disabled": True, "MaxFiles": 1, "MaxFileSizeMB": 1}
    return {"Name": name, "Driver": "exec", "Config": config, "Resources": resources, "LogConfig": logs} | fields


def job(name, *tasks, count=1, group=None, **fields):
    """One group, "main". `group` and `fields` are a TaskGroup's and a Job's, such as Update and Namespace."""
    main = {"Name": "main", "Count": count, "Tasks": list(tasks) or [task()], "EphemeralDisk": {"SizeMB": 10}}
    basics = {"ID": name, "Name": name, "Namespace": "default", "Type": "service", "Datacenters": ["*"]}
    return basics | {"TaskGroups": [main | (group or {})]} | fields


class NomadLab:
    """`admin` is a client with the management token. `config` is more HCL by node, such as {"c1": "..."}."""

    def __init__(self, clients=1, config=None):
        cgroup_v1_sandbox()
        need(all(map(shutil.which, ("nomad", "gcc", "curl"))), "nomad, gcc and curl, for the Nomad lab")
        self.clients, self._config = [f"c{number + 1}" for number in range(clients)], config or {}
        self._cleanup, self._forwarded, self.tokens = ExitStack(), {}, {}

    def __enter__(self):
        with ExitStack() as self._cleanup:
            self._start()
            self._grant()
            wait_for(lambda: [node["Status"] for node in self.nodes()] == ["ready"] * len(self.clients), 90, self.logs)
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def _start(self):
        self.folder = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="nomad-")))
        self.folder.chmod(0o755)  # tasks run as nobody
        for node, text in self._config.items():
            (self.folder / node / "conf").mkdir(parents=True)
            (self.folder / node / "conf" / "50.hcl").write_text(text)
        self._cleanup.callback(self._lab, "down")
        self._lab("up", str(len(self.clients)))
        self.network = Network(int((self.folder / "init.pid").read_text()))
        self._cleanup.callback(self.network.close)
        self.door = self.open_door()
        self._own_door = self.open_door()

    def _grant(self):
        def bootstrap():
            with suppress(NomadError), self._client(self._own_door, "") as anonymous:
                has_keyring = anonymous.get("/.well-known/jwks.json").get("keys")  # nodes cannot register before
                return has_keyring and anonymous.post("/v1/acl/bootstrap")["SecretID"]

        self.tokens["management"] = wait_for(bootstrap, 90, self.logs)
        self.admin = self._cleanup.enter_context(self._client(self._own_door, self.tokens["management"]))
        self.policies = policies = dict(
            re.findall(r"```hcl\n# trimtab-(\w+)\.hcl\n(.*?)```", _MANUAL.read_text(), re.DOTALL)
        )
        self.grant("read", policies["read"])
        self.grant("write", policies["read"], policies["write"])

    def _client(self, door, token):
        return NomadClient({"NOMAD_ADDR": f"http://127.0.0.1:{door.port}", "NOMAD_TOKEN": token})

    def _lab(self, *arguments):
        subprocess.run([_LAB, *arguments], env=os.environ | {"RUN": str(self.folder)}, check=True, timeout=90)

    def open_door(self, port=4646):
        """A port of this process's loopback that leads to one of the lab's."""
        door = Forwarder(socket.socket(), 0, self.network.socket, port)
        self._cleanup.callback(door.close)
        return door

    def grant(self, name, *policies):
        """Makes `tokens[name]`, with these ACL policies."""
        names = [f"{name}-{number}" for number in range(len(policies))]
        for policy, rules in zip(names, policies, strict=True):
            self.admin.post(path("acl", "policy", policy), {"Name": policy, "Rules": rules})
        self.tokens[name] = self.admin.post("/v1/acl/token", {"Type": "client", "Policies": names})["SecretID"]

    def variables(self, token="read"):
        """For a `Site`, a `NomadClient` or `settings.NOMAD`. `lab.door.cut = True` puts Nomad out of their reach."""
        return {"NOMAD_ADDR": f"http://127.0.0.1:{self.door.port}", "NOMAD_TOKEN": self.tokens[token]}

    def logs(self):
        return "\n".join(log.read_text()[-3000:] for log in self.folder.glob("*/log"))

    def restart(self, node):
        self._lab("restart", node)

    def nodes(self):
        return self.admin.get("/v1/nodes")

    def add_fake_nodes(self, nodes):
        """Takes what `fake_nodes.fake_node` gives."""
        with self.network.socket() as connection:
            fake_nodes.register(connection, nodes)

    def set_oversubscription(self, enabled):
        address = "/v1/operator/scheduler/configuration"
        self.admin.post(
            address, self.admin.get(address)["SchedulerConfig"] | {"MemoryOversubscriptionEnabled": enabled}
        )

    def submit(self, job):
        return self.admin.post("/v1/jobs", {"Job": job}, namespace=job["Namespace"])

    def allocations(self, job, status=None):
        """Those that the scheduler wants to run."""
        found = self.admin.get(path("job", job["ID"], "allocations"), namespace=job["Namespace"])
        return [each for each in found if each["DesiredStatus"] == "run" and status in (None, each["ClientStatus"])]

    def run(self, job, status="running"):
        """Submits it, and gives its allocations once all are of this version. On fake nodes they stay "pending"."""
        self.submit(job)
        version = self.admin.get(path("job", job["ID"]), namespace=job["Namespace"])["Version"]

        def placed():
            found = [each for each in self.allocations(job, status) if each["JobVersion"] == version]
            return len(found) >= sum(group["Count"] for group in job["TaskGroups"]) and found

        return wait_for(placed, 90, lambda: f"{self.allocations(job)}\n{self.logs()}")

    def stop(self, job):
        """Never purges, which can crash the server while it still places the job."""
        self.submit(self.admin.get(path("job", job["ID"]), namespace=job["Namespace"]) | {"Stop": True})

    def purge(self, job):
        """Only once it is stopped and the scheduler is done with it."""
        address = f"http://127.0.0.1:{self._own_door.port}{path('job', job['ID'])}"
        options = {"params": {"purge": True, "namespace": job["Namespace"]}, "trust_env": False}
        httpx.delete(address, headers={"X-Nomad-Token": self.tokens["management"]}, **options).raise_for_status()

    def cgroup(self, client, controller, allocation, task_name):
        """The folder of an exec or raw_exec task's cgroup, as this process sees it."""
        groups = map(Path, (self.folder / "cgroups").read_text().split())
        top = next(group for group in groups if controller in group.parts[4].split(","))
        return top / client / "nomad" / f"{allocation}.{task_name}"

    def start_agent(self, client, site, *arguments, env=None):
        """A real `trimtab agent` on that client, under its name. Started again, it finds its state."""
        if site.port not in self._forwarded:
            door = Forwarder(self.network.socket(), site.port, socket.socket, site.port)
            self._cleanup.callback(door.close)
            self._forwarded[site.port] = site.token("agent")
        options = ["--server", f"http://127.0.0.1:{site.port}", "--name", client]
        options += ["--state-dir", str(self.folder / client / f"agent-{site.port}"), *arguments]
        variables = {"RUN": str(self.folder), "TRIMTAB_TOKEN": self._forwarded[site.port], "no_proxy": "*"}
        command = [_LAB, "enter", client, TRIMTAB, "agent", *options]
        agent = LabAgent(command, clean_environment(**variables | (env or {})), self.folder / client / "agent.log")
        self._cleanup.callback(agent.stop, signal.SIGKILL)
        return agent


class LabAgent:
    def __init__(self, command, env, log):
        self._log = log
        with log.open("a") as output:
            self.process = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output)

    @property
    def output(self):
        return self._log.read_text()

    def stop(self, number=signal.SIGTERM):
        """`process` is nsenter, which passes on no signal."""

        def has_ended():
            with suppress(psutil.NoSuchProcess):
                for child in psutil.Process(self.process.pid).children() if not signalled else []:
                    child.send_signal(number)
                    signalled.append(child)
            return self.process.poll() is not None

        signalled = []
        if self.process.poll() is None:
            wait_for(has_ended, 30, lambda: self.output)
