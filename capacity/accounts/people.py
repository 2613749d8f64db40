"""Adding people and changing what they may do."""

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction

from capacity.accounts import audit
from capacity.accounts.models import Role, Site, User
from capacity.errors import ConflictError, UserError


def find_user(name: str) -> User | None:
    return User.objects.filter(username__iexact=name).first()


@transaction.atomic
def create_user(actor: audit.Actor, name: str, role: str, password: str | None = None) -> User:
    """Without a password, the person signs in by link."""
    if find_user(name):
        raise ConflictError(f"There is already an account named {name}.")
    user = User(username=name, role=role)
    user.set_password(password)
    try:
        user.full_clean()
        if password is not None:
            validate_password(password, user)
    except ValidationError as error:
        raise UserError(f"Cannot add {name!r}: {' '.join(error.messages)}") from None
    user.save()
    audit.record(actor, "user.created", user, role=role)
    return user


def first_admin() -> User:
    """The oldest active admin. A site with none gets one, with no password."""
    if admin := User.objects.filter(role=Role.ADMIN, is_active=True).order_by("id").first():
        return admin
    return create_user(audit.TRIMTAB, f"admin-{User.objects.count()}" if find_user("admin") else "admin", Role.ADMIN)


@transaction.atomic
def update_user(actor: audit.Actor, user: User, *, role: str, is_active: bool) -> None:
    admins = User.objects.select_for_update().filter(role=Role.ADMIN, is_active=True).order_by("id")
    if list(admins) == [user] and not (role == Role.ADMIN and is_active):
        raise ConflictError(f"{user} is the only admin. Make someone else an admin first.")
    before = {"role": user.role, "is_active": user.is_active}
    user.role, user.is_active = role, is_active
    user.save(update_fields=["role", "is_active"])
    audit.record(actor, "user.updated", user, before=before, role=role, is_active=is_active)


@transaction.atomic
def set_single_operator(actor: audit.Actor, on: bool) -> None:
    site = Site.get()
    if Site.objects.filter(pk=site.pk, single_operator=not on).update(single_operator=on):
        audit.record(actor, "single_operator.on" if on else "single_operator.off", site)
