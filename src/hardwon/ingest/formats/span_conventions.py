"""What a span means under the GenAI and the OpenInference conventions."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from hardwon.traces.values import as_dict, as_text, dicts_in, first, parsed

Span = dict[str, Any]
Direction = Literal["input", "output"]

_FLATTENED = re.compile(r"llm\.(input|output)_messages\.([0-9]{1,6})\.message\.(.+)")
_NESTED = re.compile(r"(tool_calls|contents)\.([0-9]{1,6})\.(?:tool_call|message_content)\.(.+)")


@dataclass(frozen=True)
class Call:
    id: str
    tool: str
    arguments: Any = None


@dataclass(frozen=True)
class Said:
    role: str
    text: str


@dataclass(frozen=True)
class Answer:
    id: str
    result: Any


Part = Call | Said | Answer


def is_about_an_agent(span: Span) -> bool:
    return any(key.startswith(("gen_ai.", "openinference.")) for key in span["attributes"])


def tool_call(span: Span) -> Call | None:
    """The call that a span executed, if it is a tool's."""
    attributes = span["attributes"]
    id = as_text(first(attributes, "gen_ai.tool.call.id", "tool_call.id", "tool.id"))
    name = as_text(first(attributes, "gen_ai.tool.name", "tool.name")) or span["name"].removeprefix("execute_tool ")
    operation = attributes.get("gen_ai.operation.name", "execute_tool" if "gen_ai.tool.name" in attributes else None)
    if operation != "execute_tool" and as_text(attributes.get("openinference.span.kind")).upper() != "TOOL":
        return None
    return Call(id, name, first(attributes, "gen_ai.tool.call.arguments", "tool_arguments", "input.value"))


def tool_result(span: Span) -> Any:
    return first(span["attributes"], "gen_ai.tool.call.result", "tool_response", "output.value")


def error_of(span: Span) -> str | None:
    if not span["error"] and not span["attributes"].get("error.type"):
        return None
    raised: Any = next((event["attributes"] for event in reversed(span["events"]) if event["name"] == "exception"), {})
    parts = as_text(raised.get("exception.type")).rpartition(".")[2], as_text(raised.get("exception.message"))
    return ": ".join(filter(None, parts)) or span["status_message"] or as_text(span["attributes"].get("error.type"))


def was_put_off(span: Span) -> bool:
    """Waiting for a person's approval, or cancelled."""
    cancelled = (error_of(span) or "").startswith(("CancelledError", "KeyboardInterrupt", "GraphInterrupt"))
    return cancelled or "pydantic_ai.tool.deferral.name" in span["attributes"]


def parts(span: Span, direction: Direction) -> list[Part]:
    """What went into a model, or came out of it."""
    attributes = {key: value for holder in (*span["events"], span) for key, value in holder["attributes"].items()}
    messages = dicts_in(parsed(attributes.get(f"gen_ai.{direction}.messages"))) or _unflattened(attributes, direction)
    if direction == "input" and (instructions := attributes.get("gen_ai.system_instructions")):
        blocks = dicts_in(parsed(instructions)) or [{"type": "text", "content": instructions}]
        messages = [{"role": "system", "parts": blocks}, *messages]
    found = (_part(as_text(m.get("role")), part) for m in messages for part in dicts_in(m.get("parts")))
    return [part for part in found if part]


def _part(role: str, part: dict[str, Any]) -> Part | None:
    kind, id = part.get("type"), as_text(part.get("id"))
    if kind == "tool_call" and part.get("name"):
        return Call(id, as_text(part["name"]), part.get("arguments"))
    if kind == "tool_call_response":
        return Answer(id, first(part, "response", "result"))
    if kind == "text" and role in ("system", "developer", "user", "assistant") and part.get("content"):
        return Said(role, as_text(part["content"]))
    return None


def _unflattened(attributes: dict[str, Any], direction: Direction) -> list[dict[str, Any]]:
    """OpenInference's attribute for each field of each message, in GenAI's shape."""
    messages: dict[int, dict[str, Any]] = {}
    for key, value in attributes.items():
        if (match := _FLATTENED.fullmatch(key)) and match[1] == direction:
            messages.setdefault(int(match[2]), {})[match[3]] = value
    return [{"role": fields.get("role"), "parts": _parts_of(fields)} for _, fields in sorted(messages.items())]


def _parts_of(fields: dict[str, Any]) -> list[dict[str, Any]]:
    if fields.get("role") == "tool" or fields.get("tool_call_id"):
        result = first(fields, "content", "contents.0.message_content.text")
        return [{"type": "tool_call_response", "id": fields.get("tool_call_id"), "response": result}]
    nested: dict[tuple[str, int], dict[str, Any]] = {}
    for key, value in fields.items():
        if match := _NESTED.fullmatch(key):
            nested.setdefault((match[1], int(match[2])), {})[match[3]] = value
    found = [{"type": "text", "content": fields.get("content")}]
    for (kind, _), item in sorted(nested.items()):
        call = {"id": item.get("id"), "name": item.get("function.name"), "arguments": item.get("function.arguments")}
        found.append(
            {"type": "text", "content": item.get("text")} if kind == "contents" else {"type": "tool_call", **call}
        )
    return found


def unboxed(result: Any) -> tuple[Any, bool]:
    """LangChain's instrumentation records the whole ToolMessage. Gives its content, and whether it is an error."""
    outer = as_dict(parsed(result))
    message = as_dict(outer.get("data")) or outer
    is_message = outer.get("type") == "tool" and "tool_call_id" in message
    return (message.get("content"), message.get("status") == "error") if is_message else (result, False)
