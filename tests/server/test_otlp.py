import json
import random

import pytest
from google.rpc.status_pb2 import Status

from hardwon import read_traces
from hardwon.server.spans import assembling
from hardwon.server.worker import Worker
from tests.ingest.samples import FILES, otlp, span
from tests.server.seeding import rows_of
from tests.server.support import Api

GRACE, QUIET = 5, 300


def tool(number, name, result, arguments='{"order": 17}', error=None):
    attributes = {"gen_ai.tool.name": name, "gen_ai.tool.call.arguments": arguments, "gen_ai.tool.call.result": result}
    return span(number, number * 10, number * 10 + 5, attributes, error=error)


def root(**attributes):
    given = {"hardwon.task": "Refund order 17", "hardwon.scopes": "service:shop", "hardwon.outcome": "success"}
    given |= {f"hardwon.{name}": value for name, value in attributes.items()}
    return span(1, 1, 99, {"gen_ai.operation.name": "invoke_agent", **given}, parent=0)


ROOT = root()
STEPS = [
    tool(2, "refund", "Error: 409 order not settled", error="409"),
    tool(3, "settle", "ok"),
    tool(4, "refund", "refunded"),
]
ID = ROOT["traceId"]


@pytest.fixture
def deliver(api, worker, clock):
    def deliver(*spans, wait=GRACE):
        answer = api.post("/v1/traces", json=otlp(list(spans)))
        assert answer.status_code == 200
        clock.advance(seconds=wait)
        worker.drain()
        return answer.json()

    return deliver


def taught(store):
    return sorted((card.text, card.support) for card in store.cards.list())


def test_a_trace_becomes_a_run_once_its_root_has_ended(store, deliver):
    assert deliver(*STEPS, wait=QUIET - 1) == {}
    deliver(ROOT, wait=GRACE - 1)
    assert store.traces.list() == []
    deliver(wait=1)
    (run,) = store.traces.list()
    assert (run.id, run.status, run.steps, run.errors, run.outcome) == (ID, "learned", 3, 1, "success")
    assert "settle" in store.recall("Refund order 5", scopes=["service:shop"]).prompt


def test_a_trace_without_a_root_becomes_a_run_when_it_has_gone_quiet(store, deliver):
    deliver(*STEPS, wait=QUIET)
    assert store.traces.get(ID).steps == 3


@pytest.mark.parametrize("seed", range(4))
def test_spans_that_come_late_twice_and_out_of_order_end_as_the_same_single_run(store, deliver, seed):
    whole = store.for_tenant("whole")
    whole.learn(otlp([ROOT, *STEPS]))
    for one in random.Random(seed).sample([ROOT, *STEPS] * 2, 8):
        deliver(one, wait=QUIET)
    assert [run.id for run in store.traces.list()] == [ID]
    assert store.traces.get(ID).trace == whole.traces.get(ID).trace
    assert taught(store) == taught(whole) != []


@pytest.mark.parametrize("convention", ["otel-genai", "openinference"])
def test_cleaning_spans_does_not_change_their_run(store, deliver, convention):
    documents = FILES[convention]
    deliver(*(s for d in documents for s in d["resourceSpans"][0]["scopeSpans"][0]["spans"]))
    (expected,) = read_traces(documents)
    assert store.traces.get(expected.id).trace == expected


def test_a_span_that_comes_during_assembly_is_not_lost(api, store, deliver, monkeypatch):
    assemble = assembling.trace_from_spans

    def interrupted(spans):
        api.post("/v1/traces", json=otlp(STEPS)).raise_for_status()
        return assemble(spans)

    monkeypatch.setattr(assembling, "trace_from_spans", interrupted)
    deliver(ROOT, STEPS[2])
    deliver()
    assert store.traces.get(ID).steps == 3


