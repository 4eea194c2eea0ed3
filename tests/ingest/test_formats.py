import json
from datetime import UTC, datetime

import pytest
from langchain_core.load import dumpd
from langchain_core.messages import messages_from_dict

from hardwon import InvalidInput, read_traces
from tests.ingest import samples
from tests.ingest.export_samples import FILES
from tests.ingest.samples import STEPS, TASK, claude_record, steps_of


def only(source, **options):
    (trace,) = read_traces(source, **options)
    return trace


def use(id, tool="Bash", **fields):
    return claude_record("assistant", [{"type": "tool_use", "id": id, "name": tool, "input": {}}], **fields)


def result(id, text, is_error=False, **fields):
    block = {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error}
    return claude_record("user", [block], **fields)


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("format", FILES)
def test_every_format_gives_the_same_run(format, named, tmp_path):
    path = tmp_path / "run"
    path.write_text(samples.jsonl(FILES[format]), encoding="utf-8")
    trace = only(path, format=format if named else None)
    assert (trace.task, steps_of(trace)) == (TASK, STEPS)


@pytest.mark.parametrize("format", ["plain", "claude-code", "codex", "atif", "opencode", "gemini-cli"])
def test_a_session_gives_its_id_repository_and_start(format):
    trace = only(FILES[format])
    assert (trace.id, trace.scopes, trace.started_at) == ("s1", ("repo:shop",), datetime(2026, 1, 5, 9, tzinfo=UTC))


@pytest.mark.parametrize("format", ["claude-code", "codex"])
def test_a_growing_transcript_keeps_its_id_and_the_places_of_its_steps(format):
    for length in range(3, len(FILES[format])):
        trace = only(FILES[format][:length])
        assert trace.id == "s1"
        assert [step.tool for step in trace.steps] == [step[0] for step in STEPS[: len(trace.steps)]]


@pytest.mark.parametrize("serialise", [dumpd, lambda message: message.model_dump(), lambda message: message])
def test_langchain_is_read_from_its_own_objects_and_serialisers(serialise):
    assert steps_of(only([serialise(message) for message in messages_from_dict(samples.langchain())])) == STEPS


def test_legacy_function_calls_pair_by_name_and_bad_arguments_are_kept():
    trace = only(
        [
            {"role": "assistant", "function_call": {"name": "find", "arguments": "{oops"}},
            {"role": "function", "name": "find", "content": "Error: bad JSON"},
            {"role": "assistant", "content": "Again.", "function_call": {"name": "find", "arguments": ""}},
        ]
    )
    assert steps_of(trace) == [
        ("find", {"input": "{oops"}, "Error: bad JSON", True, None),
        ("find", {}, None, False, None),
    ]
    assert [(message.text, message.position) for message in trace.messages] == [("Again.", 1)]


def test_repeated_ids_pair_in_order_within_a_turn_and_never_with_an_earlier_turn():
    def calls(*tools):
        return {"role": "assistant", "tool_calls": [{"id": "x", "function": {"name": tool}} for tool in tools]}

    answers = [{"role": "tool", "tool_call_id": "x", "content": text} for text in ("one", "two")]
    assert [step.result for step in only([calls("lost"), calls("a", "b"), *answers]).steps] == [None, "one", "two"]


def test_a_logged_chat_completion_ends_with_its_reply():
    reply = {"choices": [{"message": {"role": "assistant", "content": "Done."}}]}
    assert only({"request": {"messages": samples.chat()}, "response": reply}).messages[-1].text == "Done."


def test_responses_built_in_tools_are_steps():
    outcome = {"type": "exit", "exit_code": 127}
    items = [
        {"type": "mcp_call", "id": "m", "name": "ask", "server_label": "wiki", "arguments": "{}", "error": "no page"},
        {"type": "shell_call", "call_id": "s", "action": {"commands": ["x"]}},
        {"type": "shell_call_output", "call_id": "s", "output": [{"stdout": "", "stderr": "no x", "outcome": outcome}]},
    ]
    assert [(s.tool, s.server, s.result, s.failed, s.exit_code) for s in only(items).steps] == [
        ("ask", "wiki", "no page", True, None),
        ("shell", None, "no x", True, 127),
    ]


def test_anthropic_server_tools_report_their_error_code():
    error = {"type": "web_search_tool_result_error", "error_code": "max_uses_exceeded"}
    blocks = [
        {"type": "server_tool_use", "id": "w", "name": "web_search", "input": {}},
        {"type": "web_search_tool_result", "tool_use_id": "w", "content": error},
    ]
    assert steps_of(only([{"role": "assistant", "content": blocks}])) == [
        ("web_search", {}, "max_uses_exceeded", True, None)
    ]


