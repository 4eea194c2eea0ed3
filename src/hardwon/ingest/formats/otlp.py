"""OpenTelemetry spans in OTLP/JSON, as collectors, Grafana Tempo and Jaeger's newer API write it."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from hardwon.errors import InvalidInput
from hardwon.ingest.conversation import quoted
from hardwon.ingest.protocol import Unread
from hardwon.ingest.spans.gathering import SpanGatherer, each
from hardwon.ingest.spans.model import Span, new_span
from hardwon.traces.values import as_dict, as_text, dicts_in, first, json_safe

_GROUPS = ("resourceSpans", "resource_spans", "batches")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")


def recognises(record: dict[str, Any]) -> bool:
    document = _document(record)
    batches = dicts_in(document.get("batches"))
    return "resourceSpans" in document or "resource_spans" in document or any(first(one, *_SCOPES) for one in batches)


class Reader(SpanGatherer):
    def claims(self, record: dict[str, Any]) -> bool:
        """A collector can write its metrics and logs to the same file."""
        return "resourceMetrics" in record or "resourceLogs" in record

    def unwrap(self, record: dict[str, Any]) -> Iterator[Span | Unread]:
        return spans_in(_document(record))


def spans_in(document: Any) -> Iterator[Span | Unread]:
    """The spans of an export request."""
    if not isinstance(document, dict):
        raise InvalidInput("OTLP/JSON is an object with 'resourceSpans'")
    for group in _objects(json_safe(document), *_GROUPS):
        resource = attributes_in(as_dict(group.get("resource")).get("attributes"))
        for scope in _objects(group, *_SCOPES):
            yield from each(partial(_span, resource), _objects(scope, "spans"))


def attributes_in(pairs: Any) -> dict[str, Any]:
    return {as_text(pair.get("key")): _any_value(pair.get("value")) for pair in dicts_in(pairs)}


def is_error(status_code: Any) -> bool:
    return status_code == 2 or as_text(status_code).upper().endswith("ERROR") or status_code == "2"


def _document(record: dict[str, Any]) -> dict[str, Any]:
    return record if first(record, *_GROUPS) is not None else as_dict(first(record, "trace", "result")) or record


def _objects(parent: dict[str, Any], *names: str) -> list[dict[str, Any]]:
    value = first(parent, *names) or []
    if not isinstance(value, list) or len(dicts_in(value)) != len(value):
        raise InvalidInput(f"{names[0]!r} is not a list of objects")
    return value


def _span(resource: dict[str, Any], span: dict[str, Any]) -> Span:
    status = as_dict(span.get("status"))
    ids = first(span, "traceId", "trace_id"), first(span, "spanId", "span_id")
    start, end = (
        first(span, "startTimeUnixNano", "start_time_unix_nano"),
        first(span, "endTimeUnixNano", "end_time_unix_nano"),
    )
    return new_span(
        (*ids, first(span, "parentSpanId", "parent_span_id")),
        span.get("name"),
        (_nanoseconds(start), _nanoseconds(end)),
        attributes_in(span.get("attributes")),
        error=is_error(status.get("code")),
        status_message=status.get("message"),
        events=[
            {"name": as_text(event.get("name")), "attributes": attributes_in(event.get("attributes"))}
            for event in dicts_in(span.get("events"))
        ],
        resource=resource,
    )


def _nanoseconds(value: Any) -> int:
    text = as_text(int(value) if isinstance(value, float) else value or 0)
    if not re.fullmatch(r"[0-9]{1,19}", text) or int(text) >= 2**63:
        raise InvalidInput(f"a span's time is {quoted(value)}, not nanoseconds since 1970")
    return int(text)


def _any_value(value: Any) -> Any:
    kind, inner = next(((kind, inner) for kind, inner in as_dict(value).items() if inner is not None), ("", None))
    if kind.startswith("array"):
        return [_any_value(item) for item in dicts_in(as_dict(inner).get("values"))]
    if kind.startswith("kvlist"):
        return attributes_in(as_dict(inner).get("values"))
    return int(str(inner)) if kind.startswith("int") and re.fullmatch(r"-?[0-9]{1,20}", str(inner)) else inner
