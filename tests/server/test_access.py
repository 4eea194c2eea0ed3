import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.routing import iter_route_contexts

from hardwon.client.wire import RUNS_MEDIA_TYPE
from hardwon.server.access import Needs
from hardwon.server.tokens import ROLES, authenticate, create_first_token, create_token
from tests.server.seeding import MARK, rows_of, seed
from tests.server.support import Api, bearer
from tests.support import refund_run

PUBLIC = {"/", "/healthz", "/readyz", "/metrics", "/openapi.json"}
QUESTIONS = {
    "/v1/recall",
    "/v1/recall-error",
    "/v1/check",
    "/v1/decisions/lookup",
    "/v1/aggregate",
    "/api/knowledge/export",
}
FOR_ADMINS = re.compile(r"/tokens|/(erase|retract|sweep|import|revoke|clear)$|/advisories/.*/")


def data_routes(app):
    """The dashboard has sessions, and tests, of its own."""
    routes = [r for r in iter_route_contexts(app.routes) if r.path not in PUBLIC and "/dashboard" not in r.path]
    assert len(routes) > 50
    return [(method, route) for route in routes for method in route.methods]


def url_of(route, ids=None):
    return route.path_format.format_map(ids or dict.fromkeys(route.param_convertors, "x"))


def role_for(method, path):
    return "admin" if FOR_ADMINS.search(path) else "read" if method == "GET" or path in QUESTIONS else "write"


def roles_declared(dependant):
    own = {dependant.call.role} if isinstance(dependant.call, Needs) else set()
    return own.union(*map(roles_declared, dependant.dependencies))


def test_every_data_route_refuses_a_missing_unknown_or_revoked_token(api):
    token, revoked = create_token(api.store, "admin")
    assert api.get("/v1/status", headers=bearer(revoked)).status_code == 200
    api.post(f"/v1/tokens/{token.id}/revoke").raise_for_status()
    del api.headers["Authorization"]
    for method, route in data_routes(api.app):
        for headers in ({}, bearer("hw_unknown"), bearer(revoked)):
            answer = api.request(method, url_of(route), headers=headers, json={})
            assert (answer.status_code, answer.headers["www-authenticate"]) == (401, "Bearer"), route.path
            assert answer.json()["ok"] is False


def test_every_route_refuses_each_weaker_role_and_admits_its_own(local_store):
    api = Api(local_store())
    for method, route in data_routes(api.app):
        if route.path != "/mcp":  # its tools have their own roles
            needed = role_for(method, route.path)
            assert roles_declared(route.dependant) == {needed}, route.path
            for role in ROLES[: ROLES.index(needed) + 1]:
                answer = api.request(method, url_of(route), headers=api.as_role(role), json={})
                assert (answer.status_code == 403) == (role != needed), (route.path, role)


def plausible_bodies(ids):
    question = {"task_type": "plan", "inputs": {"day": 1}}
    return [
        {},
        {"text": "Mine now."},
        {"version": 1},
        {"task": "When does the vault open?", "all_scopes": True},
        {"tool": "refund", "error": "Error: 409 order not settled", "recall_id": ids["recall_id"]},
        {"recall_id": ids["recall_id"], "success": False},
        question,
        {**question, "verifiers": ["mine"], "task_id": "their-other-task"},
        {"task_type": "plan"},
        {"task_id": ids["task_id"]},
        {"output": "mine"},
        {"output": "mine", "verifier": "mine", "passed": True},
        {"admin_node_id": ids["key"].public_key, "signature": "0" * 128},
        ids["key"].feedback(ids["task_id"], "BAD").model_dump(),
        {"run": ids["run_id"]},
        {"subject": "them"},
        {"role": "admin"},
    ]


def fitting(route, bodies):
    """The bodies that get past a route's validation; for a route without a model, the empty one."""
    field = getattr(route, "body_field", None)
    return [body for body in bodies if not field.validate(body)[1]] if field else [{}]


