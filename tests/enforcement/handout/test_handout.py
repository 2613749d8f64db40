import hashlib
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from django.test import Client

from capacity.accounts.models import AuditEvent, Token
from capacity.accounts.tokens import find_token
from enforcement.handout import archive
from tests.enforcement.handout.pasting import commands, python_with, python_with_psutil
from tests.support.pages import text_of

FILES = ["trimtab-agent.pyz", "install.sh", "trimtab-agent.service", "trimtab-agent.nomad.hcl"]


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **options)


@pytest.fixture
def agent(tmp_path):
    (tmp_path / "agent.pyz").write_bytes(Client().get("/agent/trimtab-agent.pyz").content)
    return tmp_path / "agent.pyz"


def test_one_click_gives_an_admin_commands_with_a_new_token(signed_in, settings, agent):
    settings.PUBLIC_URL = "https://trimtab.example.com"
    response = signed_in("admin").post("/nodes/add/")
    for_systemd, for_nomad = commands(response.text)
    secret = for_nomad.split()[2]
    assert find_token(secret).role == "agent"
    assert for_systemd.startswith(f"(echo token={secret}; curl -fsS https://trimtab.example.com/agent/install.sh ")
    assert "no-store" in response["Cache-Control"]
    assert hashlib.sha256(agent.read_bytes()).hexdigest() in text_of(response)
    assert secret not in str(list(AuditEvent.objects.values()))
    assert not any(secret.encode() in Client().get(f"/agent/{name}").content for name in FILES)


@pytest.mark.parametrize(
    ("server", "warning"), [("http://127.0.0.1:8000", "Only this machine"), ("http://trimtab.test", "plain HTTP")]
)
def test_looking_makes_no_token_and_warns_of_a_poor_address(signed_in, settings, server, warning):
    settings.PUBLIC_URL = server
    page = text_of(signed_in("admin").get("/nodes/add/"))
    assert "token=TOKEN" in page
    assert warning in page
    assert not Token.objects.exists()


def test_every_module_in_the_file_needs_only_psutil(agent, tmp_path):
    names = [name.removesuffix(".py").removesuffix("/__init__") for name in zipfile.ZipFile(agent).namelist()]
    modules = ", ".join(name.replace("/", ".") for name in names)
    done = run(python_with_psutil(tmp_path / "python"), "-Ic", f"import sys; sys.path += ['{agent}']; import {modules}")
    assert (done.returncode, done.stderr) == (0, "")
    assert "enforcement.agent.cgroups.v2" in modules


def test_the_file_is_the_same_from_a_wheel(agent, tmp_path):
    checkout = Path(archive.__file__).parents[2]
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=checkout, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "installed")
    script = "from enforcement.handout import archive; print(archive.sha256())"
    done = run(sys.executable, "-Sc", script, cwd=tmp_path / "installed", check=True)
    assert done.stdout.strip() == hashlib.sha256(agent.read_bytes()).hexdigest()


def test_the_file_names_what_is_wrong(agent, tmp_path):
    assert "lacks psutil" in run(python_with(tmp_path / "bare"), "-I", agent).stderr
    too_old = f"import runpy, sys; sys.version_info = (3, 9); runpy.run_path('{agent}', run_name='__main__')"
    assert "needs Python 3.10 or later" in run(sys.executable, "-Ic", too_old).stderr
    done = run(sys.executable, "-I", agent, "--server", "trimtab.test")
    assert (done.returncode, done.stderr[:38]) == (1, "trimtab-agent: --server must be a URL ")
