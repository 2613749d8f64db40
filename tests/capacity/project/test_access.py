"""Walks every URL with every method and every role. A URL that is not in the table fails the test."""

import re

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver

from capacity.accounts.tokens import create_token

LADDER = ["viewer", "requester", "approver", "admin"]
METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]
READ = {"GET": "viewer"}
# The least role for each method. No other method may succeed.
ROLES = {
    "/": READ,
    "/workloads/": READ,
    "/workloads/0/": READ,
    "/workloads/0/chart/": READ,
    "/workloads/0/request/": {"GET": "requester", "POST": "requester"},
    "/workloads/0/accept/": {"POST": "requester"},
    "/workloads/0/settings/": {"GET": "approver", "POST": "approver"},
    "/workloads/0/forget/": {"POST": "admin"},
    "/settings/environments/": {"GET": "admin"},
    "/settings/environments/0/": {"POST": "admin"},
    "/settings/environments/new/": {"POST": "admin"},
    "/settings/environments/rules/": {"GET": "admin", "POST": "admin"},
    "/settings/environments/rules/0/": {"GET": "admin", "POST": "admin"},
    "/settings/environments/rules/0/move/": {"POST": "admin"},
    "/settings/environments/rules/0/delete/": {"POST": "admin"},
    "/nodes/": READ,
    "/nodes/add/": {"GET": "viewer", "POST": "admin"},
    "/nodes/0/": READ,
    "/nodes/0/chart/": READ,
    "/nodes/0/revoke/": {"POST": "admin"},
    "/changes/": READ,
    "/changes/0/": READ,
    "/changes/0/approve/": {"POST": "approver"},
    "/changes/0/reject/": {"POST": "requester"},
    "/changes/0/edit/": {"GET": "requester", "POST": "requester"},
    "/changes/0/undo/": {"GET": "approver", "POST": "approver"},
    "/changes/queue/": READ,
    "/changes/queue/request/": {"POST": "requester"},
    "/changes/queue/approve/": {"POST": "approver"},
    "/changes/queue/accept/": {"POST": "approver"},
    "/changes/queue/reject/": {"POST": "requester"},
    "/changes/rollouts/": READ,
    "/changes/rollouts/freeze/": {"POST": "approver"},
    "/changes/rollouts/cap/": {"POST": "admin"},
    "/settings/environments/0/changes/": {"GET": "admin", "POST": "admin"},
    "/plans/": READ,
    "/plans/new/": {"GET": "requester", "POST": "requester"},
    "/plans/compare/": READ,
    "/plans/forecast/0/": READ,
    "/plans/0/": READ,
    "/plans/0/nodes.csv": READ,
    "/plans/0/moves.csv": READ,
    "/plans/0/again/": {"POST": "requester"},
    "/plans/0/delete/": {"POST": "requester"},
    "/settings/prices/": {"GET": "admin", "POST": "admin"},
    "/settings/prices/currency/": {"POST": "admin"},
    "/settings/prices/0/delete/": {"POST": "admin"},
    "/settings/environments/0/balance/": {"GET": "admin", "POST": "admin"},
    "/alerts/": READ,
    "/alerts/0/dismiss/": {"POST": "approver"},
    "/import/": {"GET": "admin", "POST": "admin"},
    "/import/0/": {"GET": "admin"},
    "/audit/": READ,
    "/account/": {"GET": "viewer", "POST": "viewer"},
    "/account/tokens/": {"POST": "viewer"},
    "/account/tokens/0/revoke/": {"POST": "viewer"},
    "/settings/people/": {"GET": "admin", "POST": "admin"},
    "/settings/people/0/": {"POST": "admin"},
    "/settings/people/0/link/": {"POST": "admin"},
    "/settings/tokens/": {"GET": "admin"},
    "/settings/tokens/0/revoke/": {"POST": "admin"},
    "/settings/approval/": {"GET": "admin", "POST": "admin"},
    "/api/schema/": READ,
    "/api/docs/": READ,
    "/api/v1/audit/": READ,
    "/api/v1/environments/": {"GET": "viewer", "POST": "admin"},
    "/api/v1/environment-rules/": {"GET": "viewer", "POST": "admin"},
    "/api/v1/environment-rules/preview/": {"POST": "admin"},
    "/api/v1/environment-rules/0/": {"GET": "viewer", "PATCH": "admin", "DELETE": "admin"},
    "/api/v1/imports/": {"GET": "admin", "POST": "admin"},
    "/api/v1/imports/0/": {"GET": "admin"},
    "/api/v1/nodes/": READ,
    "/api/v1/nodes/0/": READ,
    "/api/v1/nodes/0/usage/": READ,
    "/api/v1/workloads/": READ,
    "/api/v1/workloads/0/": READ,
    "/api/v1/workloads/0/usage/": READ,
    "/api/v1/workloads/0/explanation/": READ,
    "/api/v1/workloads/0/settings/": {"GET": "viewer", "PATCH": "approver"},
    "/api/v1/environments/0/settings/": {"GET": "viewer", "PATCH": "admin"},
    "/api/v1/recommendations/": READ,
    "/api/v1/recommendations/0/": READ,
    "/api/v1/changes/": {"GET": "viewer", "POST": "requester"},
    "/api/v1/changes/0/": READ,
    "/api/v1/changes/0/approve/": {"POST": "approver"},
    "/api/v1/changes/0/reject/": {"POST": "requester"},
    "/api/v1/changes/0/edit/": {"POST": "requester"},
    "/api/v1/changes/0/undo/": {"GET": "approver", "POST": "approver"},
    "/api/v1/changes/preview/": {"POST": "requester"},
    "/api/v1/queue/": READ,
    "/api/v1/queue/request/": {"POST": "requester"},
    "/api/v1/queue/approve/": {"POST": "approver"},
    "/api/v1/queue/accept/": {"POST": "approver"},
    "/api/v1/queue/reject/": {"POST": "requester"},
    "/api/v1/rollouts/": {"GET": "viewer", "PATCH": "approver"},
    "/api/v1/environments/0/rules/": {"GET": "viewer", "PATCH": "admin"},
    "/api/v1/plans/": {"GET": "viewer", "POST": "requester"},
    "/api/v1/plans/0/": {"GET": "viewer", "DELETE": "requester"},
    "/api/v1/prices/": {"GET": "viewer", "POST": "admin"},
    "/api/v1/prices/0/": {"DELETE": "admin"},
    "/api/v1/pricing/": {"GET": "viewer", "PUT": "admin"},
    "/api/v1/environments/0/balance/": {"GET": "viewer", "PUT": "admin"},
    "/api/v1/environments/0/forecast/": READ,
    "/api/v1/alerts/": READ,
    "/api/v1/alerts/0/": READ,
    "/api/v1/alerts/0/dismiss/": {"POST": "approver"},
}
PUBLIC = {"/healthz", "/sign-in/", "/sign-in/0/", "/sign-out/"}
PUBLIC |= {"/agent/install.sh", *(f"/agent/trimtab-agent.{ending}" for ending in ("pyz", "service", "nomad.hcl"))}
FOR_AGENTS = {"/agent/v1/enrol", "/agent/v1/report"}