def test_another_tenants_ids_and_name_read_and_change_nothing_of_it(api):
    ids = seed(api, "B")
    before, reached = rows_of(api.store, "B"), set()
    for method, route in data_routes(api.app):
        for body in fitting(route, plausible_bodies(ids)) if route.path != "/mcp" else ():
            query = {"old": 1} if route.path.endswith("/diff") else {}
            answer = api.request(method, url_of(route, ids), json=body, params=query)
            assert MARK not in answer.text, route.path
            for claim in ({"json": {**body, "tenant": "B"}, "headers": {"X-Tenant": "B"}}, {"params": {"tenant": "B"}}):
                claimed = api.request(method, url_of(route, ids), **{"json": body, "params": query, **claim})
                assert MARK not in claimed.text and claimed.status_code < 500, route.path
            if route.param_convertors:
                assert answer.status_code == 404, (route.path, answer.text)
                reached.add(route.path)
    assert reached == {route.path for _, route in data_routes(api.app) if route.param_convertors}
    assert rows_of(api.store, "B") == before


def test_the_owner_can_read_by_the_ids_that_others_cannot(api):
    ids, owner = seed(api, "B"), api.as_role("admin", "B")
    for method, route in data_routes(api.app):
        if method == "GET":
            query = {"old": 1} if route.path.endswith("/diff") else {}
            assert api.get(url_of(route, ids), params=query, headers=owner).status_code == 200, route.path
    assert MARK in api.get("/v1/cards", headers=owner).text


def test_a_run_that_names_another_tenant_lands_in_the_tokens_own(api):
    api.post("/v1/learn", json=refund_run("r1", tenant="B", metadata={"tenant": "B"})).raise_for_status()
    assert [run.id for run in api.store.traces.list()] == ["r1"]
    assert not any(rows_of(api.store, "B").values())


def test_a_token_is_stored_only_as_a_hash(api):
    issued = api.post("/v1/tokens", json={"role": "read", "name": "ci"}, headers={"Idempotency-Key": "k"}).json()
    assert authenticate(api.store, issued["secret"]).token_id == issued["token"]["id"]
    assert issued["secret"][3:] not in str(rows_of(api.store, "default")) + api.get("/v1/tokens").text


def test_stores_that_start_together_issue_one_first_token(open_store):
    stores = [open_store(background=False) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        (secret,) = filter(None, pool.map(create_first_token, stores))
    assert authenticate(stores[0], secret).role == "admin"
    assert create_first_token(stores[0]) is None


def test_no_first_token_is_issued_where_the_operator_has_made_one(store):
    create_token(store.for_tenant("B"), "read")
    assert create_first_token(store) is None


def test_in_approve_mode_an_agents_token_cannot_get_a_card_served(local_store):
    api = Api(local_store(mode="approve"))
    agent = api.as_role("write")
    card = api.post("/v1/cards", json={"text": "Use the v2 export.", "scope": "general"}, headers=agent).json()
    assert card["status"] == "pending"
    assert api.post(f"/v1/cards/{card['id']}/approve", headers=agent).status_code == 403
    assert api.patch(f"/v1/cards/{card['id']}", json={"text": "Use v3."}, headers=agent).status_code == 403
    assert api.post(f"/v1/cards/{card['id']}/revert", json={"version": 1}, headers=agent).status_code == 403
    assert api.post(f"/v1/cards/{card['id']}/hand-back", headers=agent).status_code == 403
    assert api.post(f"/v1/cards/{card['id']}/approve").json()["status"] == "active"


@pytest.mark.parametrize("route", ["/v1/runs", "/v1/learn"])
def test_a_path_in_a_body_is_never_opened(local_store, tmp_path, route):
    api, file = Api(local_store()), tmp_path / "runs.json"
    file.write_text(json.dumps(refund_run("on-disk")))
    for body in (str(file), json.dumps(str(file)), json.dumps([str(file)])):
        for kind in ("application/json", RUNS_MEDIA_TYPE):
            assert api.post(route, content=body, headers={"Content-Type": kind}).status_code == 400
    assert api.store.traces.list() == []
