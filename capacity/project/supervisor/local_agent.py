"""The observing agent for the machine that the site runs on, until a real one takes its place.

Import it only once Django has started.
"""

import socket
from pathlib import Path

from django.conf import settings
from django.utils import timezone
from django.utils.text import slugify

from capacity.accounts import audit, people, tokens
from capacity.accounts.models import AuditEvent, Role, User
from capacity.errors import UserError
from capacity.fleet.models import SILENT_AFTER, Node
from capacity.project.supervisor.child import Program, python_module


def local_agent(url: str) -> Program:
    folder = settings.DATA_DIR / "local-agent"
    folder.mkdir(mode=0o700, exist_ok=True)
    account = _account()
    _keep_token(folder / "token", account)
    if _read(folder / "server") != url:
        _free_node_name(account)
        (folder / "server").write_text(url)
    command = python_module(
        "capacity.project.cli",
        "agent",
        f"--server={url}",
        f"--state-dir={folder}",
        f"--token-file={folder / 'token'}",
        "--stand-in",
        "--allow-plain-http",  # whichever address it is, it is this machine's
    )
    return Program("local agent", command)


def _account() -> User:
    """One for each machine, since several may share a database."""
    name = f"agent@{slugify(socket.gethostname().replace('.', '-'))}"
    account = people.find_user(name) or people.create_user(audit.TRIMTAB, name, Role.AGENT)
    if not account.can(Role.AGENT):
        raise UserError(f"the local agent needs the account {name} to be an active agent. Mend it, or pass --no-agent.")
    return account


def _keep_token(path: Path, account: User) -> None:
    if not tokens.find_token(_read(path)):
        path.touch(mode=0o600)
        path.write_text(tokens.create_token(audit.TRIMTAB, account, Role.AGENT, label="trimtab up"))


def _free_node_name(account: User) -> None:
    """At a new address the agent enrols again, which is refused until its own last run counts as silent."""
    enrolments = AuditEvent.objects.filter(action__in=["node.enrolled", "node.enrolled_again"])
    own = enrolments.filter(actor=account.username).first()
    if own and not enrolments.filter(subject_id=own.subject_id, id__gt=own.id).exists():
        silent_since = timezone.now() - SILENT_AFTER
        Node.objects.filter(pk=own.subject_id, reported_at__gt=silent_since).update(reported_at=silent_since)


def _read(path: Path) -> str:
    return path.read_text(errors="replace") if path.exists() else ""
