"""A trace as Jaeger's web interface and its query API write it."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from hardwon.ingest.formats import otlp
from hardwon.ingest.spans.gathering import Exported, SpanGatherer, each
from hardwon.ingest.spans.model import Span, nanoseconds, new_span
from hardwon.traces.values import as_dict, as_text, dicts_in, first


def recognises(record: dict[str, Any]) -> bool:
    return isinstance(record.get("spans"), list) and any("spanID" in span for span in dicts_in(record["spans"][:1]))


class Reader(SpanGatherer):
    def unwrap(self, record: dict[str, Any]) -> Iterator[Exported]:
        return each(partial(_span, as_dict(record.get("processes"))), dicts_in(record["spans"]))


def _span(processes: dict[str, Any], span: dict[str, Any]) -> Span:
    tags, start, duration = _tags(span.get("tags")), nanoseconds(span.get("startTime")), span.get("duration")
    parents = (link.get("spanID") for link in dicts_in(span.get("references")) if link.get("refType") == "CHILD_OF")
    process = as_dict(span.get("process") or processes.get(as_text(span.get("processID"))))
    logs = [_tags(log.get("fields")) for log in dicts_in(span.get("logs"))]
    return new_span(
        (span.get("traceID"), span.get("spanID"), next(parents, span.get("parentSpanID"))),
        span.get("operationName"),
        (start, start + (duration * 1000 if isinstance(duration, int) else 0)),
        tags,
        error=tags.get("error") in (True, "true") or otlp.is_error(tags.get("otel.status_code")),
        status_message=tags.get("otel.status_description"),
        events=[{"name": as_text(first(fields, "event", "message")), "attributes": fields} for fields in logs],
        resource=_tags(process.get("tags")),
    )


def _tags(pairs: Any) -> dict[str, Any]:
    return {as_text(pair.get("key")): pair.get("value") for pair in dicts_in(pairs)}
