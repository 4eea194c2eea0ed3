"""LangSmith's runs, which are spans, and its feedback: from the API, the SDKs, or a log of what the SDK sent."""

from collections.abc import Iterator
from typing import Any

from hardwon.ingest.protocol import Unread
from hardwon.ingest.scores import TraceScore
from hardwon.ingest.spans.gathering import Exported, SpanGatherer, each
from hardwon.ingest.spans.model import Span, id_of, nanoseconds, new_span
from hardwon.traces.model import Trace
from hardwon.traces.values import as_dict, as_text, dicts_in, first, parsed


def recognises(record: dict[str, Any]) -> bool:
    is_run = ("run_type" in record or "dotted_order" in record) and ("id" in record or "run_id" in record)
    return (is_run and "messages" not in record) or _is_feedback(record)


class Reader(SpanGatherer):
    def __init__(self) -> None:
        super().__init__()
        self._runs: dict[str, dict[str, Any]] = {}

    def unwrap(self, record: dict[str, Any]) -> Iterator[Exported]:
        """The SDK sends a run's start and its end apart, so runs become spans only at the source's end."""
        if _is_feedback(record):
            yield TraceScore(id_of(record["run_id"]), as_text(record["key"]), first(record, "score", "value"))
            return
        id = as_text(first(record, "id", "run_id"))
        self._runs.setdefault(id, {"id": id}).update({name: value for name, value in record.items() if value})
        for name, stats in as_dict(parsed(record.get("feedback_stats"))).items():
            yield TraceScore(id_of(id), name, _summary(as_dict(stats)))
        for child in dicts_in(record.get("child_runs")):
            yield from self.unwrap({"parent_run_id": id} | child)

    def runs(self) -> Iterator[Trace | Unread]:
        self.take(each(self._span, self._runs.values()))
        return super().runs()

    def _span(self, run: dict[str, Any]) -> Span:
        extra = as_dict(parsed(run.get("extra")))
        metadata = as_dict(extra.get("metadata")) | as_dict(run.get("metadata"))
        attributes = {
            "langsmith.span.kind": run.get("run_type"),
            "input.value": run.get("inputs"),
            "output.value": run.get("outputs"),
            "tool_call.id": extra.get("tool_call_id"),
        }
        return new_span(
            (self._trace_id(run), run["id"], run.get("parent_run_id")),
            run.get("name"),
            (nanoseconds(run.get("start_time")), nanoseconds(run.get("end_time"))),
            attributes | {name: value for name, value in metadata.items() if name.startswith("hardwon.")},
            error=bool(run.get("error")) or run.get("status") == "error",
            status_message=run.get("error"),
        )

    def _trace_id(self, run: dict[str, Any]) -> Any:
        """A trace has the id of its outermost run."""
        seen = set()
        while not run.get("trace_id") and (parent := as_text(run.get("parent_run_id"))) and parent not in seen:
            seen.add(parent)
            run = self._runs.get(parent, {"id": parent})
        return first(run, "trace_id", "id")


def _is_feedback(record: dict[str, Any]) -> bool:
    return "run_id" in record and "key" in record and ("score" in record or "value" in record)


def _summary(stats: dict[str, Any]) -> Any:
    """The mean of the scores, or the label if all are alike."""
    labels = list(as_dict(stats.get("values")))
    return labels[0] if stats.get("avg") is None and len(labels) == 1 else stats.get("avg")