def all_paths(patterns, prefix="/"):
    for entry in patterns:
        path = prefix + re.sub(r"\(\?P<.*?\)|<.*?>", "0", str(entry.pattern)).strip("^$")
        yield from all_paths(entry.url_patterns, path) if isinstance(entry, URLResolver) else [path]


def is_turned_away(response):
    return response.status_code == 401 or response.get("Location", "").startswith("/sign-in/")


def test_every_url_is_in_the_table():
    assert set(all_paths(get_resolver().url_patterns)) == ROLES.keys() | PUBLIC | FOR_AGENTS


@pytest.mark.parametrize("path", ROLES)
def test_it_demands_sign_in_and_its_role(path, cast, signed_in, api):
    callers = [(role, signed_in(role)) for role in cast]
    callers += [(role, api(role)) for role in cast if path.startswith("/api/")]
    for method in METHODS:
        assert is_turned_away(Client().generic(method, path)), method
        needed = ROLES[path].get(method)
        for role, client in callers:
            response = client.generic(method, path)
            if needed is None:
                assert response.status_code in (403, 405), (method, role)
            elif role in LADDER[LADDER.index(needed) :]:
                assert response.status_code in (200, 302, 400, 404), (method, role)
                assert not is_turned_away(response), (method, role)
            else:
                assert response.status_code == 403, (method, role)


@pytest.mark.parametrize("path", [path for path, roles in ROLES.items() if "POST" in roles])
def test_a_session_cannot_post_without_its_csrf_token(path, signed_in):
    assert signed_in("admin", enforce_csrf_checks=True).post(path).status_code == 403


@pytest.mark.parametrize("path", sorted(FOR_AGENTS))
def test_no_person_speaks_for_a_node(path, cast, signed_in):
    token = create_token("test", cast["approver"], "approver")
    assert Client().post(path).status_code == signed_in("admin").post(path).status_code == 401
    assert Client().post(path, headers={"Authorization": f"Bearer {token}"}).status_code in (401, 403)
