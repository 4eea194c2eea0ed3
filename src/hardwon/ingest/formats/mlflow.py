"""An MLflow trace, as `Trace.to_json()` writes it in versions 2 and 3, with its assessments."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from hardwon.ingest.formats import flat_spans
from hardwon.ingest.scores import TraceScore
from hardwon.ingest.spans.conventions import decoded
from hardwon.ingest.spans.gathering import Exported, SpanGatherer, each
from hardwon.ingest.spans.model import Span, id_of
from hardwon.traces.values import as_dict, as_text, dicts_in, first, parsed


def recognises(record: dict[str, Any]) -> bool:
    trace = _trace(record)
    return "spans" in as_dict(trace.get("data")) and bool(first(as_dict(trace.get("info")), "trace_id", "request_id"))


class Reader(SpanGatherer):
    def unwrap(self, record: dict[str, Any]) -> Iterator[Exported]:
        trace = _trace(record)
        info = trace["info"]
        yield from each(partial(_span, info), dicts_in(trace["data"]["spans"]))
        for assessment in dicts_in(info.get("assessments")):
            if assessment.get("valid") is not False:  # one that was overridden stays in the list
                target = id_of(assessment.get("span_id") or first(info, "trace_id", "request_id"))
                name = as_text(first(assessment, "assessment_name", "name"))
                yield TraceScore(target, name, as_dict(assessment.get("feedback")).get("value"))


def _trace(record: dict[str, Any]) -> dict[str, Any]:
    """A row of `search_traces()` holds it as JSON text."""
    return record if "info" in record else as_dict(parsed(record.get("trace")))


def _span(info: dict[str, Any], record: dict[str, Any]) -> Span:
    span = flat_spans.span_in(record | {"trace_id": first(info, "trace_id", "request_id")})
    # Every attribute is encoded as JSON.
    ours = {name: decoded(value) for name, value in span["attributes"].items() if name.startswith("hardwon.")}
    return span | {"attributes": span["attributes"] | ours, "resource": as_dict(info.get("tags"))}
