"""Messages made of typed parts, as OpenTelemetry's GenAI conventions write them."""

from typing import Any

from hardwon.ingest.conversation import Listener
from hardwon.ingest.formats import bedrock
from hardwon.traces.values import dicts_in, first


def recognises(message: dict[str, Any]) -> bool:
    return "role" in message and isinstance(message.get("parts"), list) and not message.get("content")


def read(message: dict[str, Any], run: Listener) -> None:
    run.next_turn()
    for part in dicts_in(message["parts"]):
        if part.get("type") == "tool_call":
            run.call(part.get("id"), part.get("name"), part.get("arguments"))
        elif part.get("type") == "tool_call_response":
            run.answer(part.get("id"), bedrock.text_of_result(first(part, "response", "result")), tool=part.get("name"))
        elif part.get("type") == "text" and message["role"] == "tool":
            run.answer(message.get("tool_call_id"), part.get("content"))
        elif part.get("type") == "text":
            run.say(message["role"], first(part, "content", "text"))
