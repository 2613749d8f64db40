"""One-time sign-in links."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from capacity.accounts import audit
from capacity.accounts.models import Role, SignInLink, Site, User
from capacity.accounts.secret import hash_secret, new_secret
from capacity.errors import NotAllowedError

LINK_LIFETIME = timedelta(hours=1)


@transaction.atomic
def create_link(actor: audit.Actor, user: User) -> str:
    if not user.can(Role.VIEWER):
        raise NotAllowedError(f"{user} cannot sign in: the account is {'an agent' if user.is_active else 'disabled'}.")
    secret = new_secret("link")
    SignInLink.objects.create(user=user, secret_hash=hash_secret(secret), expires_at=timezone.now() + LINK_LIFETIME)
    audit.record(actor, "link.created", user)
    return (settings.PUBLIC_URL or Site.get().url) + reverse("sign-in-link", args=[secret])


def redeem_link(secret: str) -> User | None:
    link = SignInLink.objects.filter(secret_hash=hash_secret(secret), expires_at__gt=timezone.now()).first()
    # Of two who race, only one deletes the row.
    if link and SignInLink.objects.filter(pk=link.pk).delete()[0] and link.user.can(Role.VIEWER):
        return link.user
    return None
