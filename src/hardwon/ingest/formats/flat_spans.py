"""One JSON object for each span: Phoenix's exports, OpenTelemetry's console exporter, and rows of a table of spans."""

from collections.abc import Iterator
from typing import Any

from hardwon.ingest.formats import otlp
from hardwon.ingest.scores import TraceScore
from hardwon.ingest.spans.gathering import Exported, SpanGatherer, each
from hardwon.ingest.spans.model import Span, id_of, nanoseconds, new_span
from hardwon.traces.values import as_dict, as_text, dicts_in, first, parsed

_SPAN_ID = ("span_id", "spanId", "context.span_id")
_START = ("start_time", "startTime", "start_time_unix_nano", "startTimeUnixNano", "start_timestamp")
_END = ("end_time", "endTime", "end_time_unix_nano", "endTimeUnixNano", "end_timestamp")
_PARENT = ("parent_id", "parentId", "parent_span_id", "parentSpanId")
_COLUMN = "attributes."
_MESSAGES = ("llm.input_messages", "llm.output_messages")


def recognises(record: dict[str, Any]) -> bool:
    id = first(_with_context(record), *_SPAN_ID)
    return isinstance(id, str | int) and (_is_annotation(record) or any(name in record for name in _START))


class Reader(SpanGatherer):
    def unwrap(self, record: dict[str, Any]) -> Iterator[Exported]:
        id = id_of(first(_with_context(record), *_SPAN_ID))
        for annotation in [record] if _is_annotation(record) else dicts_in(record.get("annotations")):
            result = as_dict(annotation.get("result")) or annotation
            name = as_text(first(annotation, "annotation_name", "name"))
            yield TraceScore(id, name, first(result, "score", "result.score", "label", "result.label"))
        if not _is_annotation(record):
            yield from each(span_in, [record])


def span_in(record: dict[str, Any]) -> Span:
    fields, status = _with_context(record), as_dict(record.get("status"))
    parent = first(record, *_PARENT) or as_dict(record.get("parentSpanContext")).get("spanId")
    columns = {name.removeprefix(_COLUMN): value for name, value in record.items() if name.startswith(_COLUMN)}
    attributes = _attributes(record.get("attributes")) | _attributes(columns)
    if as_text(record.get("span_kind")).upper() in ("TOOL", "LLM", "AGENT", "CHAIN"):
        attributes.setdefault("openinference.span.kind", record["span_kind"])
    resource = as_dict(record.get("resource"))
    return new_span(
        (first(fields, "trace_id", "traceId", "context.trace_id"), first(fields, *_SPAN_ID), parent),
        first(record, "name", "span_name"),
        (_time(first(record, *_START)), _time(first(record, *_END))),
        attributes,
        error=otlp.is_error(first(status, "code", "status_code") or first(record, "status_code", "status")),
        status_message=first(status, "message", "description") or record.get("status_message"),
        events=[
            {"name": as_text(first(event, "name", "event_name")), "attributes": _attributes(event.get("attributes"))}
            for event in dicts_in(parsed(first(record, "events", "span_events")))
        ],
        resource=_attributes(resource.get("attributes", resource)),
    )


def _is_annotation(record: dict[str, Any]) -> bool:
    return "annotator_kind" in record


def _with_context(record: dict[str, Any]) -> dict[str, Any]:
    return as_dict(record.get("context")) | record


def _time(value: Any) -> int:
    """JavaScript's SDK keeps a time as seconds and nanoseconds."""
    is_pair = isinstance(value, list) and [type(part) for part in value] == [int, int]
    return nanoseconds(value[0] * 10**9 + value[1] if is_pair else value)


def _attributes(given: Any) -> dict[str, Any]:
    given = parsed(given)
    return otlp.attributes_in(given) if isinstance(given, list) else dict(_dotted("", as_dict(given)))


def _dotted(prefix: str, fields: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Phoenix nests attributes at their dots. A nested object may as well be a value, so it is given both ways."""
    for key, value in fields.items():
        name = f"{prefix}{key}"
        if isinstance(value, list) and name.startswith(_MESSAGES):
            value = {str(n): item for n, item in enumerate(value)}
        if isinstance(value, dict):
            yield from _dotted(f"{name}.", value)
        if value is not None and value != "nan" and value == value:  # pandas fills empty cells with NaN
            yield name, value
