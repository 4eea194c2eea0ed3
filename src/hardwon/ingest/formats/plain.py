"""Records that hold a whole run as a list of messages: the plain format, and logged requests with their responses."""

from types import ModuleType
from typing import Any

from hardwon.errors import InvalidInput
from hardwon.ingest.conversation import Conversation, quoted
from hardwon.ingest.fields import PLAIN_NAMES, FieldNames, at_path, field_list, moment, with_fields
from hardwon.ingest.formats import anthropic, langchain, openai_chat, openai_responses
from hardwon.ingest.protocol import Unread
from hardwon.traces.model import Trace
from hardwon.traces.values import as_dict, dicts_in, first, parsed

# Chat comes last: it takes any message that has a role.
_DIALECTS = (anthropic, langchain, openai_responses, openai_chat)


def is_message(value: Any) -> bool:
    return _dialect(value) is not None


def read_message(message: Any, run: Conversation) -> None:
    dialect = _dialect(message)
    if dialect is None:
        found = f"has the fields {field_list(message)}" if isinstance(message, dict) else "is not an object"
        raise InvalidInput(f"a message is in an unknown format: it {found}")
    dialect.read(message, run)


def recognises(record: dict[str, Any]) -> bool:
    request = _request(record)
    items = [*dicts_in(request.get("input"))[:1], *dicts_in(_response(record).get("output"))[:1]]
    return "messages" in request or any(map(is_message, items))


def read(record: dict[str, Any], names: FieldNames = PLAIN_NAMES) -> list[Trace | Unread]:
    request, response = _request(record), _response(record)
    # The server keeps the earlier turns of such a request.
    run = Conversation(partial=bool(first(request, "previous_response_id", "conversation")))
    if names.messages:
        messages = _listed(at_path(record, names.messages), names.messages)
    else:
        run.say("system", first(request, "system", "instructions"))
        messages = _asked(request) + _replied(response)
    for number, message in enumerate(messages, 1):
        try:
            read_message(message, run)
        except InvalidInput as error:
            raise InvalidInput(f"{error} (message {number})") from error
    trace = run.trace(started_at=moment(first(response, "created_at", "created")))
    return [with_fields(trace, record, names)]


def advice(record: dict[str, Any]) -> str:
    """What to do about a record that no reader knows."""
    for name, value in record.items():
        for path, items in [(name, value), *((f"{name}.{key}", inner) for key, inner in as_dict(value).items())]:
            if isinstance(items, list) and items and is_message(items[0]):
                return (
                    f"its messages seem to be under {quoted(path)}: name that with --messages-field (messages_field=)"
                )
    return f"its fields are {field_list(record)}, and a run needs 'messages'"


def _dialect(message: Any) -> ModuleType | None:
    return next((d for d in _DIALECTS if d.recognises(message)), None) if isinstance(message, dict) else None


def _request(record: dict[str, Any]) -> dict[str, Any]:
    if "messages" in record:
        return record
    return as_dict(first(record, "request", "responses_create_params", "body", "values", "channel_values")) or record


def _response(record: dict[str, Any]) -> dict[str, Any]:
    return as_dict(record.get("response")) or ({} if "messages" in record else record)


def _asked(request: dict[str, Any]) -> list[Any]:
    if "messages" in request:
        return _listed(request["messages"], "messages")
    given = request.get("input") or []
    return [{"role": "user", "content": given}] if isinstance(given, str) else _listed(given, "input")


def _replied(response: dict[str, Any]) -> list[Any]:
    if "role" in response:
        return [response]
    choices = [choice["message"] for choice in dicts_in(response.get("choices"))[:1] if "message" in choice]
    return choices or dicts_in(response.get("output"))


def _listed(value: Any, name: str) -> list[Any]:
    messages = parsed(value)  # exports of database tables keep them as JSON text
    if not isinstance(messages, list):
        raise InvalidInput(f"{name!r} is not a list of messages")
    return messages
