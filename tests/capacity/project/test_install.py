"""Trimtab installed away from the checkout, and `manage.py` within it. Dependencies come from the tests' own Python."""

import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import httpx
import pytest

from tests.support.needs import need
from tests.support.probes import post_form, signed_in
from tests.support.site import Site, clean_environment, free_port, is_listening, wait_for

CHECKOUT = Path(__file__).parents[3]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """What a clone would hold."""
    folder = tmp_path / "source"
    for name in ("capacity", "enforcement", "templates", "static"):
        shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "manage.py", ".gitignore"):
        shutil.copy(CHECKOUT / name, folder)
    return folder


def install(folder, *what):
    """Into a new environment. A path in a .pth file brings the dependencies, but not the editable Trimtab."""
    venv.create(folder, symlinks=True)
    (next(folder.glob("lib/*/site-packages")) / "z-dependencies.pth").write_text(sysconfig.get_path("purelib"))
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--ignore-installed"]
    run(folder / "bin/python", "-P", "-m", "pip", "install", *offline, *what)
    return folder


def assets_dir(environment):
    script = "from capacity.project.settings import ASSETS_DIR; print(ASSETS_DIR)"
    env = clean_environment(TRIMTAB_DATA_DIR=str(environment / "data"))
    return Path(run(environment / "bin/python", "-Pc", script, env=env).strip())


def assert_serves_pages(browser):
    page = browser.get("/")
    assets = re.findall(r'(?:href|src)="(/static/[^"]+)"', page.text)
    assert page.status_code == 200
    assert any(".css" in path for path in assets)
    assert {path: browser.get(path).status_code for path in assets} == dict.fromkeys(assets, 200)


def as_wheel(source):
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", source / "dist", cwd=source)
    return next(source.glob("dist/*.whl"))


def as_git_url(source):
    need(shutil.which("git"), "git, to install from a git URL")
    env = {"PATH": clean_environment()["PATH"]}  # no hooks or signing from someone's own configuration
    for command in ("init", "add .", "-c user.name=Ada -c user.email=ada@trimtab.test commit -m Everything"):
        run("git", *command.split(), cwd=source, env=env)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_an_install_serves_pages_without_the_checkout(source, package, tmp_path):
    environment = install(tmp_path / "environment", package(source))
    shutil.rmtree(source)
    assert assets_dir(environment).is_relative_to(environment)
    with Site("--no-agent", trimtab=str(environment / "bin/trimtab")) as site:
        assert_serves_pages(signed_in(site))


def test_an_editable_install_uses_the_checkouts_assets(source):
    assert assets_dir(install(source / ".venv", "--editable", source)) == source


@pytest.fixture
def bare_python(tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    return tmp_path / "bare/bin/python"


def test_manage_py_says_what_to_do_before_an_install(source, bare_python):
    done = subprocess.run([bare_python, source / "manage.py", "check"], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr == "manage.py: Trimtab's packages are not installed. Run `make install` first.\n"


def test_manage_py_finds_the_venv_and_does_what_django_users_expect(source, bare_python, tmp_path):
    (source / ".venv").symlink_to(sys.prefix)
    password, port = "a long enough phrase", free_port()
    env = clean_environment(TRIMTAB_DATA_DIR=str(tmp_path / "data"), DJANGO_SUPERUSER_PASSWORD=password)
    env["PATH"] = str(bare_python.parent)
    manage = source / "manage.py"
    assert "no issues" in run(manage, "check", env=env)
    run(manage, "migrate", env=env)
    run(manage, "createsuperuser", "--noinput", "--username=ada", "--email=ada@trimtab.test", env=env)
    with (
        subprocess.Popen([manage, "runserver", "--noreload", str(port)], env=env) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", follow_redirects=True, trust_env=False) as browser,
    ):
        try:
            wait_for(lambda: is_listening(port))
            post_form(browser, browser.get("/"), username="ada", password=password)
            assert browser.get("/api/v1/audit/").status_code == 200
            assert_serves_pages(browser)
        finally:
            server.kill()
