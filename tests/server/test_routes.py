import gzip
import json
import logging
import zlib

import pytest

from hardwon import read_traces
from hardwon.decisions import SigningKey
from hardwon.server.logs import JsonLines
from hardwon.server.worker import Worker
from tests.decisions.support import decide
from tests.ingest.samples import FILES, jsonl
from tests.server.seeding import MARK, seed
from tests.server.support import Api
from tests.support import refund_run

LIMIT = 4096
JSON = {"Content-Type": "application/json"}


def test_a_posted_run_is_learned_recalled_and_scored(api, worker):
    answer = api.post("/v1/runs", json=refund_run("r1"))
    assert (answer.status_code, answer.json()) == (202, {"ids": ["r1"], "queued": 1, "unreadable": []})
    worker.drain()
    recall = api.post("/v1/recall", json={"task": "Refund order 99", "scopes": ["service:shop"]}).json()
    assert "settle" in recall["prompt"]
    ending = {"recall_id": recall["id"], "success": True}
    assert [api.post("/v1/feedback", json=ending).json()["counted"] for _ in range(2)] == [True, False]


def test_runs_are_taken_in_every_format(local_store, tmp_path):
    api = Api(local_store())
    for name, records in FILES.items():
        file, content = tmp_path / "runs", jsonl(records)
        file.write_text(content)
        (expected,) = read_traces(file)
        for body in (content.encode(), gzip.compress(content.encode("utf-16"))):
            tenant = api.as_role("write", f"{name} {len(body)}")
            assert api.post("/v1/runs?scope=repo:shop", content=body, headers=tenant).json()["ids"] == [expected.id]
            run = api.get(f"/v1/runs/{expected.id}", headers=tenant).json()
            assert run["steps"] == len(expected.steps) and "repo:shop" in run["scopes"]


def test_a_cut_off_last_line_is_reported_and_the_rest_is_kept(local_store):
    lines = [json.dumps(refund_run(id)) for id in ("r1", "r2")]
    receipt = Api(local_store()).post("/v1/runs", content=f"{lines[0]}\n{lines[1][:50]}").json()
    assert receipt["ids"] == ["r1"]
    assert [fault["where"] for fault in receipt["unreadable"]] == ["the body, line 2"]


def test_pages_cover_a_listing_once(api):
    made = api.store.cards.add_many([f"Lesson {n}." for n in range(5)], scope="repo:shop")
    pages = [api.get("/v1/cards", params={"limit": 2, "offset": offset}).json() for offset in (0, 2, 4)]
    assert [page["next_offset"] for page in pages] == [2, 4, None]
    assert sorted(card["id"] for page in pages for card in page["items"]) == sorted(card.id for card in made)


def test_no_listing_is_without_paging(local_store):
    for path, methods in Api(local_store()).get("/openapi.json").json()["paths"].items():
        if listing := methods.get("get"):
            (answer,) = listing["responses"]["200"]["content"].values()
            assert answer["schema"].get("type") != "array", path


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("GET", "/v1/cards?limit=0", None, 400),
        ("GET", f"/v1/runs?offset={2**63}", None, 400),
        ("GET", "/v1/cards/nothing", None, 404),
        ("GET", "/v1/nothing", None, 404),
        ("DELETE", "/v1/cards", None, 405),
        ("POST", "/v1/recall", "{", 400),
        ("POST", "/v1/recall", "[" * 100_000, 400),
        ("POST", "/v1/recall", '{"task": "x", "scopes": ["\\ud800"]}', 400),
        ("POST", "/v1/recall", '{"task": "x", "\\ud800": 1}', 400),
        ("POST", "/v1/decisions/lookup", '{"task_type": "x", "inputs": NaN}', 400),
        ("POST", "/v1/decisions/lookup", '{"task_type": "x", "inputs": ' + "[" * 600 + "]" * 600 + "}", 400),
        ("POST", "/v1/runs", "", 400),
    ],
    ids=lambda value: str(value)[:30],
)
def test_every_error_has_one_shape(local_store, method, path, body, status):
    answer = Api(local_store()).request(method, path, content=body, headers=JSON)
    assert answer.status_code == status
    assert answer.json() == {"ok": False, "error": answer.json()["error"]} and answer.json()["error"]


def test_the_export_takes_exactly_one_selector_and_gives_the_commands_structure(api):
    decide(api.store.decisions, task_id="t1")
    for selector in ({"task_type": "colour"}, {"task_id": "t1"}):
        knowledge = api.store.decisions.export_knowledge(**selector)
        assert len(knowledge["decision_memory"]) == 1
        assert api.post("/api/knowledge/export", json=selector).json() == {"ok": True, "knowledge": knowledge}
    for selector in (None, {}, {"task_type": "colour", "task_id": "t1"}):
        answer = api.post("/api/knowledge/export", json=selector)
        assert answer.status_code == 400
        assert answer.json() == {"ok": False, "error": "provide exactly one of task_type or task_id"}


