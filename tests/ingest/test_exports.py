"""What particular exports hold, beyond the run that `test_formats` reads in each of them."""

import json

import pytest
from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from hardwon import InvalidInput, read_traces
from tests.ingest import export_samples as exports
from tests.ingest import samples
from tests.ingest.samples import STEPS, TASK, steps_of


def only(source, **options):
    (trace,) = read_traces(source, **options)
    return trace


def verdicts(source):
    return [(step.result, step.failed, step.interrupted) for step in only(source).steps]


@pytest.mark.parametrize(
    ("scores", "outcome"),
    [
        ({"correctness": 1}, "success"),
        ({"user-feedback": 0, "toxicity": 0}, "failure"),
        ({"taskSuccess": True, "hallucination": 0}, "success"),
        ({"thumbs": "thumbs down"}, "failure"),
        ({"hallucination": 1, "retrieval_accuracy": 1, "not_resolved": 1, "latency": 0}, None),
        ({"correctness": 1, "user_feedback": 0}, None),
        ({"correctness": 0.5}, None),
        ({"feedback": "It took a while"}, None),
    ],
)
def test_only_scores_that_judge_the_whole_run_and_agree_give_its_outcome(scores, outcome):
    trace = only(exports.langfuse(**scores))
    assert (trace.outcome, trace.metadata) == (outcome, {"scores": scores})


def test_one_star_of_five_is_no_success():
    traces = read_traces([exports.langfuse("a", user_feedback=1), exports.langfuse("b", user_feedback=5)])
    assert [trace.outcome for trace in traces] == [None, None]


def test_the_user_can_name_the_score_and_a_misspelling_shows():
    runs = [exports.langfuse("a", grade=0, correctness=1), exports.langfuse("b")]
    assert [trace.outcome for trace in read_traces(runs, outcome_field="scores.grade")] == ["failure", None]
    with pytest.raises(InvalidInput, match=r"'graed'.*'grade'"):
        list(read_traces(runs, outcome_field="scores.graed"))


def test_each_tool_keeps_its_feedback_in_its_own_way():
    def assessment(value, **more):
        return {"assessment_name": "correctness", "feedback": {"value": value}, **more}

    annotation = {"name": "correctness", "annotator_kind": "HUMAN", "result": {"label": "incorrect", "score": None}}
    category = {"name": "verdict", "source": "API", "dataType": "CATEGORICAL", "value": 1, "stringValue": "bad"}
    sources = [
        exports.mlflow(assessment("no"), assessment("yes", valid=False)),
        exports.langsmith(correctness={"n": 2, "avg": 0.0}),
        exports.langsmith(correctness={"n": 1, "avg": None, "values": {"incorrect": 1}}),
        [*exports.langsmith(), {"run_id": "r1", "key": "user_score", "score": False}],
        [*exports.phoenix(), annotation | {"span_id": f"{1:016x}"}],
        [exports.langfuse(), category | {"traceId": exports.TRACE}],
    ]
    assert [only(source).outcome for source in sources] == ["failure"] * len(sources)


def test_a_score_on_one_call_is_not_the_runs():
    assert only([*exports.langsmith(), {"run_id": "r2", "key": "correctness", "score": 0}]).outcome is None


def test_exports_come_in_pages_rows_and_trees():
    trace, (root, *calls) = exports.langfuse(), exports.langsmith()
    halves = [half for run in calls for half in ({**run, "outputs": None, "error": None}, {**run, "inputs": None})]
    sources = [
        {"data": trace["observations"], "meta": {"page": 1}},
        {"trace": {"id": trace["id"], "observations": [{"id": "o2"}]}, "observations": trace["observations"]},
        {"runs": [root, *halves]},
        root | {"child_runs": calls},
        {"data": exports.phoenix(), "next_cursor": None},
        {"trace_id": "tr", "trace": json.dumps(exports.mlflow())},
        {"trace": {"resourceSpans": [group for one in samples.genai() for group in one["resourceSpans"]]}},
        exports.adk()["events"],
    ]
    assert [steps_of(only(source)) for source in sources] == [STEPS] * len(sources)


def test_an_export_of_outermost_runs_alone_gives_the_calls_in_their_output():
    root = exports.langsmith()[0] | {"outputs": {"messages": samples.langchain()}}
    assert (only(root).task, steps_of(only(root))) == (TASK, STEPS)


def test_a_call_that_has_not_ended_has_no_result():
    root, first, *_ = exports.langsmith()
    assert verdicts([root, first | {"end_time": None, "error": None}]) == [(None, False, False)]


def test_phoenix_nests_a_models_messages():
    call = {"tool_call": {"id": "c", "function": {"name": "refund", "arguments": "{}"}}}
    asked = {"attributes.llm.output_messages": [{"message.role": "assistant", "message.tool_calls": [call]}]}
    told = {"attributes.llm": {"input_messages": [{"message": {"tool_call_id": "c", "content": "Error: x"}}]}}
    _, first, _, last = ({**row, "span_kind": "LLM", "status_code": "OK"} for row in exports.phoenix())
    assert verdicts([first | asked, last | told]) == [("Error: x", True, False)]