@pytest.mark.parametrize(
    "answer",
    [
        result("t", "The user doesn't want to proceed with this tool use. The tool use was rejected.", True),
        result("t", "[Request interrupted by user for tool use]", True),
        result("t", "<tool_use_error>Sibling tool call errored</tool_use_error>", True),
        result("t", "Exit code 137\n[Request interrupted by user for tool use]", True),
        result("t", "Use the staging database", True, toolDenialKind="user-rejected"),
        result("t", "half of it", toolUseResult={"interrupted": True}),
    ],
)
def test_refusals_interruptions_and_cancelled_siblings_are_no_failures(answer):
    (step,) = only([use("t"), answer]).steps
    assert (step.interrupted, step.failed) == (True, False)


def test_claude_codes_own_tools_are_believed_when_they_flag_no_error():
    text = "Error: disk full"
    steps = only([use("a"), result("a", text), use("b", "mcp__disk__write"), result("b", text)]).steps
    assert [(step.failed, step.server) for step in steps] == [(False, None), (True, "disk")]


def test_a_subagent_is_a_run_of_its_own():
    traces = read_traces([use("a", "Task"), use("b", isSidechain=True, agentId="helper"), result("a", "done")])
    assert [(trace.id, len(trace.steps)) for trace in traces] == [("s1", 1), ("s1/helper", 1)]


def test_records_written_again_on_resuming_count_once():
    assert steps_of(only(FILES["claude-code"] * 2)) == STEPS


@pytest.mark.parametrize(
    ("directory", "scopes"),
    [("/src/shop/", ("repo:shop",)), ("/src/shop/.claude/worktrees/fix", ("repo:shop",)), ("/home/ann", ()), ("/", ())],
)
def test_the_scope_is_the_first_working_directory(directory, scopes):
    assert only([use("a", cwd=directory), use("b", cwd="/src/shop/tests")]).scopes == scopes


def test_codex_takes_an_mcp_tools_flag_from_its_event():
    call = {"type": "function_call", "call_id": "c", "name": "ask", "namespace": "mcp__wiki__", "arguments": "{}"}
    records = [
        {"type": "response_item", "payload": call},
        {"type": "event_msg", "payload": {"type": "mcp_tool_call_end", "call_id": "c", "result": {"Err": "gone"}}},
        {"type": "response_item", "payload": {"type": "function_call_output", "call_id": "c", "output": "gone"}},
    ]
    assert [(step.server, step.failed) for step in only(records).steps] == [("wiki", True)]


def test_early_codex_files_are_read():
    header = {"id": "s1", "timestamp": "2026-01-05T09:00:00Z", "instructions": None}
    trace = only([header, {"record_type": "state"}, *samples.responses()])
    assert (trace.id, steps_of(trace)) == ("s1", STEPS)


def test_atif_gives_one_screen_to_the_last_command_and_embedded_subagents_their_own_runs():
    calls = [{"tool_call_id": id, "function_name": "keys", "arguments": {}} for id in "ab"]
    step = {"source": "agent", "tool_calls": calls, "observation": {"results": [{"content": "screen"}]}}
    parent, child = read_traces({**samples.atif(), "subagent_trajectories": [{"trajectory_id": "t", "steps": [step]}]})
    assert (parent.id, child.id, child.scopes) == ("s1", "s1/t", ("repo:shop",))
    assert [step.result for step in child.steps] == [None, "screen"]


def test_wrapped_records_are_read_by_dotted_paths():
    record = {"info": {"n": 7, "goal": "Refund"}, "traj": json.dumps(samples.chat()), "rewards": [1.0]}
    trace = only(record, messages_field="traj", outcome_field="rewards.0", task_field="info.goal", id_field="info.n")
    assert (trace.id, trace.task, trace.outcome, steps_of(trace)) == ("7", "Refund", "success", STEPS)


def test_a_wrapped_record_without_options_names_the_option_and_the_field():
    with pytest.raises(InvalidInput, match=r"unknown format.*'traj'.*--messages-field"):
        only({"traj": samples.chat()})


def test_a_misspelt_field_is_named():
    with pytest.raises(InvalidInput, match=r"no field 'rewrad'.*'reward'"):
        only({"messages": [], "reward": 1}, outcome_field="rewrad")


@pytest.mark.parametrize(
    ("outcome", "values"),
    [("success", [True, 1, 1.0, "1", " Passed"]), ("failure", [False, 0, -1, "FAILED"]), (None, [None, "", 0.5])],
)
def test_outcomes_are_read_as_people_write_them(outcome, values):
    assert {only({"messages": [], "outcome": value}).outcome for value in values} == {outcome}


def test_a_run_without_an_id_is_known_by_its_content_and_not_by_its_labels():
    labelled = {"messages": samples.chat(), "outcome": "failure", "scopes": ["db:x"], "metadata": {"a": 1}}
    assert only(labelled).id == only(samples.chat()).id != only(samples.chat()[:-1]).id


def test_long_ids_are_shortened_and_stay_apart():
    ids = {only({"id": "x" * 300 + end, "messages": []}).id for end in "ab"}
    assert len(ids) == 2
    assert max(map(len, ids)) <= 200


def test_a_claude_code_message_under_an_unknown_type_is_not_dropped_in_silence():
    with pytest.raises(InvalidInput, match="'USER'"):
        only([use("a"), {**result("a", "done"), "type": "USER"}])
