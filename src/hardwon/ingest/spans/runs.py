"""One trace's spans as a run. These are pure, so a receiver can keep spans until their trace is complete."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from hardwon.errors import InvalidInput
from hardwon.ingest.fields import moment, names_in, outcome_of, scopes_of, with_id
from hardwon.ingest.spans import conventions, messages, timeline
from hardwon.ingest.spans.exchanges import Exchange, exchanges, is_from_user
from hardwon.ingest.spans.executions import Execution, executions
from hardwon.ingest.spans.model import Span
from hardwon.ingest.unknown import field_with_calls, refuse_calls_in_text
from hardwon.traces.model import Trace
from hardwon.traces.values import as_dict, as_text, first, parsed

_FINISH_REASONS = ("gen_ai.response.finish_reasons", "llm.finish_reason", "ai.response.finishReason")
_TASK_FIELDS = ("input", "task", "query", "question", "prompt")


class SpanTree:
    """The spans of one trace, which may come in any order and more than once."""

    def __init__(self, spans: Iterable[Span]) -> None:
        unique = {span["span_id"]: span for span in spans}.values()
        self.spans = sorted(unique, key=lambda span: (span["start_ns"], -span["end_ns"], span["span_id"]))

    @cached_property
    def exchanges(self) -> list[Exchange]:
        return exchanges(self.spans)

    @cached_property
    def executions(self) -> list[Execution]:
        return executions(self.spans)

    @property
    def lone_request(self) -> Exchange | None:
        """Where only the model's client is instrumented, each request of an agent's loop is a trace of its own."""
        return self.exchanges[0] if len(self.exchanges) == 1 and not self.executions else None

    @property
    def is_only_a_client(self) -> bool:
        """Whether no framework recorded anything here."""
        return all(conventions.kind_of(span) == "model" for span in self.spans if conventions.is_about_an_agent(span))

    def trace(self, id: str | None = None) -> Trace | None:
        """None if the spans tell nothing about an agent's work."""
        if not any(map(conventions.is_about_an_agent, self.spans)):
            return None
        if self.exchanges or self.executions:
            run = timeline.conversation(self.exchanges, self.executions)
        else:  # an export of the outermost spans alone
            histories = map(messages.history_in, self.spans)
            run = timeline.conversation_in(next(filter(None, histories), []))
        trace = run.trace(id=id or self.spans[0]["trace_id"], **self._fields())
        if not trace.steps and any(map(_shows_a_call, self.spans)):
            raise InvalidInput("a model called tools, but the calls cannot be read; turn on the capture of content")
        if not trace.steps:
            refuse_calls_in_text(trace.messages)
        return with_id(trace) if trace.steps or trace.messages or trace.task else None

    def _fields(self) -> dict[str, Any]:
        # A span outranks the resource, and the span that ends last has the last word.
        by_end = sorted(self.spans, key=lambda span: span["end_ns"])
        sources = [span["resource"] for span in by_end] + [span["attributes"] for span in by_end]

        def given(*names: str) -> list[Any]:
            values = (first(source, *(f"hardwon.{name}" for name in names)) for source in sources)
            return [value for value in values if value is not None]

        def last(name: str) -> Any:
            return next(reversed(given(name)), None)

        return {
            "task": as_text(last("task")) or next(filter(None, map(_task_in, self.spans)), ""),
            "scopes": scopes_of(_items(given("scopes", "scope"))),
            "outcome": outcome_of(last("outcome")),
            "subject": as_text(last("subject")) or None,
            "recall_ids": names_in(_items(given("recall_ids", "recall_id")), "hardwon.recall_ids"),
            "started_at": moment(self.spans[0]["start_ns"] / 1e9 or None),
        }


def trace_from_spans(spans: Iterable[Span]) -> Trace | None:
    return SpanTree(spans).trace()


def _task_in(span: Span) -> str:
    """The newest thing that the user had said, or else the text that an agent or a chain was given."""
    kind = conventions.kind_of(span)
    if kind == "tool" or not conventions.is_about_an_agent(span):
        return ""
    asked = [heard.text for heard in messages.sent_to(span) if is_from_user(heard)]
    if asked or kind == "model" or span["attributes"].get("openinference.span.kind") not in (None, "AGENT", "CHAIN"):
        return asked[-1] if asked else ""
    given = conventions.attribute(span, *conventions.INPUT, "ai.prompt")
    given = as_dict(given).get("inputs") or given
    text = first(as_dict(given), *_TASK_FIELDS) or given
    return text.strip() if isinstance(text, str) and not text.startswith(('{"', '[{"')) else ""


def _shows_a_call(span: Span) -> bool:
    if conventions.kind_of(span) != "model":
        return False
    reason = as_text(conventions.attribute(span, *_FINISH_REASONS)).lower()
    output = conventions.attribute(span, "gen_ai.output.messages", "gcp.vertex.agent.llm_response", *conventions.OUTPUT)
    return "tool" in reason or field_with_calls(output) is not None


def _items(values: list[Any]) -> list[Any]:
    """From arrays, or from the commas of OTEL_RESOURCE_ATTRIBUTES."""
    lists = (value if isinstance(value, list) else as_text(value).split(",") for value in map(parsed, values))
    return [item for items in lists for item in items]
