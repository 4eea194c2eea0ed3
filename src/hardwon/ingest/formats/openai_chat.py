"""OpenAI chat completions messages, with `tool_calls` or the legacy `function_call`."""

from typing import Any

from hardwon.errors import InvalidInput
from hardwon.ingest.conversation import Listener
from hardwon.traces.values import as_dict, first


def recognises(message: dict[str, Any]) -> bool:
    return "role" in message


def read(message: dict[str, Any], run: Listener) -> None:
    if str(message.get("role")).lower() in ("tool", "function"):
        flagged = first(message, "is_error", "isError", "error") is True or message.get("status") == "error"
        id, content = message.get("tool_call_id"), message.get("content")
        run.answer(id, content, tool=first(message, "name", "tool_name"), failed=flagged or None)
        return
    run.next_turn()
    run.say(message.get("role"), first(message, "content", "refusal"))
    calls = message.get("tool_calls") or ([message["function_call"]] if message.get("function_call") else [])
    if not isinstance(calls, list):
        raise InvalidInput("a message's tool_calls is not a list")
    for call in map(as_dict, calls):
        function = as_dict(first(call, "function", "custom")) or call
        run.call(call.get("id"), function.get("name"), first(function, "arguments", "args", "input"))