def test_scopes_and_subject_can_be_put_in_an_exports_metadata():
    ours = {"hardwon.scopes": "service:shop", "hardwon.subject": "u1"}
    (root, *calls), mlflow = exports.langsmith(), exports.mlflow()
    mlflow["info"]["tags"] = ours
    for source in (exports.langfuse() | {"metadata": ours}, [root | {"extra": {"metadata": ours}}, *calls], mlflow):
        assert (only(source).scopes, only(source).subject) == (("service:shop",), "u1")


def test_the_ai_sdks_chat_messages_hold_calls_with_their_results():
    parts = [
        {"type": "tool-refund", "toolCallId": "a", "state": "output-error", "input": {}, "errorText": "not settled"},
        {"type": "dynamic-tool", "toolName": "settle", "toolCallId": "b", "state": "output-available", "output": "ok"},
        {"type": "tool-refund", "toolCallId": "c", "state": "output-denied"},
        {"type": "tool-refund", "toolCallId": "d", "state": "approval-requested"},
    ]
    older = {"role": "assistant", "content": "", "toolInvocations": [{"toolName": "find", "result": "found"}]}
    assert verdicts([{"role": "assistant", "parts": parts}, older]) == [
        ("not settled", True, False),
        ("ok", False, False),
        ("", False, True),
        (None, False, False),
        ("found", False, False),
    ]


def test_pydantic_ais_own_messages_are_read_with_refused_arguments():
    replies = iter([ToolCallPart("refund", {"order": "x"}), ToolCallPart("refund", {"order": 1}), TextPart("Done.")])
    agent = Agent(FunctionModel(lambda messages, info: ModelResponse(parts=[next(replies)])))

    @agent.tool_plain
    def refund(order: int) -> str:
        return "refunded"

    result = agent.run_sync(TASK)
    for source in (result.all_messages(), json.loads(result.all_messages_json())):
        refused, accepted = only(source).steps
        assert refused.failed and "valid integer" in refused.result
        assert accepted.succeeded


def test_a_call_that_adk_holds_back_for_a_person_is_no_failure():
    def event(**part):
        return {"author": "shop", "invocation_id": "i", "content": {"role": "model", "parts": [part]}}

    error = {"error": "This tool call requires confirmation, please approve or reject."}
    events = [event(function_call={"name": name}) for name in ("adk_request_confirmation", "refund")]
    (step,) = only({"events": [*events, event(function_response={"name": "refund", "response": error})]}).steps
    assert (step.tool, step.failed, step.interrupted) == ("refund", False, True)


def test_two_users_sessions_of_one_name_are_two_runs():
    assert only(exports.adk()).id != only(exports.adk() | {"userId": "u2"}).id


@pytest.mark.parametrize(
    ("output", "verdict"),
    [
        (
            "<untrusted_context>\nOutput: no rule\nExit Code: 2\nProcess Group PGID: 9\n</untrusted_context>",
            ("no rule", 2),
        ),
        ("Output: Error: in a log\nProcess Group PGID: 9", ("Error: in a log", 0)),
        ("Command: make\nDirectory: (root)\nOutput: (empty)\nError: (none)\nExit Code: 1\nSignal: (none)", ("", 1)),
    ],
)
def test_gemini_clis_shell_is_judged_by_its_exit_code(output, verdict):
    call = {
        "name": "run_shell_command",
        "status": "success",
        "result": [{"functionResponse": {"response": {"output": output}}}],
    }
    (step,) = only({"sessionId": "s", "projectHash": "0f", "messages": [{"type": "gemini", "toolCalls": [call]}]}).steps
    assert (step.result, step.exit_code, step.failed) == (*verdict, verdict[1] != 0)


def test_opencodes_shell_is_judged_by_its_exit_code():
    part = {"type": "tool", "tool": "bash", "state": {"status": "completed", "output": "no", "metadata": {"exit": 2}}}
    assert verdicts({"info": {}, "messages": [{"info": {}, "parts": [part]}]}) == [("no", True, False)]


def test_mini_swe_agents_fenced_commands_are_steps():
    said = [
        "Please solve this issue: It breaks\n\nYou can execute bash commands",
        "Look.\n```bash\nmake\n```",
        "<returncode>2</returncode>\n<output>\nno rule\n</output>",
        "```bash\nls\n```\n```bash\npwd\n```",
        "Please always provide EXACTLY ONE action.",
        "```bash\nsleep 99\n```",
        "The last command <command>sleep 99</command> timed out and has been killed.",
    ]
    messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(said)]
    info = {"exit_status": "LimitsExceeded"}
    record = {
        "trajectory_format": "mini-swe-agent-1",
        "instance_id": "acme__shop-7",
        "info": info,
        "messages": messages,
    }
    for trace in (only(messages), only(record)):
        assert [(step.arguments["command"], step.failed) for step in trace.steps] == [
            ("make", True),
            ("sleep 99", True),
        ]
    assert (trace.task, trace.scopes, trace.outcome) == ("It breaks", ("repo:shop",), "failure")
    assert "operator" not in trace.metadata


def test_an_exception_reads_the_same_from_langsmith_as_from_a_span():
    root, first, *_ = exports.langsmith()
    error = "ValueError('not settled')Traceback (most recent call last):"
    assert verdicts([root, first | {"error": error}]) == [("ValueError: not settled", True, False)]
