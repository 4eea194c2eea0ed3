"""Spans that real instrumentations wrote about one scripted refund. `make real-spans` records them again."""

import pytest

from hardwon import read_traces
from tests.ingest.samples import RECORDED, recorded

TELL_THE_ERROR = [
    "openai_client+openinference-openai",
    "openai_client+openllmetry-openai",
    "openai_client+openinference-openai+openllmetry-openai",
    "langchain+openinference-langchain",
    "langchain+openllmetry-langchain",
    "langchain+openllmetry-langchain+cut",
    "langchain+openinference-langchain+openinference-openai",
    "langchain+openinference-langchain+openllmetry-langchain",
    "google_adk+content",
    "google_adk+vertex-attributes",
    "google_adk+openinference-adk",
]
HIDE_THE_ERROR = [
    "openai_agents+openinference-agents",
    "openai_agents+openllmetry-agents",
    "openai_agents+openinference-agents+openinference-openai",
]


@pytest.mark.parametrize("name", TELL_THE_ERROR + HIDE_THE_ERROR)
def test_every_instrumentation_gives_the_one_run(name):
    skips = []
    (trace,) = read_traces(RECORDED / f"{name}.jsonl.gz", on_skip=skips.append)
    refused, *others = trace.steps
    assert trace.task == "Refund order 17"
    assert [(step.tool, step.arguments, step.failed, step.batch) for step in trace.steps] == [
        (tool, {"order": 17}, n == 0, None) for n, tool in enumerate(["refund", "settle", "refund"])
    ]
    assert [step.result for step in others] == ["settled", "refunded"]
    assert refused.result.endswith("order not settled") if name in TELL_THE_ERROR else refused.result == ""
    assert ["cut the content" in skip.reason for skip in skips] == [True] * name.endswith("+cut")


@pytest.mark.parametrize("instrumentor", ["openinference", "openllmetry"])
def test_a_tool_that_stops_the_graph_to_ask_a_person_has_not_failed(instrumentor):
    (trace,) = read_traces(recorded(f"langgraph_interrupt+{instrumentor}-langchain"))
    assert [(step.tool, step.failed, step.interrupted) for step in trace.steps] == [("refund", False, True)]


def test_spans_without_content_give_the_calls_and_a_warning(caplog):
    (trace,) = read_traces(recorded("google_adk"))
    assert [(step.result, step.failed) for step in trace.steps] == [("", True), ("", False), ("", False)]
    assert "capture of content" in caplog.text


def test_two_loops_whose_calls_have_the_same_ids_stay_two_runs():
    both = recorded("openai_client+openinference-openai") + recorded("openai_client+openllmetry-openai")
    assert [len(trace.steps) for trace in read_traces(both)] == [3, 3]


@pytest.mark.parametrize("kept", [slice(3), slice(1, 4), slice(3, 4)])
def test_a_loop_of_which_some_requests_are_missing_still_gives_its_calls(kept):
    (trace,) = read_traces(recorded("openai_client+openinference-openai")[kept])
    assert [(step.tool, step.failed) for step in trace.steps] == [
        ("refund", True),
        ("settle", False),
        ("refund", False),
    ]
