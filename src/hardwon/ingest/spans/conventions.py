"""What a span means: which attributes each instrumentation uses for its kind, its input, its output and its error."""

import json
import re
from contextlib import suppress
from typing import Any, Literal

from hardwon.ingest.spans.model import Span
from hardwon.traces.values import as_dict, as_text, first, parsed_or_printed

SpanKind = Literal["tool", "model", "other"]

CONVENTIONS = "GenAI or OpenInference conventions, or those of OpenLLMetry, Langfuse, LangSmith, MLflow or the AI SDK"
_PREFIXES = (
    "gen_ai.",
    "openinference.",
    "traceloop.",
    "gcp.vertex.agent.",
    "ai.operationId",
    "langfuse.observation.",
    "langsmith.span.",
    "mlflow.span",
)
# The attribute that tells a span's kind, with its values for a tool and for a model, in lower case.
_KINDS: dict[str, tuple[str, str]] = {
    "openinference.span.kind": ("tool", "llm"),
    "gen_ai.operation.name": ("execute_tool", "chat generate_content text_completion"),
    "traceloop.span.kind": ("tool", ""),
    "llm.request.type": ("", "chat completion"),
    "langfuse.observation.type": ("tool", "generation"),
    "langsmith.span.kind": ("tool", "llm"),
    "mlflow.spanType": ("tool", "llm chat_model"),
    "ai.operationId": (
        "ai.toolcall",
        "ai.generatetext.dogenerate ai.streamtext.dostream ai.generateobject.dogenerate ai.streamobject.dostream",
    ),
}
TOOL_NAME = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
CALL_ID = ("gen_ai.tool.call.id", "tool_call.id", "tool.id", "ai.toolCall.id", "tool_call_id")
ARGUMENTS = (
    "gen_ai.tool.call.arguments",
    "tool_arguments",
    "gcp.vertex.agent.tool_call_args",
    "ai.toolCall.args",
    "ai.toolCall.input",
)
RESULT = (
    "gen_ai.tool.call.result",
    "tool_response",
    "gcp.vertex.agent.tool_response",
    "ai.toolCall.result",
    "ai.toolCall.output",
)
# What went into any kind of span, and what came out.
INPUT = ("input.value", "traceloop.entity.input", "langfuse.observation.input", "mlflow.spanInputs", "gen_ai.prompt")
OUTPUT = (
    "output.value",
    "traceloop.entity.output",
    "langfuse.observation.output",
    "mlflow.spanOutputs",
    "gen_ai.completion",
)
_AGENTS_SDK_ERROR = re.compile(r"Error running tool[^:{]{0,30}: (?=\{)")
_EXCEPTION_REPR = re.compile(r"""(\w{1,80})\((['"])([^\\]*)\2\)""")


def is_about_an_agent(span: Span) -> bool:
    return any(key.startswith(_PREFIXES) for key in span["attributes"])


def kind_of(span: Span) -> SpanKind:
    attributes = span["attributes"]
    declared = {name: as_text(decoded(attributes[name])).strip().lower() for name in instrumentor_of(span)}
    if any(value in _KINDS[name][0].split() for name, value in declared.items()):
        return "tool"
    if any(value in _KINDS[name][1].split() for name, value in declared.items()):
        return "model"
    if "gen_ai.tool.name" in attributes and "gen_ai.operation.name" not in attributes:
        return "tool"
    return "model" if attributes.get("gcp.vertex.agent.llm_request", "{}") != "{}" else "other"


def instrumentor_of(span: Span) -> tuple[str, ...]:
    """Tells two instrumentations apart by how they mark a span's kind."""
    return tuple(name for name in _KINDS if name in span["attributes"])


def attribute(span: Span, *names: str) -> Any:
    return decoded(first(span["attributes"], *names))


def decoded(value: Any) -> Any:
    """An attribute holds data as JSON text or as Python prints it, and some exporters encode every text once more."""
    if isinstance(value, str) and (value == "null" or (value.startswith('"') and value.endswith('"'))):
        with suppress(ValueError):
            value = json.loads(value)
    return parsed_or_printed(value) if isinstance(value, str) else value


def event_attributes(span: Span, name: str) -> dict[str, Any]:
    return next((event["attributes"] for event in reversed(span["events"]) if event["name"] == name), {})


def raised_in(span: Span) -> str:
    """The last exception that the span recorded, as Python prints one. The span may have ended well all the same."""
    raised = event_attributes(span, "exception")
    parts = as_text(raised.get("exception.type")).rpartition(".")[2], as_text(raised.get("exception.message"))
    return ": ".join(filter(None, parts))


def error_of(span: Span) -> str | None:
    """None if the span ended well. Empty if it did not, and does not say why."""
    attributes = span["attributes"]
    level = as_text(first(attributes, "gen_ai.tool.status", "langfuse.observation.level"))
    if not (span["error"] or attributes.get("error.type") or level.lower() == "error"):
        return None
    status = span["status_message"] or as_text(attributes.get("langfuse.observation.status_message"))
    return raised_in(span) or _cause_in(status) or as_text(attributes.get("error.type"))


def _cause_in(status: str) -> str:
    """The OpenAI Agents SDK wraps the exception in a record, and LangChain's tracers follow it with a traceback."""
    found = _AGENTS_SDK_ERROR.match(status)
    record = as_dict(parsed_or_printed(status[found.end() :] if found else status))
    cause = as_text(first({**as_dict(record.get("data")), **record}, "error"))
    cause = cause or status.partition("Traceback (most recent call last)")[0].strip() or status
    shown = _EXCEPTION_REPR.fullmatch(cause)
    return f"{shown[1]}: {shown[3]}" if shown else cause