def test_a_slow_workers_older_reading_does_not_stand(api, store, deliver, monkeypatch):
    assemble = assembling.trace_from_spans

    def overtaken(spans):
        monkeypatch.setattr(assembling, "trace_from_spans", assemble)
        deliver(*STEPS, wait=store.settings.lease_seconds)
        return assemble(spans)

    monkeypatch.setattr(assembling, "trace_from_spans", overtaken)
    deliver(ROOT, STEPS[2])
    assert store.traces.get(ID).steps == 3


def test_a_straggler_past_the_retention_is_refused_and_the_run_stays_whole(store, deliver):
    deliver(ROOT, *STEPS)
    deliver(wait=25 * 3600)
    assert rows_of(store, "default")["spans"] == []
    assert deliver(STEPS[0], wait=QUIET)["partialSuccess"]["rejectedSpans"] == "1"
    assert store.traces.get(ID).steps == 3


def test_secrets_and_foreign_spans_are_cleaned_before_they_are_stored(store, deliver):
    arguments = json.dumps({"env": [{"name": "DB_PASSWORD", "value": "tr0ub4dor-and-3"}]})
    query = span(9, 2, 3, {"db.statement": "SELECT * FROM people WHERE name = 'Ada'"})
    deliver(tool(2, "deploy", "tr0ub4dor-and-3 was refused", arguments), query, wait=0)
    stored = str(rows_of(store, "default"))
    assert "was refused" in stored and "tr0ub4dor" not in stored and "Ada" not in stored


@pytest.mark.parametrize("target", [{"run": ID}, {"subject": "ada"}])
def test_erasure_reaches_waiting_spans_and_later_ones_are_refused(store, deliver, target):
    deliver(root(subject="ada"), STEPS[0], wait=0)
    store.erase(**target)
    assert deliver(*STEPS, wait=QUIET)["partialSuccess"]["rejectedSpans"] == "3"
    assert rows_of(store, "default")["spans"] == store.traces.list() == []


def test_a_trace_with_no_agent_in_it_is_ignored(api, deliver):
    deliver(span(1, 1, 2, {"http.route": "/"}, parent=0))
    assert [trace["status"] for trace in api.get("/v1/traces").json()["items"]] == ["ignored"]
    assert api.store.traces.list() == []


def test_a_trace_that_cannot_be_assembled_is_parked_visibly_and_can_be_retried(api, deliver, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(assembling, "trace_from_spans", lambda spans: 1 / 0)
        deliver(ROOT, *STEPS)
    (parked,) = api.get("/v1/traces?status=parked").json()["items"]
    assert parked["attempts"] == api.store.settings.max_attempts and "ZeroDivisionError" in parked["last_error"]
    assert [api.post(f"/v1/traces/{ID}/retry").status_code for _ in range(2)] == [200, 409]
    deliver()
    assert api.store.traces.get(ID).status == "learned"


def test_spans_over_the_limit_or_with_bad_ids_are_counted_as_rejected(local_store, clock):
    api = Api(local_store(), max_spans_per_trace=2)
    assert api.post("/v1/traces", json=otlp([ROOT, STEPS[0]])).json() == {}
    answer = api.post("/v1/traces", json=otlp([STEPS[1], {**ROOT, "traceId": "../x"}])).json()["partialSuccess"]
    assert answer["rejectedSpans"] == "2" and "at most 2 spans" in answer["errorMessage"]
    clock.advance(seconds=GRACE)
    Worker(api.store, api.app.state.settings).drain()
    assert api.store.traces.get(ID).steps == 1


def test_errors_come_in_the_encoding_of_the_request(local_store):
    api = Api(local_store())
    answer = api.post("/v1/traces", content=b"\xff\xff", headers={"Content-Type": "application/x-protobuf"})
    assert answer.status_code == 400 and "not an OTLP" in Status.FromString(answer.content).message
    assert "/v1/runs" in api.post("/v1/traces", json={"messages": []}).json()["message"]
    assert api.post("/v1/traces", content="{}", headers={"Content-Type": "text/plain"}).status_code == 415
