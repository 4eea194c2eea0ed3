import gzip
import json

import pytest

from hardwon import InvalidInput, read_traces
from tests.support import SHARED, needs_public_data

pytestmark = needs_public_data
FORMATS = SHARED / "data" / "formats"


@pytest.mark.parametrize(
    ("name", "calls", "failing"),
    [
        ("anthropic/is_error_then_retry.json", 3, [1]),
        ("anthropic/parallel_tool_calls.json", 4, []),
        ("anthropic/thinking_and_tool.json", 1, []),
        ("atif/harbor_terminus2_invalid_json.json", 3, []),
        ("atif/harbor_terminus2_timeout.json", 3, []),
        ("atif/parallel_tools_mixed_results.json", 3, [1]),
        ("atif/real_codex_run.json", 21, []),
        ("atif/v17_embedded_subagents.json", 1, []),
        ("claude-code/all_record_types.jsonl", 3, []),
        ("claude-code/representative.jsonl", 2, []),
        ("codex/all_record_types.jsonl", 8, []),
        ("codex/letta_tool_calls.jsonl", 3, []),
        ("openai-chat/tau_airline_with_errors.json", 10, [5]),
        ("openai-chat/toolbench_legacy_function_call.json", 4, [1]),
        ("openai-responses/nemo_gym_workplace.jsonl", 8, []),
        ("openai-responses/parallel_one_fails.json", 2, [0]),
        ("openinference/otlp_rag_earnings_agent.json", 0, []),
        ("otel-genai/otlp_vs_copilot.jsonl", 3, []),
    ],
)
def test_a_sample_gives_its_calls_and_failures(name, calls, failing):
    steps = [step for trace in read_traces(FORMATS / name) for step in trace.steps]
    assert (len(steps), [n for n, step in enumerate(steps) if step.failed]) == (calls, failing)


def test_a_transcript_with_broken_lines_gives_the_rest():
    skips = []
    traces = list(read_traces(FORMATS / "claude-code/edge_cases.jsonl", on_skip=skips.append))
    assert [step.failed for trace in traces for step in trace.steps] == [True, False, False]
    assert [int(skip.where.split()[-1]) for skip in skips] == [10, 11, 13, 14, 15, 16]


def test_the_codex_and_atif_files_of_one_run_agree():
    (codex,), (atif,) = (
        read_traces(FORMATS / "codex/real_rollout.jsonl"),
        read_traces(FORMATS / "atif/real_codex_run.json"),
    )
    assert (codex.id, codex.task, codex.scopes, codex.steps) == (atif.id, atif.task, atif.scopes, atif.steps)


@pytest.mark.parametrize("name", ["dumpd", "langgraph_state_model_dump", "messages_to_dict"])
def test_langchains_serialisers_agree_with_the_chat_they_came_from(name):
    original = FORMATS / "openai-chat/tau_airline_with_errors.json"
    assert list(read_traces(FORMATS / f"langchain/{name}.json")) == list(read_traces(original))


@pytest.mark.parametrize(("name", "target"), [("airline", 0.95), ("sql", 0.95), ("swe", 0.95), ("mcp", 0.90)])
def test_failing_calls_are_found_in_recorded_runs(name, target):
    folder = SHARED / "data" / "replay"
    labels = map(json.loads, gzip.decompress((folder / f"{name}.labels.jsonl.gz").read_bytes()).splitlines())
    found, failing = set(), set()
    for run, (trace, label) in enumerate(zip(read_traces(folder / f"{name}.traces.jsonl.gz"), labels, strict=True)):
        found |= {(run, n) for n, step in enumerate(trace.steps) if step.failed and n not in label["unsure"]}
        failing |= {(run, n) for n in label["failed"]}
    assert len(found & failing) >= target * max(len(found), len(failing))


def test_each_export_is_read_rightly_or_else_is_optional_and_refused():
    folder = SHARED / "data" / "exports"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        try:
            steps = [step for trace in read_traces(folder / name) for step in trace.steps]
        except InvalidInput:
            assert not expected["required"], name
            continue
        found = {"tools": [step.tool for step in steps], "failed": [n for n, step in enumerate(steps) if step.failed]}
        assert steps and all(expected[what] in (None, found[what]) for what in found), name