def test_an_advisory_is_created_signed_and_applied(api):
    key = SigningKey.generate()
    api.store.decisions.advisories.add_admin(key.public_key)
    made = api.post("/v1/advisories", json={"changes": {"topk": 1}, "reason": "Cheaper."}).json()
    path = f"/v1/advisories/{made['advisory_id']}"
    assert api.post(f"{path}/apply").status_code == 409
    signed = {"admin_node_id": key.public_key, "signature": key.sign(made["approval_message"])}
    assert api.post(f"{path}/approve", json={**signed, "signature": key.sign("other")}).status_code == 400
    api.post(f"{path}/approve", json=signed).raise_for_status()
    assert api.post(f"{path}/apply").json()["in_effect"]
    assert api.store.decisions.effective_options("any").topk == 1


def test_an_oversized_body_gets_413_however_it_is_sent(local_store):
    api = Api(local_store(), max_body_bytes=LIMIT)
    fits = json.dumps(refund_run("r1")).encode().ljust(LIMIT)
    for body, status in ((fits + b" ", 413), (fits, 202)):
        ways = [
            {"content": body},
            {"content": iter([body[:100], body[100:]])},
            {"content": gzip.compress(body)},
            {"content": gzip.compress(body), "headers": {"Content-Encoding": "gzip"}},
            {"content": zlib.compress(body), "headers": {"Content-Encoding": "deflate"}},
        ]
        assert [api.post("/v1/runs", **way).status_code for way in ways] == [status] * len(ways)
    assert api.post("/v1/runs", content=gzip.compress(gzip.compress(fits + b" "))).status_code == 400
    assert (
        api.post("/v1/runs", content=gzip.compress(fits)[:-9], headers={"Content-Encoding": "gzip"}).status_code == 400
    )
    assert api.post("/v1/runs", content=fits, headers={"Content-Encoding": "br"}).status_code == 415


def test_a_full_queue_gets_429_for_its_tenant_until_it_drains(store):
    api = Api(store, max_pending=2)
    assert [api.post("/v1/runs", json=refund_run(id)).status_code for id in "ab"] == [202, 202]
    retry = {"json": refund_run("c"), "headers": {"Idempotency-Key": "k"}}
    for refused in (api.post("/v1/runs", **retry), api.post("/v1/traces", json=FILES["otel-genai"][0])):
        assert refused.status_code == 429 and int(refused.headers["retry-after"]) > 0
    assert api.post("/v1/runs", json=refund_run("c"), headers=api.as_role("write", "B")).status_code == 202
    Worker(store, api.app.state.settings).drain()
    assert api.post("/v1/runs", **retry).status_code == 202


def test_a_server_whose_database_is_gone_is_alive_but_not_ready(local_store):
    api = Api(local_store())
    assert api.get("/readyz").status_code == 200
    api.store.close()
    assert [api.get(path).status_code for path in ("/healthz", "/readyz", "/v1/cards")] == [200, 503, 503]
    assert api.store._context.db.name not in api.get("/v1/cards").text
    assert "hardwon_database_up 0.0" in api.get("/metrics").text


def test_metrics_have_bounded_labels_and_name_no_tenant(api):
    seed(api, MARK)
    api.get(f"/v1/cards/{MARK}")
    api.request(MARK.upper(), f"/{MARK}")
    text = api.get("/metrics", headers={"Authorization": ""}).text
    assert 'hardwon_http_requests_total{method="GET",route="/v1/cards/{card_id}",status="404"} 1.0' in text
    assert 'hardwon_queue_length{queue="otlp",status="waiting"} 1.0' in text
    assert MARK not in text.lower()


def test_a_crash_is_a_500_whose_log_line_holds_no_text_of_the_request(local_store, monkeypatch, caplog):
    api = Api(local_store())
    monkeypatch.setattr(type(api.store), "recall", lambda self, task, **_: int(task))
    caplog.handler.setFormatter(JsonLines())
    with caplog.at_level(logging.INFO, "hardwon"):
        api.get("/v1/cards", params={"search": MARK}).raise_for_status()
        answer = api.post("/v1/recall", json={"task": MARK})
    assert (answer.status_code, answer.json()["ok"]) == (500, False)
    _, failure, request = map(json.loads, caplog.text.splitlines())
    assert (failure["exception"], request["route"], request["status"]) == ("ValueError", "/v1/recall", 500)
    assert failure["request_id"] == request["request_id"] == answer.headers["x-request-id"]
    assert MARK not in caplog.text + answer.text and api.tokens["admin"] not in caplog.text


def test_a_mistyped_filter_is_an_error_and_lists_nobody_else(local_store):
    api = Api(local_store())
    decide(api.store.decisions, subject="al")
    answer = api.get("/v1/decisions", params={"subjct": "bo"})
    assert answer.status_code == 400
    assert "no 'subjct'" in answer.json()["error"] and "subject" in answer.json()["error"]
    assert api.get("/v1/decisions", params={"subject": "bo", "limit": 1}).json()["items"] == []


def test_a_body_that_is_not_json_is_told_where(local_store):
    answer = Api(local_store()).post("/v1/recall", content='{"task": }', headers=JSON)
    assert answer.json()["error"] == "The body is not JSON: Expecting value, at character 9"
