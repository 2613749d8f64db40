"""The files are public: they hold no secret, and a node has no credential yet."""

import base64
import shlex
from collections.abc import Callable
from urllib.parse import urlsplit

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from capacity.accounts.access import requires, signed_in_user
from capacity.accounts.models import Role
from capacity.accounts.pages import require_form_methods
from capacity.accounts.templatetags.layout import server_url
from capacity.accounts.tokens import create_token
from enforcement.handout import archive, unit

View = Callable[[HttpRequest], HttpResponse]

_TEXT = "text/plain; charset=utf-8"


def _public(view: View) -> View:
    return login_not_required(never_cache(require_safe(view)))


@_public
def agent_file(request: HttpRequest) -> HttpResponse:
    return HttpResponse(archive.content(), content_type="application/octet-stream")


@_public
def install_script(request: HttpRequest) -> HttpResponse:
    context = {"server": shlex.quote(server_url(request)), "agent": base64.encodebytes(archive.content()).decode()}
    return HttpResponse(render_to_string("handout/install.sh", context), content_type=_TEXT)


@_public
def unit_file(request: HttpRequest) -> HttpResponse:
    return HttpResponse(unit.text("/usr/bin/python3", ["--server", server_url(request)]), content_type=_TEXT)


@_public
def nomad_job(request: HttpRequest) -> HttpResponse:
    context = {"server": server_url(request), "sha256": archive.sha256()}
    return HttpResponse(render_to_string("handout/job.hcl", context), content_type=_TEXT)


@requires(Role.VIEWER)
@require_form_methods
@never_cache
def add_node(request: HttpRequest) -> HttpResponse:
    return _with_new_token(request) if request.method == "POST" else _commands_page(request, None)


@requires(Role.ADMIN)
def _with_new_token(request: HttpRequest) -> HttpResponse:
    admin = signed_in_user(request)
    return _commands_page(request, create_token(admin, admin, Role.AGENT, "Add a node"))


def _commands_page(request: HttpRequest, token: str | None) -> HttpResponse:
    """The shell's own `echo` and `printf` pass the token down a pipe, so no process list or sudo log shows it."""
    server, secret = server_url(request), token or "TOKEN"
    script, job = (shlex.quote(server + reverse(name)) for name in ("install-script", "nomad-job"))
    context = {
        "has_token": bool(token),
        "systemd_command": f"(echo token={secret}; curl -fsS {script} || echo exit 1) | sudo sh -s --",
        "nomad_command": f"printf %s {secret} | nomad var put -force -out=none nomad/jobs/trimtab-agent token=- &&\n"
        f"curl -fsS {job} | nomad job run -",
        "is_loopback": urlsplit(server).hostname in ("localhost", "127.0.0.1", "::1"),
        "is_plain_http": server.startswith("http:"),
        "size_bytes": len(archive.content()),
        "sha256": archive.sha256(),
    }
    return render(request, "handout/add_node.html", context)
