"""What a model was sent and what it replied, from any of the ways in which spans record that."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from hardwon.errors import InvalidInput
from hardwon.ingest import dialects
from hardwon.ingest.conversation import ROLES, text_of
from hardwon.ingest.cut_json import beginning_of
from hardwon.ingest.spans import conventions
from hardwon.ingest.spans.model import Span
from hardwon.traces.values import as_arguments, as_dict, as_text, dicts_in, first

# OpenInference and OpenLLMetry write an attribute for each field of each message.
_SENT_FIELD = re.compile(r"(?:llm\.input_messages|gen_ai\.prompt)\.([0-9]{1,6})\.(?:message\.)?(.+)")
_REPLY_FIELD = re.compile(r"(?:llm\.output_messages|gen_ai\.completion)\.([0-9]{1,6})\.(?:message\.)?(.+)")
_ITEM_FIELD = re.compile(r"(tool_calls|contents)\.([0-9]{1,6})\.(?:tool_call\.|message_content\.)?(?:function\.)?(.+)")
_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
_SENT = ("ai.prompt.messages", "gcp.vertex.agent.llm_request", "ai.prompt", *conventions.INPUT)
_REPLY = ("gcp.vertex.agent.llm_response", *conventions.OUTPUT)
_WRAPPERS = ("inputs", "outputs", "kwargs", "new_message", "output")
_MAX_WRAPPERS = 4


@dataclass(frozen=True)
class Utterance:
    role: str
    text: str


@dataclass(frozen=True)
class ToolRequest:
    id: str
    tool: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class ToolReply:
    id: str
    tool: str
    result: Any
    failed: bool | None = None
    interrupted: bool = False


Heard = Utterance | ToolRequest | ToolReply


@dataclass
class _Notes:
    """Listens to messages without pairing calls with results, since one span holds only a part of the run."""

    heard: list[Heard] = field(default_factory=list)
    calls_and_results: int = 0

    def say(self, role: Any, content: Any) -> None:
        if (speaker := ROLES.get(as_text(role).lower())) and (text := text_of(content).strip()):
            self.heard.append(Utterance(speaker, text))

    def next_turn(self) -> None:
        pass

    def call(self, id: Any, tool: Any, arguments: Any, *, server: Any = None) -> None:
        if isinstance(tool, str) and as_text(tool).strip():
            self.calls_and_results += 1
            self.heard.append(ToolRequest(as_text(id), as_text(tool), as_arguments(arguments)))

    def answer(
        self, id: Any, result: Any, *, tool: Any = None, failed: bool | None = None, interrupted: bool = False
    ) -> None:
        self.calls_and_results += 1
        # Langfuse lists the tools on offer as messages of theirs.
        if (id or tool) and (result is not None or failed or interrupted):
            self.heard.append(ToolReply(as_text(id), as_text(tool), result, failed, interrupted))


def sent_to(span: Span) -> list[Heard]:
    attributes = _with_events(span)
    instructions = conventions.decoded(attributes.get("gen_ai.system_instructions"))
    opening = (
        {"role": "system", "parts": instructions}
        if dicts_in(instructions)
        else {"role": "system", "content": instructions}
    )
    return heard_in([opening]) + (
        heard_in(_messages(attributes.get("gen_ai.input.messages")))
        or heard_in(_unflattened(attributes, _SENT_FIELD))
        or heard_in(_sent_in_events(span))
        or heard_in(_messages(first(attributes, *_SENT)))
    )


def reply_of(span: Span) -> list[Heard]:
    attributes = _with_events(span)
    heard = (
        heard_in(_messages(attributes.get("gen_ai.output.messages"), is_reply=True))
        or heard_in(_unflattened(attributes, _REPLY_FIELD), role="assistant")
        or heard_in(_ai_sdk_reply(attributes))
        or heard_in(_reply_in_events(span))
    )
    if heard or conventions.kind_of(span) != "model":
        return heard
    output = first(attributes, *_REPLY)
    is_text = isinstance(text := conventions.decoded(output), str) and not text.startswith(("{", "["))
    return heard_in([{"content": text}] if is_text else _messages(output, is_reply=True), role="assistant")


def history_in(span: Span) -> list[Heard]:
    """The whole conversation, where an agent returns that."""
    return heard_in(_messages(first(span["attributes"], *conventions.OUTPUT), is_reply=True))


def heard_in(messages: Iterable[Any], *, role: str | None = None) -> list[Heard]:
    notes = _Notes()
    for message in messages:
        with suppress(InvalidInput):  # other spans may tell the same; a trace whose calls stay unread is refused later
            dialects.read_message({**message, "role": role} if role and _lacks_role(message) else message, notes)
    return notes.heard


def _lacks_role(message: Any) -> bool:
    return isinstance(message, dict) and not message.get("role") and not first(message, "type", "kind")


def _with_events(span: Span) -> dict[str, Any]:
    return {key: value for holder in (*span["events"], span) for key, value in holder["attributes"].items()}


def _messages(value: Any, *, is_reply: bool = False, depth: int = 0) -> list[Any]:
    """The messages in a request, a response or a list, with whatever a tracer has put around it."""
    data = conventions.decoded(value)
    data = beginning_of(data, whole_strings=is_reply) or data  # half of a tool's name would be another tool
    if isinstance(data, list):
        return [_paired(item) for inner in data for item in (inner if _is_batch(inner) else [inner])]
    if not isinstance(data, dict) or depth > _MAX_WRAPPERS:
        return []
    if dialects.is_message(data):
        return [data]
    if is_reply and (replied := dialects.replied_in(data)):
        return replied
    if (listed := first(data, "messages", "contents", "input")) is not None:
        opening = [{"role": "system", "content": dialects.instructions_in(data)}]
        asked = [{"role": "user", "content": listed}] if isinstance(listed, str) and not is_reply else []
        return opening + (_messages(listed, is_reply=is_reply, depth=depth + 1) or asked)
    return _messages(first(data, *_WRAPPERS), is_reply=is_reply, depth=depth + 1)


def _is_batch(item: Any) -> bool:
    return isinstance(item, list) and bool(dicts_in(item))


def _paired(item: Any) -> Any:
    """LangChain also takes a message as a role and a text."""
    return {"role": item[0], "content": item[1]} if isinstance(item, list) and len(item) == 2 else item


def _unflattened(attributes: dict[str, Any], pattern: re.Pattern[str]) -> list[dict[str, Any]]:
    messages: dict[int, dict[str, Any]] = {}
    for key, value in attributes.items():
        if match := pattern.fullmatch(key):
            messages.setdefault(int(match[1]), {})[match[2]] = value
    return [_chat_message(fields) for _, fields in sorted(messages.items())]


def _chat_message(fields: dict[str, Any]) -> dict[str, Any]:
    items: dict[tuple[str, int], dict[str, Any]] = {}
    for key, value in fields.items():
        if match := _ITEM_FIELD.fullmatch(key):
            items.setdefault((match[1], int(match[2])), {})[match[3]] = value
    calls = [item for (kind, _), item in sorted(items.items()) if kind == "tool_calls"]
    if name := first(fields, "function_call_name", "function_call.name"):
        calls.append(
            {"name": name, "arguments": first(fields, "function_call_arguments_json", "function_call.arguments")}
        )
    texts = [item for (kind, _), item in sorted(items.items()) if kind == "contents"]
    content = fields.get("content") if "content" in fields or not texts else text_of(texts)
    role = "tool" if fields.get("tool_call_id") else fields.get("role")
    if role != "tool" and not calls and dicts_in(blocks := conventions.decoded(content)):
        # OpenLLMetry keeps a provider's own blocks as JSON text.
        content = blocks if all("type" in block for block in dicts_in(blocks)) else content
    return {"role": role, "content": content, "tool_calls": calls} | {
        n: fields.get(n) for n in ("tool_call_id", "name")
    }


def _ai_sdk_reply(attributes: dict[str, Any]) -> list[dict[str, Any]]:
    calls = [
        {**call, "type": "tool-call"}
        for call in dicts_in(_messages(attributes.get("ai.response.toolCalls"), is_reply=True))
    ]
    return [{"role": "assistant", "content": [{"type": "text", "text": attributes.get("ai.response.text")}, *calls]}]


def _sent_in_events(span: Span) -> list[dict[str, Any]]:
    named = ((_MESSAGE_EVENT.fullmatch(event["name"]), event["attributes"]) for event in span["events"])
    return [_event_message(found[1], fields, "content") for found, fields in named if found]


def _reply_in_events(span: Span) -> list[dict[str, Any]]:
    return [_event_message("assistant", conventions.event_attributes(span, "gen_ai.choice"), "message")]


def _event_message(role: str, fields: dict[str, Any], name: str) -> dict[str, Any]:
    """Earlier GenAI conventions give each message an event."""
    content = conventions.decoded(fields.get(name))
    whole = {
        "role": role,
        "tool_call_id": fields.get("id"),
        "tool_calls": conventions.decoded(fields.get("tool_calls")),
    }
    return whole | (as_dict(content) if name == "message" and isinstance(content, dict) else {"content": content})
