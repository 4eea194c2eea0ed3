"""OpenTelemetry spans in OTLP/JSON. One trace is one run.

`flat_spans` and `trace_from_spans` are pure, so that a receiver can keep spans until their trace is complete.
"""

import base64
import re
from collections.abc import Iterable, Iterator
from typing import Any

from hardwon.errors import InvalidInput
from hardwon.ingest.conversation import TooLarge, quoted
from hardwon.ingest.fields import moment, names_in, outcome_of, scopes_of, with_id
from hardwon.ingest.formats import span_runs
from hardwon.ingest.formats.span_conventions import Span, is_about_an_agent
from hardwon.ingest.protocol import Unread
from hardwon.traces import limits
from hardwon.traces.model import Trace
from hardwon.traces.values import as_dict, as_text, dicts_in, first, json_safe, parsed

_HEX_ID = re.compile(r"[0-9a-fA-F]{16}|[0-9a-fA-F]{32}")
_BASE64_ID = re.compile(r"[A-Za-z0-9+/]{11}=|[A-Za-z0-9+/]{22}==")


def recognises(record: dict[str, Any]) -> bool:
    return "resourceSpans" in record or "resource_spans" in record


def flat_spans(document: Any) -> list[Span]:
    """The spans of an export request, as JSON-safe dicts.

    Each has `trace_id`, `span_id` and `parent_id` (hex; None for a root), `name`, `start_ns`, `end_ns`, `error`,
    `status_message`, `attributes`, `resource` (its attributes) and `events` (`name` and `attributes`).
    """
    if not isinstance(document, dict):
        raise InvalidInput("OTLP/JSON is an object with 'resourceSpans'")
    spans = []
    for group in _objects(json_safe(document), "resourceSpans", "resource_spans"):
        resource = _attributes(as_dict(group.get("resource")).get("attributes"))
        for scope in _objects(group, "scopeSpans", "scope_spans", "instrumentationLibrarySpans"):
            spans += [_flat_span(span, resource) for span in _objects(scope, "spans")]
    return spans


def trace_from_spans(spans: Iterable[Span]) -> Trace | None:
    """The run in one trace's spans, which may come in any order and more than once. None if no agent is in them."""
    ordered = sorted({span["span_id"]: span for span in spans}.values(), key=_start_order)
    if not any(map(is_about_an_agent, ordered)):
        return None
    # A span outranks the resource, and the span that ends last has the last word.
    by_end = sorted(ordered, key=lambda span: span["end_ns"])
    sources = [span["resource"] for span in by_end] + [span["attributes"] for span in by_end]

    def given(*names: str) -> list[Any]:
        return [value for source in sources if (value := first(source, *(f"hardwon.{n}" for n in names))) is not None]

    def last(name: str) -> Any:
        return next(reversed(given(name)), None)

    trace = span_runs.conversation(ordered).trace(
        id=ordered[0]["trace_id"],
        task=as_text(last("task")) or span_runs.task(ordered),
        scopes=scopes_of(_items(given("scopes", "scope"))),
        outcome=outcome_of(last("outcome")),
        subject=as_text(last("subject")) or None,
        recall_ids=names_in(_items(given("recall_ids", "recall_id")), "hardwon.recall_ids"),
        started_at=moment(ordered[0]["start_ns"] / 1e9 or None),
    )
    return with_id(trace)


class Reader:
    """Exporters write spans as they end, so no trace is known to be whole before the end of the file."""

    def __init__(self) -> None:
        self._traces: dict[str, list[Span]] = {}

    def claims(self, record: dict[str, Any]) -> bool:
        """A collector can write its metrics and logs to the same file."""
        return "resourceMetrics" in record or "resourceLogs" in record

    def add(self, record: dict[str, Any]) -> None:
        for span in flat_spans(record):
            spans = self._traces.setdefault(span["trace_id"], [])
            spans.append(span)
            if len(spans) > limits.MAX_MESSAGES:
                raise TooLarge(f"a trace has more than {limits.MAX_MESSAGES:,} spans, which is the limit; split it")

    def runs(self) -> Iterator[Trace | Unread]:
        if not any(is_about_an_agent(span) for spans in self._traces.values() for span in spans):
            raise InvalidInput("holds OTLP spans, but none in the GenAI or OpenInference conventions")
        for id, spans in self._traces.items():
            try:
                if trace := trace_from_spans(spans):
                    yield trace
            except InvalidInput as error:
                yield Unread(f"in trace {quoted(id)}, {error}")


def _start_order(span: Span) -> tuple[int, int, str]:
    return span["start_ns"], -span["end_ns"], span["span_id"]


def _items(values: list[Any]) -> list[Any]:
    """From arrays, or from the commas of OTEL_RESOURCE_ATTRIBUTES."""
    lists = (value if isinstance(value, list) else as_text(value).split(",") for value in map(parsed, values))
    return [item for items in lists for item in items]


def _objects(parent: dict[str, Any], *names: str) -> list[dict[str, Any]]:
    value = first(parent, *names) or []
    if not isinstance(value, list) or len(dicts_in(value)) != len(value):
        raise InvalidInput(f"{names[0]!r} is not a list of objects")
    return value


def _flat_span(span: dict[str, Any], resource: dict[str, Any]) -> Span:
    trace_id, span_id = _id(first(span, "traceId", "trace_id")), _id(first(span, "spanId", "span_id"))
    if not trace_id or not span_id:
        raise InvalidInput("a span has no traceId or no spanId")
    status = as_dict(span.get("status"))
    return {
        "trace_id": trace_id,
        "span_id": span_id,
        "parent_id": _id(first(span, "parentSpanId", "parent_span_id")),
        "name": as_text(span.get("name")),
        "start_ns": _nanoseconds(first(span, "startTimeUnixNano", "start_time_unix_nano")),
        "end_ns": _nanoseconds(first(span, "endTimeUnixNano", "end_time_unix_nano")),
        "error": status.get("code") in (2, "2", "STATUS_CODE_ERROR", "ERROR"),
        "status_message": as_text(status.get("message")),
        "attributes": _attributes(span.get("attributes")),
        "resource": resource,
        "events": [
            {"name": as_text(event.get("name")), "attributes": _attributes(event.get("attributes"))}
            for event in dicts_in(span.get("events"))
        ],
    }


def _id(value: Any) -> str | None:
    """OTLP/JSON spells ids in hex, but protobuf's own JSON mapping, which many exports use, in base64."""
    text = as_text(value)
    if _BASE64_ID.fullmatch(text):
        text = base64.b64decode(text).hex()
    return (text.lower() if _HEX_ID.fullmatch(text) else text[: limits.MAX_ID_LENGTH]) if text.strip("0") else None


def _nanoseconds(value: Any) -> int:
    text = as_text(int(value) if isinstance(value, float) else value or 0)
    if not re.fullmatch(r"[0-9]{1,19}", text) or int(text) >= 2**63:
        raise InvalidInput(f"a span's time is {quoted(value)}, not nanoseconds since 1970")
    return int(text)


def _attributes(pairs: Any) -> dict[str, Any]:
    return {as_text(pair.get("key")): _any_value(pair.get("value")) for pair in dicts_in(pairs)}


def _any_value(value: Any) -> Any:
    kind, inner = next(iter(as_dict(value).items()), ("", None))
    if kind.startswith("array"):
        return [_any_value(item) for item in dicts_in(as_dict(inner).get("values"))]
    if kind.startswith("kvlist"):
        return _attributes(as_dict(inner).get("values"))
    return int(str(inner)) if kind.startswith("int") and re.fullmatch(r"-?[0-9]{1,20}", str(inner)) else inner
