"""The tool calls that a trace's spans saw being made."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from hardwon.ingest.cut_json import beginning_of
from hardwon.ingest.error_wording import says_nothing
from hardwon.ingest.failure import is_control_flow, make_step
from hardwon.ingest.formats import bedrock, langchain
from hardwon.ingest.spans import conventions, messages
from hardwon.ingest.spans.messages import ToolReply, ToolRequest
from hardwon.ingest.spans.model import Span, overlap
from hardwon.traces.values import as_arguments, as_dict, as_text, dicts_in, first

_PARALLEL_CALLS_MERGED = "(merged"  # ADK adds such a span beside those of the calls themselves
_MOST_AT_ONCE = 200


@dataclass(frozen=True)
class Execution:
    span: Span
    id: str
    tool: str
    arguments: dict[str, Any]
    """Empty, too, where the span does not give them whole and by name."""
    loose_arguments: Any
    """What it gives then."""
    result: Any
    error: str | None
    interrupted: bool

    def reply(self, seen: ToolReply | None) -> ToolReply | None:
        """The span's own account, helped by what the model was shown. None if the call has not ended."""
        failed = self.error is not None or (seen is not None and bool(seen.failed))
        is_cut = beginning_of(self.result) is not None
        accounts = [None if is_cut else self.result, self.error or None, seen and seen.result, self.result]
        known = [account for account in accounts if account is not None]
        if not (known or failed or self.interrupted or self.span["end_ns"] or not self.span["start_ns"]):
            return None
        result = next((account for account in known if not failed or self._explains(account)), "")
        return ToolReply(
            self.id, self.tool, result, failed or None, self.interrupted or bool(seen and seen.interrupted)
        )

    def _explains(self, account: Any) -> bool:
        text = make_step(self.tool, result=account).result
        return bool(text) and text != "{}" and not says_nothing(text or "", self.tool)


def executions(spans: list[Span]) -> list[Execution]:
    """From spans with parents before their children. A call that several layers recorded is given once."""
    found: list[Execution] = []
    place_of: dict[str, int] = {}
    for made in _each(spans):
        recent = range(max(0, len(found) - _MOST_AT_ONCE), len(found))
        parent = place_of.get(made.span["parent_id"])
        is_inner = parent is not None and found[parent].tool == made.tool
        twin = parent if is_inner else next((n for n in recent if _is_same_call(found[n], made)), None)
        if twin is None:
            twin = len(found)
            found.append(made)
        else:
            found[twin] = _merged(found[twin], made)
        place_of[made.span["span_id"]] = twin
    return found


def _each(spans: list[Span]) -> Iterator[Execution]:
    for span in spans:
        if conventions.kind_of(span) == "tool":
            tool = as_text(conventions.attribute(span, *conventions.TOOL_NAME)) or span["name"].removeprefix(
                "execute_tool "
            )
            if not tool.startswith(_PARALLEL_CALLS_MERGED):
                yield _execution(span, tool)


def _execution(span: Span, tool: str) -> Execution:
    given, returned = _given(span), _returned(span, tool)
    arguments, error = _named_arguments(given), conventions.error_of(span)
    id = conventions.attribute(span, *conventions.CALL_ID) or as_dict(as_dict(given).get("kwargs")).get("tool_call_id")
    put_off = "pydantic_ai.tool.deferral.name" in span["attributes"]
    reasons = (
        error or "",
        conventions.raised_in(span),
        span["status_message"],
        as_text(span["attributes"].get("error.type")),
    )
    return Execution(
        span,
        as_text(id) or returned.id,
        tool,
        arguments or {},
        beginning_of(given) or given if arguments is None else None,
        returned.result,
        "" if error is None and returned.failed else error,
        put_off or any(map(is_control_flow, reasons)),
    )


def _given(span: Span) -> Any:
    given = conventions.attribute(span, *conventions.ARGUMENTS, *conventions.INPUT)
    if given is None and span["events"]:
        asked = (heard.arguments for heard in messages.sent_to(span) if isinstance(heard, ToolRequest))
        return next(
            asked, conventions.decoded(conventions.event_attributes(span, "gen_ai.tool.message").get("content"))
        )
    return given


def _named_arguments(given: Any) -> dict[str, Any] | None:
    """Tracers record the call that they wrapped, of which the tool's arguments are one part."""
    if not isinstance(given, dict):
        return None
    if "input_str" in given and "kwargs" in given:
        return as_dict(given.get("inputs")) or as_arguments(given["input_str"])
    if given.get("type") == "tool_call" and "args" in given:
        return as_arguments(given["args"])
    if given.keys() == {"args", "kwargs"}:
        return None if given["args"] else as_dict(given["kwargs"])
    inner = conventions.decoded(given["input"]) if given.keys() == {"input"} else None
    return inner if isinstance(inner, dict) else given


def _returned(span: Span, tool: str) -> ToolReply:
    """Tracers record the framework's message to the model, of which the tool's result is one part."""
    result = conventions.attribute(span, *conventions.RESULT, *conventions.OUTPUT)
    if result is None and span["events"]:
        told = (heard.result for heard in messages.reply_of(span) if isinstance(heard, ToolReply))
        choice = conventions.decoded(conventions.event_attributes(span, "gen_ai.choice").get("message"))
        result = next(told, choice)
    data = beginning_of(result) or result
    if isinstance(data, dict) and "output" in data and data.keys() <= {"output", "kwargs"}:
        data = data["output"]
        result = data if isinstance(result, dict) else result
    record = as_dict(data)
    if "response" in record and record.get("name") == tool:
        return ToolReply(as_text(record.get("id")), tool, record["response"])
    held = dicts_in(first(as_dict(record.get("update")), "messages") or (data if isinstance(data, list) else [data]))
    replies = messages.heard_in(filter(langchain.recognises, held))
    return next(
        (reply for reply in replies if isinstance(reply, ToolReply)),
        ToolReply("", tool, bedrock.text_of_result(result)),
    )


def _is_same_call(one: Execution, other: Execution) -> bool:
    """One instrumentation can record two equal calls at once, but then they are two."""
    if one.tool != other.tool or not overlap(one.span, other.span):
        return False
    if one.id and other.id:
        return one.id == other.id
    is_other_layer = conventions.instrumentor_of(one.span) != conventions.instrumentor_of(other.span)
    return is_other_layer and (one.arguments == other.arguments or not (one.arguments and other.arguments))


def _merged(outer: Execution, inner: Execution) -> Execution:
    return replace(
        outer,
        id=outer.id or inner.id,
        arguments=outer.arguments or inner.arguments,
        result=inner.result if outer.result is None else outer.result,
        error=inner.error if outer.error is None and outer.result is None else outer.error,
        interrupted=outer.interrupted or inner.interrupted,
    )
