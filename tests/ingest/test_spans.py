import json

import pytest
from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic_ai import Agent, ModelRetry
from pydantic_ai.capabilities import Instrumentation
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.instrumented import InstrumentationSettings

from hardwon import InvalidInput, read_traces
from hardwon.ingest.formats.otlp import spans_in
from hardwon.ingest.spans.runs import trace_from_spans
from tests.ingest.samples import FILES, STEPS, otlp, span, steps_of


class Recorder:
    def __init__(self, resource=None):
        self.exporter = InMemorySpanExporter()
        self.provider = TracerProvider(resource=Resource(resource or {}), shutdown_on_exit=False)
        self.provider.add_span_processor(SimpleSpanProcessor(self.exporter))
        self.span = self.provider.get_tracer("test").start_as_current_span

    def trace(self):
        (trace,) = read_traces(MessageToDict(encode_spans(self.exporter.get_finished_spans())))
        return trace


@pytest.mark.parametrize(
    "attributes",
    [
        {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": "refund",
            "gen_ai.tool.call.arguments": '{"n": 1}',
        },
        {"openinference.span.kind": "TOOL", "tool.name": "refund", "input.value": "{'n': 1}"},
    ],
)
def test_an_exception_recorded_by_the_sdk_is_a_failed_step(attributes):
    recorder = Recorder({"hardwon.scopes": "service:shop,db:orders", "hardwon.outcome": "success"})
    given = {"hardwon.outcome": "failure", "hardwon.subject": "u1", "hardwon.recall_ids": ["r1", "r2"]}
    with recorder.span("run", attributes=given) as root, pytest.raises(LookupError):  # noqa: SIM117
        with recorder.span("tool", attributes=attributes):
            raise LookupError("no such order")
    trace = recorder.trace()
    assert steps_of(trace) == [("refund", {"n": 1}, "LookupError: no such order", True, None)]
    assert trace.id == f"{root.get_span_context().trace_id:032x}"
    assert (trace.scopes, trace.outcome) == (("service:shop", "db:orders"), "failure")
    assert (trace.subject, trace.recall_ids) == ("u1", ("r1", "r2"))


def test_a_pydantic_ai_run_gives_its_retries_and_refused_arguments():
    replies = iter(
        [
            [ToolCallPart("refund", {"order": "x"})],
            [ToolCallPart("refund", {"order": 1}), ToolCallPart("refund", {"order": 2})],
            [TextPart("Done.")],
        ]
    )
    recorder = Recorder()
    agent = Agent(
        FunctionModel(lambda messages, info: ModelResponse(parts=next(replies))),
        instructions="Be brief.",
        retries=3,
        capabilities=[Instrumentation(settings=InstrumentationSettings(tracer_provider=recorder.provider))],
    )

    @agent.tool_plain
    async def refund(order: int) -> str:
        if order == 1:
            raise ModelRetry("order not settled")
        return "refunded"

    agent.run_sync("Refund my orders")
    trace = recorder.trace()
    assert [(s.arguments["order"], s.failed, s.batch) for s in trace.steps] == [
        ("x", True, None),
        (1, True, 1),
        (2, False, 1),
    ]
    assert "order not settled" in trace.steps[1].result
    assert (trace.task, trace.steps[2].result) == ("Refund my orders", "refunded")
    assert [(m.role, m.position) for m in trace.messages] == [("system", 0), ("user", 0), ("assistant", 3)]


def test_calls_are_read_from_model_spans_when_tools_have_none():
    model = {"openinference.span.kind": "LLM"}
    call = "llm.output_messages.0.message.tool_calls.0.tool_call."
    asked = {call + "id": "c", call + "function.name": "refund", call + "function.arguments": "{}"}
    told = {
        f"llm.input_messages.0.message.{k}": v
        for k, v in {"role": "tool", "tool_call_id": "c", "content": "Error: x"}.items()
    }
    (trace,) = read_traces(otlp([span(2, 0, 1, model | asked), span(3, 2, 3, model | told)]))
    assert steps_of(trace) == [("refund", {}, "Error: x", True, None)]


def test_spans_can_be_stored_as_json_and_come_in_any_order_and_twice():
    spans = json.loads(json.dumps([span for document in FILES["otel-genai"] for span in spans_in(document)]))
    assert steps_of(trace_from_spans(spans * 2)) == STEPS
    assert trace_from_spans(reversed(spans)) == trace_from_spans(spans)
    assert [span["parent_id"] for span in spans] == ["0000000000000001"] * 3 + [None]


def test_a_call_recorded_by_two_layers_is_one_step():
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "ask"}
    assert len(trace_from_spans(spans_in(otlp([span(2, 0, 3, tool), span(3, 1, 2, tool, parent=2)]))).steps) == 1


def test_spans_without_an_agent_are_no_run_and_a_file_of_them_says_so():
    document = otlp([span(1, 0, 1, {"http.method": "GET"})])
    assert trace_from_spans(spans_in(document)) is None
    with pytest.raises(InvalidInput, match="GenAI or OpenInference"):
        list(read_traces(document, on_skip=print))


TOOL = {"openinference.span.kind": "TOOL", "tool.name": "refund", "input.value": '{"order": 17}'}


def test_equal_calls_at_once_are_two_unless_two_instrumentations_recorded_them():
    other = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "refund"}
    counts = [len(next(read_traces(otlp([span(2, 0, 3, TOOL), span(3, 1, 2, one)]))).steps) for one in (TOOL, other)]
    assert counts == [2, 1]


@pytest.mark.parametrize(
    "status",
    [
        "Error running tool (non-fatal): {'tool_name': 'refund', 'error': 'order not settled'}",
        "{'message': 'Error running tool (non-fatal)', 'data': {'tool_name': 'refund', 'error': 'order not settled'}}",
    ],
)
def test_the_exception_is_taken_from_the_span_when_the_model_was_told_nothing(status):
    told = {"output.value": "An error occurred while running the tool."}
    (trace,) = read_traces(otlp([span(2, 0, 1, TOOL | told, error=status)]))
    assert steps_of(trace) == [("refund", {"order": 17}, "order not settled", True, None)]


def test_a_span_with_a_zero_trace_id_is_reported_and_the_rest_is_read():
    skips, spans = [], [span(2, 0, 1, TOOL), span(3, 2, 3, TOOL) | {"traceId": "0" * 32}]
    (trace,) = read_traces(otlp(spans), on_skip=skips.append)
    assert (len(trace.steps), ["zero" in skip.reason for skip in skips]) == (1, [True])


def test_an_error_that_the_exporter_cut_short_is_still_one():
    skips, cut = [], {"output.value": '{"success": false, "reason": "order not sett'}
    (trace,) = read_traces(otlp([span(2, 0, 1, TOOL | cut)]), on_skip=skips.append)
    assert (trace.steps[0].failed, ["cut" in skip.reason for skip in skips]) == (True, [True])


def test_a_call_can_be_told_in_its_spans_events():
    def event(name, **attributes):
        return {"name": name, "attributes": span(2, 0, 1, attributes)["attributes"]}

    events = [event("gen_ai.tool.message", content='{"order": 17}'), event("gen_ai.choice", message='[{"text": "no"}]')]
    tool = span(2, 0, 1, {"gen_ai.tool.name": "refund", "gen_ai.tool.status": "error"})
    (trace,) = read_traces(otlp([tool | {"events": events}]))
    assert steps_of(trace) == [("refund", {"order": 17}, "no", True, None)]
