from urllib.parse import urlsplit

import pytest
from django.db import IntegrityError, connection, transaction
from django.test import Client
from django.utils import timezone

from capacity.accounts import people
from capacity.accounts.links import create_link
from capacity.accounts.models import AuditEvent, SignInLink, Token, User
from capacity.accounts.tokens import create_token, revoke_token
from capacity.errors import UserError


def status(secret, method="get", path="/api/v1/nodes/"):
    return getattr(Client(), method)(path, headers={"Authorization": f"Bearer {secret}"}).status_code


def test_a_token_is_stored_hashed_and_stops_when_revoked(cast):
    secret = create_token("test", cast["viewer"], "viewer")
    assert secret not in str([*Token.objects.values(), *AuditEvent.objects.values()])
    assert (status(secret), status(secret + "0")) == (200, 401)
    revoke_token("test", Token.objects.get())
    assert status(secret) == 401


def test_a_token_never_exceeds_its_owner_or_its_own_role(cast):
    with pytest.raises(UserError, match="has the role viewer"):
        create_token("test", cast["viewer"], "admin")
    assert status(create_token("test", cast["admin"], "viewer"), "post", "/api/v1/changes/") == 403
    secret = create_token("test", cast["requester"], "requester")
    assert status(secret, "post", "/api/v1/changes/") == 400
    people.update_user("test", cast["requester"], role="viewer", is_active=True)
    assert status(secret, "post", "/api/v1/changes/") == 403
    people.update_user("test", cast["requester"], role="viewer", is_active=False)
    assert status(secret) == 401


def test_a_link_signs_in_once_and_not_after_it_expires(cast):
    def signs_in(link):
        client = Client()
        client.get(urlsplit(link).path)
        return client.get("/").status_code == 200

    link = create_link("test", cast["viewer"])
    assert (signs_in(link), signs_in(link)) == (True, False)
    link = create_link("test", cast["viewer"])
    SignInLink.objects.update(expires_at=timezone.now())
    assert not signs_in(link)


def test_the_first_admin_has_no_password_and_cannot_be_the_last_to_go(db):
    admin = people.first_admin()
    assert (admin.has_usable_password(), people.first_admin()) == (False, admin)
    with pytest.raises(UserError, match="only admin"):
        people.update_user("test", admin, role="viewer", is_active=True)


@pytest.mark.parametrize(
    ("name", "password", "named"),
    [("THE-VIEWER", None, "already"), ("two words", None, "valid username"), ("ada", "short", "too short")],
)
def test_a_bad_account_is_refused_with_the_cause(cast, name, password, named):
    with pytest.raises(UserError, match=named):
        people.create_user("test", name, "viewer", password)


def test_a_superuser_is_an_admin(db):
    assert User.objects.create_superuser("root").role == "admin"


@pytest.mark.parametrize("statement", ["UPDATE accounts_auditevent SET actor = 'x'", "DELETE FROM accounts_auditevent"])
def test_the_database_keeps_the_audit_log_append_only(cast, statement):
    people.set_single_operator(cast["admin"], True)
    with pytest.raises(IntegrityError, match="append-only"), transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(statement)
    assert AuditEvent.objects.values_list("actor", "action").get() == ("the-admin", "single_operator.on")
