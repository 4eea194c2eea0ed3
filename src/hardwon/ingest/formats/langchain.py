"""LangChain messages, as written by `messages_to_dict`, `dumpd` or `model_dump`."""

from typing import Any

from hardwon.ingest.conversation import Listener
from hardwon.ingest.formats import anthropic, bedrock, openai_chat
from hardwon.traces.values import as_dict, dicts_in

_KINDS = ("human", "ai", "system", "tool", "function", "chat", "remove")


def recognises(message: dict[str, Any]) -> bool:
    kind, fields = _opened(message)
    return "role" not in message and kind in _KINDS and "content" in fields


def read(message: dict[str, Any], run: Listener) -> None:
    kind, fields = _opened(message)
    if kind == "remove":
        return
    # A call whose arguments could not be parsed was still made, and is usually answered with an error.
    calls = dicts_in(fields.get("tool_calls")) + [
        c for c in dicts_in(fields.get("invalid_tool_calls")) if c.get("name")
    ]
    raw = as_dict(fields.get("additional_kwargs"))
    chat = {
        **fields,
        "role": fields.get("role") if kind == "chat" else kind,
        "tool_calls": calls or raw.get("tool_calls"),
        "function_call": raw.get("function_call"),
    }
    # Some providers' calls stay in the content, as their API wrote them.
    native = next((dialect for dialect in (anthropic, bedrock) if dialect.recognises(chat)), None)
    (native if native and kind != "tool" and not chat["tool_calls"] else openai_chat).read(chat, run)


def _opened(message: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    kind, path = message.get("type"), message.get("id")
    if kind == "constructor" and isinstance(path, list) and path:
        kind = path[-1]
    fields = as_dict(message.get("kwargs")) or as_dict(message.get("data")) or message
    return str(kind).removesuffix("Chunk").removesuffix("Message").lower(), fields
