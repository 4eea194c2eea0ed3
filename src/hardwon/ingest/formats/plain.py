"""Records that hold a whole run as a list of messages: the plain format, and logged requests with their responses."""

from dataclasses import replace
from typing import Any

from hardwon.errors import InvalidInput
from hardwon.ingest import dialects
from hardwon.ingest.conversation import Conversation, quoted
from hardwon.ingest.fields import PLAIN_NAMES, FieldNames, at_path, field_list, moment, with_fields
from hardwon.ingest.formats import mini_swe_agent
from hardwon.ingest.protocol import Unread
from hardwon.ingest.unknown import WAY_FORWARD, UnknownFormat, field_with_calls, refuse_calls_in_text
from hardwon.traces.model import Trace
from hardwon.traces.values import as_dict, dicts_in, first


def recognises(record: dict[str, Any]) -> bool:
    request = _request(record)
    lists = (request.get("input"), request.get("contents"), _response(record).get("output"))
    return "messages" in request or any(dialects.is_message(item) for items in lists for item in dicts_in(items)[:1])


def read(record: dict[str, Any], names: FieldNames = PLAIN_NAMES, *, chosen: bool = False) -> list[Trace | Unread]:
    """Where the user has `chosen` this format, a run without steps is believed."""
    request, response = _request(record), _response(record)
    # The server keeps the earlier turns of such a request.
    run = Conversation(partial=bool(first(request, "previous_response_id", "conversation")))
    if names.messages:
        messages = dialects.listed(at_path(record, names.messages), names.messages)
    else:
        run.say("system", dialects.instructions_in(request))
        messages = dialects.asked_in(request) + dialects.replied_in(response)
    for number, message in enumerate(messages, 1):
        try:
            dialects.read_message(message, run)
        except InvalidInput as error:
            raise InvalidInput(f"{error} (message {number})") from error
    trace = finished(run, chosen=chosen)
    if not trace.steps and not chosen and (field := field_with_calls(record)):
        raise UnknownFormat(f"the record holds tool calls under {field!r}")
    started = replace(trace, started_at=moment(first(response, "created_at", "created")))
    return [with_fields(started, record, names), *run.unread()]


def finished(run: Conversation, *, chosen: bool = False) -> Trace:
    """The run that a list of messages makes."""
    trace = run.trace()
    trace = mini_swe_agent.with_fenced_commands(trace) or trace
    if not trace.steps and run.strays:
        raise InvalidInput(run.strays[0])
    if not trace.steps and not chosen:
        refuse_calls_in_text(trace.messages)
    return trace


def advice(record: dict[str, Any]) -> str:
    """What to do about a record that no reader knows."""
    if isinstance(record.get("context.trace_id"), dict):
        return 'it is a table written column by column; export it with to_json(orient="records")'
    for name, value in record.items():
        for path, items in [(name, value), *((f"{name}.{key}", inner) for key, inner in as_dict(value).items())]:
            if isinstance(items, list) and items and dialects.is_message(items[0]):
                return (
                    f"its messages seem to be under {quoted(path)}: name that with --messages-field (messages_field=)"
                )
    return f"its fields are {field_list(record)}, and a run needs 'messages'; {WAY_FORWARD}"


def _request(record: dict[str, Any]) -> dict[str, Any]:
    if "messages" in record:
        return record
    wrapped = first(record, "request", "responses_create_params", "body", "values", "channel_values")
    return as_dict(wrapped) or as_dict(as_dict(record.get("input")).get("inputBodyJson")) or record


def _response(record: dict[str, Any]) -> dict[str, Any]:
    logged = as_dict(record.get("response")) or as_dict(as_dict(record.get("output")).get("outputBodyJson"))
    return logged or ({} if "messages" in record else record)
