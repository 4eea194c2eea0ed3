import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from hardwon.client import Client
from hardwon.decisions import ExecutorFailed, RuntimeFailed
from tests.server.support import Api, eventually

ANSWERS = {
    "/health": {"status": "ok"},
    "/capabilities": {"task_types": [], "profiles": ["default"], "provider_family": "test", "model_id": "test"},
    "/execute": {"candidate_output": {"colour": "blue"}},
    "/verify": {"passed": True, "score": 1, "reason_codes": [100]},
}
QUESTION = {"task_type": "colour", "inputs": {"of": "sky"}}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.calls.append((self.path, self.headers.get("x-key")))
        self.server.may_answer.wait(60)
        self.send_response(200 if self.path in ANSWERS else 404)
        self.end_headers()
        self.wfile.write(json.dumps(ANSWERS.get(self.path)).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def runtime():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.may_answer, server.url = [], threading.Event(), f"http://127.0.0.1:{server.server_port}"
        server.may_answer.set()
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


def decisions_of(api):
    return Client(str(api.base_url), token=api.tokens["write"], http_client=api).decisions


def test_a_named_runtime_decides_once_and_its_answer_is_reused(store, runtime):
    api = Api(store, runtimes={"solver": {"url": runtime.url, "headers": {"X-Key": "k"}, "version": "7"}})
    decisions = decisions_of(api)
    both = [decisions.decide(**QUESTION, executor="solver", verifiers=["solver", "policy"]) for _ in range(2)]
    assert [(one.output, one.reused) for one in both] == [({"colour": "blue"}, False), ({"colour": "blue"}, True)]
    assert runtime.calls.count(("/execute", "k")) == 1
    assert decisions.lookup(**QUESTION, verifiers=["solver"]).hits[0].hit_type == "Exact"


def test_no_address_in_a_request_is_ever_called(local_store, runtime):
    api = Api(local_store(), runtimes={"solver": runtime.url})
    named = {**QUESTION, "executor": "solver", "verifiers": ["policy"]}
    for change in (
        {"executor": runtime.url},
        {"verifiers": [runtime.url]},
        {"executor": {"url": runtime.url}},
        {"executor_url": runtime.url},
        {"options": {"output_schema": {"$ref": f"{runtime.url}/schema.json"}}},
    ):
        assert api.post("/v1/decisions", json=named | change).status_code == 400
    assert runtime.calls == []


def test_a_failing_runtime_raises_the_librarys_error_and_is_not_asked_again(local_store, runtime):
    api = Api(local_store(), runtimes={"solver": f"{runtime.url}/elsewhere"})
    with pytest.raises((ExecutorFailed, RuntimeFailed), match="404"):
        decisions_of(api).decide(**QUESTION, executor="solver", verifiers=["policy"])
    assert len(runtime.calls) == 1


def test_slow_decisions_cannot_take_every_thread(local_store, runtime):
    api = Api(local_store(), runtimes={"solver": runtime.url}, max_deciding=1)
    asked = {**QUESTION, "executor": "solver", "verifiers": ["policy"]}
    runtime.may_answer.clear()
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(api.post, "/v1/decisions", json=asked)
        eventually(lambda: runtime.calls)
        second = api.post("/v1/decisions", json=asked)
        runtime.may_answer.set()
    assert (first.result().status_code, second.status_code) == (200, 429)
