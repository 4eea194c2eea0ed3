import pytest

from tests.ingest.samples import otlp, recorded, span


@pytest.mark.parametrize(
    "name",
    [
        "openai_client+openinference-openai",
        "langchain+openinference-langchain+openinference-openai",
        "google_adk+vertex-attributes",
    ],
)
def test_the_traces_that_one_run_leaves_become_one_run(store, api, worker, clock, name):
    for request in recorded(name):
        assert api.post("/v1/traces", json=request).json() == {}
    clock.advance(seconds=5)
    worker.drain()
    assert [(run.title, run.steps, run.errors) for run in store.traces.list()] == [("Refund order 17", 3, 1)]


def test_a_span_with_a_zero_trace_id_costs_no_other(store, api, worker, clock):
    good = span(1, 0, 1, {"gen_ai.tool.name": "refund"}, parent=0)
    answer = api.post("/v1/traces", json=otlp([good | {"traceId": "0" * 32}, good])).json()
    clock.advance(seconds=5)
    worker.drain()
    assert (answer["partialSuccess"]["rejectedSpans"], [run.steps for run in store.traces.list()]) == ("1", [1])
