"""Langfuse's traces, observations and scores: from its API, its SDKs, its download button and its batch exports."""

from collections.abc import Iterator
from typing import Any

from pydantic.alias_generators import to_snake

from hardwon.ingest.scores import TraceScore
from hardwon.ingest.spans.conventions import decoded
from hardwon.ingest.spans.gathering import Exported, SpanGatherer, each
from hardwon.ingest.spans.model import Span, id_of, nanoseconds, new_span
from hardwon.traces.values import as_dict, as_text, dicts_in, first

_TYPES = ("SPAN", "GENERATION", "EVENT", "AGENT", "TOOL", "CHAIN", "RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL")
_TRACE_MARKS = ("htmlPath", "html_path", "bookmarked")


def recognises(record: dict[str, Any]) -> bool:
    return _is_observation(record) or _is_score(record) or _is_trace(as_dict(record.get("trace")) or record)


class Reader(SpanGatherer):
    def unwrap(self, record: dict[str, Any]) -> Iterator[Exported]:
        if _is_observation(record):
            yield from each(_observation, [record])
        elif _is_score(record):
            yield _score(record)
        else:
            # The download lists the observations twice, and only those beside the trace have their content.
            trace = as_dict(record.get("trace")) | {name: value for name, value in record.items() if value}
            yield from each(_root, [trace])
            yield from each(
                _observation, ({"trace_id": trace.get("id")} | one for one in dicts_in(trace.get("observations")))
            )
            yield from (_score({"trace_id": trace.get("id")} | one) for one in dicts_in(trace.get("scores")))


def _is_trace(record: dict[str, Any]) -> bool:
    has_observations = any(map(_is_observation, dicts_in(record.get("observations"))))
    is_marked = "timestamp" in record and "messages" not in record and any(name in record for name in _TRACE_MARKS)
    return has_observations or is_marked


def _is_observation(record: dict[str, Any]) -> bool:
    is_timed = ("startTime" in record or "start_time" in record) and ("traceId" in record or "trace_id" in record)
    return is_timed and "id" in record and as_text(record.get("type")).strip().upper() in _TYPES


def _is_score(record: dict[str, Any]) -> bool:
    return ("dataType" in record or "data_type" in record) and "name" in record and "source" in record


def _fields(record: dict[str, Any]) -> dict[str, Any]:
    """The API spells names in camel case, and the Python SDK and the batch exports in snake case."""
    return {to_snake(name): value for name, value in record.items() if value is not None}


def _root(trace: dict[str, Any]) -> Span:
    """The trace's own input and output, as a span around the others."""
    times = [nanoseconds(_fields(one).get("start_time")) for one in dicts_in(trace.get("observations"))]
    start = min(filter(None, [nanoseconds(trace.get("timestamp")), *times]), default=0)
    return new_span((trace.get("id"), "trace", None), trace.get("name"), (start, 2**63 - 1), _attributes(trace))


def _observation(record: dict[str, Any]) -> Span:
    fields = _fields(record)
    times = nanoseconds(fields.get("start_time")), nanoseconds(fields.get("end_time"))
    return new_span(
        (fields.get("trace_id"), fields.get("id"), fields.get("parent_observation_id")),
        fields.get("name"),
        times,
        _attributes(fields),
        error=fields.get("level") == "ERROR",
        status_message=fields.get("status_message"),
    )


def _attributes(fields: dict[str, Any]) -> dict[str, Any]:
    """What came in as an OpenTelemetry span keeps its attributes in the metadata."""
    metadata = as_dict(decoded(fields.get("metadata")))
    sources = [as_dict(decoded(metadata.get(name))) for name in ("resourceAttributes", "attributes")]
    ours = {name: value for name, value in metadata.items() if name.startswith("hardwon.") or name == "tool_call_id"}
    own = {f"langfuse.observation.{name}": fields.get(name) for name in ("type", "input", "output")}
    return {name: value for source in (*sources, ours, own) for name, value in source.items()}


def _score(record: dict[str, Any]) -> TraceScore:
    fields = _fields(record)
    target = as_dict(fields.get("subject")).get("id") or first(fields, "observation_id", "trace_id")
    # A category's number is only its place in a list.
    value = first(fields, "string_value", "value") if fields.get("data_type") == "CATEGORICAL" else fields.get("value")
    return TraceScore(id_of(target), as_text(fields.get("name")), value)
