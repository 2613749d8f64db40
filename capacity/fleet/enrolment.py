"""Each node's own credential."""

from django.db import transaction
from django.utils import timezone

from capacity.accounts import audit
from capacity.accounts.models import Token
from capacity.accounts.secret import hash_secret, new_secret
from capacity.errors import ConflictError
from capacity.fleet.inventory import end_instances
from capacity.fleet.models import Node
from capacity.fleet.validation import check_name
from capacity.protocol import Enrolment


@transaction.atomic
def enrol(token: Token, wish: Enrolment) -> str:
    """A silent node's name can be taken again, as by a machine that was rebuilt."""
    name = wish.name
    check_name("a node's name", name)
    node, new = Node.objects.select_for_update().get_or_create(name=name)
    if node.is_reporting and not (node.stand_in and not wish.stand_in):
        raise ConflictError(f"a node named {name!r} is already reporting. Give this one another --name.")
    secret = new_secret("node")
    node.credential_hash, node.stand_in, node.enrolled_at = hash_secret(secret), wish.stand_in, timezone.now()
    node.save(update_fields=["credential_hash", "stand_in", "enrolled_at"])
    audit.record(token.owner, "node.enrolled" if new else "node.enrolled_again", node, token=token.hint)
    return secret


def find_node(secret: str) -> Node | None:
    return Node.objects.defer("readings").filter(credential_hash=hash_secret(secret)).first()


@transaction.atomic
def revoke_node(actor: audit.Actor, node: Node) -> None:
    """Its history stays. An agent that still holds a valid agent token can enrol again."""
    if Node.objects.filter(pk=node.pk, credential_hash__isnull=False).update(credential_hash=None):
        end_instances(node)
        audit.record(actor, "node.revoked", node)
