from datetime import timedelta

from django.db import transaction
from django.http import HttpRequest
from django.utils import timezone

from capacity.accounts import audit
from capacity.accounts.models import Token, User
from capacity.accounts.secret import hash_secret, new_secret
from capacity.errors import NotAllowedError


@transaction.atomic
def create_token(actor: audit.Actor, owner: User, role: str, label: str = "") -> str:
    """Gives the secret, which cannot be had again."""
    if not owner.can(role):
        standing = f"has the role {owner.role}" if owner.is_active else "is disabled"
        raise NotAllowedError(f"{owner} {standing}, so a token of theirs cannot have the role {role}.")
    secret = new_secret("tt")
    token = Token.objects.create(owner=owner, role=role, label=label, hint=secret[:9], secret_hash=hash_secret(secret))
    audit.record(actor, "token.created", token, role=role)
    return secret


@transaction.atomic
def revoke_token(actor: audit.Actor, token: Token) -> None:
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        audit.record(actor, "token.revoked", token)


def bearer_secret(request: HttpRequest) -> str | None:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


def find_token(secret: str) -> Token | None:
    usable = Token.objects.filter(revoked_at=None, owner__is_active=True).select_related("owner")
    token = usable.filter(secret_hash=hash_secret(secret)).first()
    now = timezone.now()
    if token and (not token.last_used_at or now - token.last_used_at > timedelta(minutes=1)):
        Token.objects.filter(pk=token.pk).update(last_used_at=now)
    return token
