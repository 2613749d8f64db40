"""A real site with its worker, a real client and a real agent. Nomad is behind TLS that asks for a certificate."""

import ssl
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
import trustme

from capacity.cluster.models import Allocation
from capacity.cluster.sync import sync
from capacity.nomad.client import NomadClient, path
from capacity.nomad.errors import DeniedError, NotFoundError, RefusedError, StaleIndexError, UnreachableError
from capacity.nomad.jobs import find_task, fingerprint
from capacity.units import MIB
from tests.support.nomad import job, task
from tests.support.site import Site, free_port, wait_for
from tests.support.tls_proxy import tls_proxy


class Demanding:
    """A server's certificate, for a server that wants one from its clients."""

    def __init__(self, authority):
        self._authority = authority

    def configure_cert(self, context):
        self._authority.issue_cert("server.global.nomad").configure_cert(context)
        self._authority.configure_trust(context)
        context.verify_mode = ssl.CERT_REQUIRED


@pytest.fixture
def secured(lab, tmp_path):
    authority, port = trustme.CA(), free_port()
    (tmp_path / "authorities").mkdir()
    files = {"NOMAD_CACERT": tmp_path / "authorities" / "ca.pem"}
    files |= {"NOMAD_CLIENT_CERT": tmp_path / "cli.pem", "NOMAD_CLIENT_KEY": tmp_path / "cli-key.pem"}
    own = authority.issue_cert("cli.global.nomad")
    for blob, file in zip(
        (authority.cert_pem, own.cert_chain_pems[0], own.private_key_pem), files.values(), strict=True
    ):
        blob.write_to_path(file)
    address = {"NOMAD_ADDR": f"https://127.0.0.1:{port}", "NOMAD_TLS_SERVER_NAME": "server.global.nomad"}
    with tls_proxy(Demanding(authority), port, lab.door.port):
        yield lab.variables() | address | {name: str(file) for name, file in files.items()}


def test_tls_is_checked_both_ways(secured, tmp_path):
    def node_names(**changed):
        with NomadClient(secured | changed) as nomad:
            return [node["Name"] for node in nomad.get_all("/v1/nodes")]

    assert node_names(NOMAD_REGION="global") == ["c1"]
    assert node_names(NOMAD_CACERT="", NOMAD_CAPATH=str(tmp_path / "authorities")) == ["c1"]
    assert node_names(NOMAD_CACERT="", NOMAD_SKIP_VERIFY="true") == ["c1"]
    no_certificate = {"NOMAD_CLIENT_CERT": "", "NOMAD_CLIENT_KEY": ""}
    for wrong in ({"NOMAD_CACERT": ""}, {"NOMAD_TLS_SERVER_NAME": ""}, no_certificate):
        with pytest.raises(UnreachableError):
            node_names(**wrong)


def test_the_documented_policies_and_nomads_errors(lab):
    lab.submit(job("idle", count=0, group={"Scaling": {"Min": 0, "Max": 3}}))
    with NomadClient(lab.variables("read")) as reader, NomadClient(lab.variables("write")) as writer:
        before = reader.get(path("job", "idle"))
        spec = reader.get(path("job", "idle"))
        find_task(spec, "main", "app")["Resources"]["MemoryMB"] = 96
        guarded = {"Job": spec, "EnforceIndex": True, "JobModifyIndex": spec["JobModifyIndex"]}
        for address, capability in ((path("job", "idle", "plan"), "plan-job"), ("/v1/jobs", "register-job")):
            with pytest.raises(DeniedError, match=capability):
                reader.post(address, guarded)
            writer.post(address, guarded)
        after = reader.get(path("job", "idle"))
        assert (after["Version"], fingerprint(after)) == (1, fingerprint(before))
        with pytest.raises(StaleIndexError):
            writer.post("/v1/jobs", guarded)
        with pytest.raises(RefusedError, match="MemoryMB"):
            writer.post("/v1/jobs", {"Job": job("tiny", task(memory=1))})
        with pytest.raises(NotFoundError):
            reader.get(path("job", "none"))


def test_a_job_with_volumes_needs_the_third_policy(lab):
    volumes = {
        "data": {"Name": "data", "Type": "host", "Source": "data"},
        "disk": {"Name": "disk", "Type": "csi", "Source": "disk", "AccessMode": "single-node-writer"},
    }
    volumes["disk"]["AttachmentMode"] = "file-system"
    body = {"Job": job("stateful", count=0, group={"Volumes": volumes})}
    lab.grant("volumes", *lab.policies.values())
    with NomadClient(lab.variables("write")) as writer, pytest.raises(DeniedError, match="volumes"):
        writer.post("/v1/jobs", body)
    with NomadClient(lab.variables("volumes")) as mounter:
        assert mounter.post("/v1/jobs", body)["JobModifyIndex"]


def test_a_blocking_query_wakes_for_any_namespace(lab):
    lab.admin.post("/v1/namespace", {"Name": "zoo"})
    with NomadClient(lab.variables()) as nomad, ThreadPoolExecutor(1) as pool:
        index = nomad.index_of("/v1/jobs", namespace="*")
        waiting = pool.submit(nomad.index_of, "/v1/jobs", index, 30, namespace="*")
        assert not wait([waiting], 0.2).done
        lab.submit(job("zebra", count=0, Namespace="zoo"))
        assert waiting.result(20) > index


def test_restarts_and_kills_reach_the_inventory(connected):
    connected.run(job("calm"))
    sync()
    again = {"RestartPolicy": {"Attempts": 1, "Delay": 10**8, "Interval": 3600 * 10**9, "Mode": "fail"}}
    never = {"ReschedulePolicy": {"Attempts": 0, "Unlimited": False}}
    connected.submit(job("greedy", task(hog=(0, 0, 200, 0), **again), group=never))

    ended = wait_for(lambda: sync() or Allocation.objects.filter(job__nomad_id="greedy", status="failed").first())
    assert ended.ended_at
    assert (ended.states["app"]["restarts"], bool(ended.states["app"]["oom_killed_at"])) == (1, True)
    assert Allocation.objects.get(job__nomad_id="calm").states["app"]["state"] == "running"


def test_a_new_task_is_known_and_measured(lab, secured):
    with Site("--no-agent", env=secured) as site:
        api = site.api(site.token("viewer"))

        def shown(name):
            found = api.get("workloads/", params={"search": f"default/{name}/main/app"}).json()["results"]
            return api.get(f"workloads/{found[0]['id']}/").json() if found else {}

        agent = lab.start_agent("c1", site, "--enforce")
        wait_for(lambda: api.get("nodes/").json()["count"], explain=lambda: agent.output)
        lab.run(job("web", task(cpu=500, memory=96)))
        wait_for(lambda: shown("web").get("instances"), explain=lambda: agent.output + site.output)

        web = shown("web")
        assert (web["kind"], web["instance_count"], web["instances"][0]["node"]) == ("nomad", 1, "c1")
        assert web["nomad"]["asks"][0]["kernel"] == [{"value": 96 * MIB, "count": 1}]
        assert not [row for row in web["nomad"]["asks"] if row["allocations_differ"] or row["kernel_differs"]]
        assert api.get("workloads/", params={"search": "app-"}).json()["count"] == 0
        agent.stop()
        assert secured["NOMAD_TOKEN"] not in site.output
