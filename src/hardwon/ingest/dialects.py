"""Single messages, whoever's API they were written for, and where requests and responses keep them."""

from typing import Any, Protocol

from hardwon.errors import InvalidInput
from hardwon.ingest.conversation import Listener, quoted
from hardwon.ingest.fields import field_list
from hardwon.ingest.formats import (
    anthropic,
    bedrock,
    gemini,
    genai,
    langchain,
    openai_chat,
    openai_responses,
    pydantic_ai,
    vercel,
)
from hardwon.ingest.unknown import UnknownFormat, field_with_calls, field_with_words
from hardwon.traces.values import as_dict, dicts_in, first, parsed


class Dialect(Protocol):
    def recognises(self, message: dict[str, Any]) -> bool: ...
    def read(self, message: dict[str, Any], run: Listener) -> None: ...


# Chat comes last: it takes any message that has a role.
_DIALECTS: tuple[Dialect, ...] = (
    anthropic,
    bedrock,
    vercel,
    pydantic_ai,
    gemini,
    genai,
    langchain,
    openai_responses,
    openai_chat,
)
_INSTRUCTIONS = ("system", "instructions", "systemInstruction", "system_instruction")


def is_message(value: Any) -> bool:
    return _dialect(value) is not None


def read_message(message: Any, run: Listener) -> None:
    dialect, before = _dialect(message), run.calls_and_results
    if dialect is None:
        found = f"has the fields {field_list(message)}" if isinstance(message, dict) else "is not an object"
        raise InvalidInput(f"a message is in an unknown format: it {found}")
    dialect.read(message, run)
    # These take what they do not know for a message that only talks.
    if dialect in (gemini, genai, openai_chat) and run.calls_and_results == before and not gemini.is_event(message):
        if field := field_with_calls(message):
            raise UnknownFormat(f"a message holds tool calls under {field!r}")
        if field := field_with_words(message):
            raise UnknownFormat(f"a message has {quoted(field)}, and no 'content'")


def instructions_in(request: dict[str, Any]) -> Any:
    given = first(request, *_INSTRUCTIONS) or first(as_dict(request.get("config")), *_INSTRUCTIONS)
    return given.get("parts") if isinstance(given, dict) else given


def asked_in(request: dict[str, Any]) -> list[Any]:
    if "messages" in request:
        return listed(request["messages"], "messages")
    name = "contents" if "contents" in request else "input"
    given = request.get(name) or []
    return [{"role": "user", "content": given}] if isinstance(given, str) else listed(given, name)


def replied_in(response: dict[str, Any]) -> list[Any]:
    """Of several alternatives, the first."""
    if "role" in response:
        return [response]
    alternatives = first(response, "choices", "candidates", "generations")
    while isinstance(alternatives, list) and alternatives:
        alternatives = alternatives[0]
    holder = as_dict(alternatives) or as_dict(response.get("output")) or response
    reply = first(holder, "message", "content")
    return [reply] if is_message(reply) else dicts_in(response.get("output"))


def listed(value: Any, name: str) -> list[Any]:
    messages = parsed(value)  # exports of database tables keep them as JSON text
    if not isinstance(messages, list):
        raise InvalidInput(f"{name!r} is not a list of messages")
    return messages


def _dialect(message: Any) -> Dialect | None:
    return next((d for d in _DIALECTS if d.recognises(message)), None) if isinstance(message, dict) else None
