"""Against a real HTTP server on the loopback interface."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from hardwon import InvalidInput
from hardwon.decisions import ExecutorFailed, HttpRuntime, NoQuorum, RuntimeFailed
from hardwon.decisions.hashing import hash_of
from tests.decisions.support import BLUE, SKY, SKY_REWORDED, decide, scores
from tests.support import printed_by

PASS = {"passed": True, "score": 1.0, "reason_codes": [100], "provider_family": "f", "model_id": "m"}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.calls.append((self.path, body and json.loads(body)))
        answer = self.server.answers[self.path]
        if callable(answer) and (answer := answer()) is None:
            return
        status, content = answer if isinstance(answer, tuple) else (200, json.dumps(answer).encode())
        self.send_response(status)
        self.send_header("Location", "/health")
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.calls = f"http://127.0.0.1:{server.server_port}", []
        server.answers = {
            "/health": {"status": "ok"},
            "/capabilities": {
                "task_types": ["colour"],
                "profiles": ["default"],
                "provider_family": "f",
                "model_id": "m",
            },
            "/execute": {"candidate_output": BLUE, "evidence_inline": [{"mime": "text/plain", "content": "looked"}]},
            "/verify": PASS,
        }
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def runtime(server):
    with HttpRuntime(server.url) as runtime:
        yield runtime


def paths(server):
    return [path for path, _ in server.calls]


def test_a_runtime_executes_and_verifies_in_wattswarms_shapes(local, server, runtime):
    first = decide(local, executor=runtime, verifiers={"r": runtime}, task_id="t")
    assert decide(local, executor=runtime, verifiers={"r": runtime}).reused
    assert paths(server) == ["/health", "/capabilities", "/execute", "/verify", "/verify"]

    execute, verify = server.calls[2][1], server.calls[3][1]
    assert execute.items() >= {"task_id": "t", "inputs": SKY, "stage": "EXPLORE", "seed_bundle": None}.items()
    assert execute["attempt_id"] == execute["execution_id"] == verify["candidate"]["execution_id"]
    assert execute["task_contract"]["acceptance"]["verifier_policy"] == verify["policy"]
    assert verify["policy"]["policy_hash"] == "a52d250d216f425973eb5a13c392d4dbc172357181b683e86caa4a5c64db94a7"
    assert verify["candidate"]["output_ref"].items() >= {"digest": f"sha256:{hash_of(BLUE)}", "size_bytes": 17}.items()
    assert verify["candidate"]["evidence_inline"] == [{"mime": "text/plain", "content": "looked"}]

    decide(local, inputs=SKY_REWORDED, executor=runtime)
    assert server.calls[-1][1]["seed_bundle"] == {
        "seed_type": "SIMILAR_HITS_V1",
        "hits": [
            {
                "hit_type": "Similar",
                "decision_ref": {"task_id": "t", "epoch": 1, "final_commit_hash": first.final_commit_hash},
                "reuse_payload": BLUE,
                "evidence_digests": [first.evidence[0].to_wire()],
                "reason_codes_summary": {"reason_codes": [100]},
                "confidence_hint": pytest.approx((6 / 7) ** 0.5, abs=1e-3),
            }
        ],
        "constraints": {
            "must_consider_claims": ["policy:vp.schema_only.v1:1", "task_type:colour"],
            "must_avoid_blacklist_candidate_hashes": [],
        },
    }


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ({**PASS, "passed": False, "reason_codes": [101]}, "r failed"),
        ({**PASS, "passed": False, "reason_codes": [202]}, "r inconclusive"),
        ({**PASS, "verification_status": "failed"}, "inconclusive.*disagree"),
        ({**PASS, "passed": "yes"}, "inconclusive.*protocol"),
        ({**PASS, "reason_codes": []}, "inconclusive.*protocol"),
        ((200, b"<html>"), "inconclusive.*protocol"),
        ((200, b" " * 2**20 + json.dumps(PASS).encode()), "inconclusive.*more than"),
        ((500, b"boom"), "inconclusive.*500 boom"),
        ((307, b""), "inconclusive.*307"),
    ],
    ids=range(9),
)
def test_nothing_but_a_well_formed_pass_is_a_pass(local, server, runtime, answer, said):
    server.answers["/verify"] = answer
    with pytest.raises(NoQuorum, match=said):
        decide(local, verifiers={"r": runtime}, topk=1)
    assert paths(server) == ["/verify"]


def test_a_runtime_that_times_out_is_inconclusive_with_code_201(local, server):
    release = threading.Event()
    server.answers["/verify"] = lambda: release.wait() and None
    with HttpRuntime(server.url, timeout_ms=50) as slow, pytest.raises(NoQuorum, match="timed out"):
        decide(local, verifiers={"r": slow}, topk=1)
    release.set()
    assert scores(local) == {"r": (0, -1000)}


def test_a_dropped_connection_gets_five_tries(server, runtime):
    server.answers["/health"] = lambda: None
    with pytest.raises(RuntimeFailed, match="cannot be reached"):
        runtime.health()
    assert paths(server) == ["/health"] * 5


def test_a_profile_that_the_runtime_lacks_is_named(local, server):
    with HttpRuntime(server.url, profile="fast") as runtime, pytest.raises(ExecutorFailed, match="no profile 'fast'"):
        decide(local, executor=runtime)


def test_a_schema_never_fetches_a_url(local, server):
    with pytest.raises(InvalidInput, match="fetches no"):
        decide(local, output_schema={"$ref": f"{server.url}/health"})
    assert server.calls == []


def test_the_command_decides_through_a_runtime(server, tmp_path):
    line = ["decisions", "decide", "colour", '"sky"', "--executor", server.url, "--verifier", f"r={server.url}"]
    assert json.loads(printed_by("--db", tmp_path / "s.db", *line, "--json"))["output"] == BLUE
