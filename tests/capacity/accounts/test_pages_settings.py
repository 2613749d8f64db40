import re

from django.test import Client

from capacity.accounts.models import Site, Token, User
from capacity.accounts.tokens import create_token, find_token
from tests.support.pages import text_of


def test_a_token_is_shown_once_and_can_be_revoked(signed_in):
    client = signed_in("requester")
    response = client.post("/account/tokens/", {"role": "viewer", "label": "reports"})
    secret = re.search(r"tt_[0-9a-f]+", text_of(response))[0]
    assert "no-store" in response["Cache-Control"]
    token = find_token(secret)
    assert (token.owner.username, token.role) == ("the-requester", "viewer")
    listed = text_of(client.get("/account/"))
    assert "reports" in listed
    assert secret not in listed
    client.post(f"/account/tokens/{token.pk}/revoke/")
    assert find_token(secret) is None


def test_a_token_cannot_outrank_its_owner(signed_in):
    for role in ("approver", "agent"):
        assert "valid choice" in text_of(signed_in("requester").post("/account/tokens/", {"role": role}, follow=True))
    assert not Token.objects.exists()


def test_only_an_admin_revokes_the_token_of_another(cast, signed_in):
    secret = create_token("test", cast["viewer"], "viewer")
    pk = find_token(secret).pk
    assert signed_in("approver").post(f"/account/tokens/{pk}/revoke/").status_code == 404
    assert "the-viewer" in text_of(signed_in("admin").get("/settings/tokens/"))
    signed_in("admin").post(f"/settings/tokens/{pk}/revoke/")
    assert find_token(secret) is None


def test_a_new_person_gets_a_working_link(signed_in):
    page = text_of(signed_in("admin").post("/settings/people/", {"name": "newcomer", "role": "approver"}))
    newcomer = Client()
    newcomer.get(re.search(r"/sign-in/link_[0-9a-f]+/", page)[0])
    assert "You are newcomer, with the approver role" in text_of(newcomer.get("/account/"))


def test_a_taken_name_is_explained(signed_in):
    page = text_of(signed_in("admin").post("/settings/people/", {"name": "THE-viewer", "role": "viewer"}))
    assert "already an account" in page


def test_a_role_and_being_disabled_change_apart(cast, signed_in):
    admin, viewer, url = signed_in("admin"), signed_in("viewer"), f"/settings/people/{cast['viewer'].pk}/"
    admin.post(url, {"is_active": "false"})
    admin.post(url, {"role": "approver"})
    assert User.objects.values_list("role", "is_active").get(username="the-viewer") == ("approver", False)
    assert viewer.get("/").status_code == 302
    assert "cannot sign in" in text_of(admin.post(url + "link/", follow=True))


def test_the_only_admin_cannot_step_down(cast, signed_in):
    response = signed_in("admin").post(f"/settings/people/{cast['admin'].pk}/", {"role": "viewer"}, follow=True)
    assert "is the only admin" in text_of(response)


def test_single_operator_mode_is_switched_and_audited(signed_in):
    admin = signed_in("admin")
    admin.post("/settings/approval/", {"single_operator": "on"})
    assert Site.get().single_operator
    assert "mode is off" in text_of(admin.post("/settings/approval/", {"single_operator": "off"}, follow=True))
    found = text_of(admin.get("/audit/?search=operator.on"))
    assert "Single operator on" in found
    assert "Single operator off" not in found
    assert "No entry matches" in text_of(admin.get("/audit/?search=nothing"))
