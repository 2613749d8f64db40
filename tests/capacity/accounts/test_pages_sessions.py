from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.utils import timezone

from capacity.accounts.links import create_link
from capacity.accounts.models import AuditEvent, SignInLink
from capacity.accounts.people import create_user
from tests.support.pages import text_of

PASSWORD = "a long enough phrase"


def credentials(user):
    user.set_password(PASSWORD)
    user.save()
    return {"username": user.username, "password": PASSWORD}


def link_for(user):
    return urlsplit(create_link("test", user)).path


def sign_ins():
    return [(event.actor, event.details["method"]) for event in AuditEvent.objects.filter(action="user.signed_in")]


def test_a_password_signs_in_and_is_audited(client, cast):
    assert client.post("/sign-in/?next=/nodes/", credentials(cast["viewer"])).url == "/nodes/"
    assert client.get("/nodes/").status_code == 200
    assert sign_ins() == [("the-viewer", "password")]


@pytest.mark.parametrize("target", ["https://example.com/", "//example.com", "/\\example.com", "sign-out"])
def test_signing_in_leads_only_to_this_site(client, cast, target):
    assert client.post("/sign-in/", credentials(cast["viewer"]), query_params={"next": target}).url == "/"


def test_a_wrong_password_is_refused(client, cast):
    assert "do not match" in text_of(client.post("/sign-in/", credentials(cast["viewer"]) | {"password": "wrong"}))
    assert sign_ins() == []


def test_an_agent_account_cannot_sign_in(client, cast):
    assert "cannot sign in" in text_of(client.post("/sign-in/", credentials(cast["agent"])))
    assert client.get("/").status_code == 302


def test_a_link_outlasts_a_head_request_and_works_once(client, db):
    link = link_for(create_user("test", "newcomer", "viewer"))
    client.head(link)
    assert client.get("/").status_code == 302
    assert "Set a password" in text_of(client.get(link, follow=True))
    assert "trimtab login-link" in text_of(client.get(link), 410)
    assert sign_ins() == [("newcomer", "link")]


def test_an_expired_link_says_how_to_get_another(client, cast):
    link = link_for(cast["viewer"])
    SignInLink.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert "Ask an admin" in text_of(client.get(link), 410)
    assert client.get("/").status_code == 302


def test_signing_out_takes_a_post(signed_in):
    client = signed_in("viewer")
    assert client.get("/sign-out/").status_code == 405
    client.post("/sign-out/")
    assert client.get("/").status_code == 302


def test_a_password_is_changed_only_with_the_old_one(cast, signed_in):
    credentials(cast["viewer"])
    client, new = signed_in("viewer"), {"new_password1": "another long phrase", "new_password2": "another long phrase"}
    assert "required" in text_of(client.post("/account/", new))
    assert "password is set" in text_of(client.post("/account/", new | {"old_password": PASSWORD}, follow=True))
    cast["viewer"].refresh_from_db()
    assert cast["viewer"].check_password("another long phrase")


def test_a_fresh_link_replaces_a_forgotten_password_once(client, cast):
    credentials(cast["viewer"])
    client.get(link_for(cast["viewer"]))
    assert "too short" in text_of(client.post("/account/", {"new_password1": "x1", "new_password2": "x1"}))
    new = {"new_password1": "another long phrase", "new_password2": "another long phrase"}
    page = text_of(client.post("/account/", new, follow=True))
    assert "password is set" in page
    assert "Old password" in page
