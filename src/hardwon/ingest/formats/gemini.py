"""Gemini's contents, in the API's spelling or the Python SDK's, and the Google ADK events that wrap them."""

from typing import Any

from hardwon.ingest.conversation import Listener
from hardwon.traces.values import as_dict, as_text, dicts_in, first

# ADK puts its questions to the user in the form of calls, and tells the model of a call that waits for the answer.
_ASKS_THE_USER = "adk_request_"
_HELD_BACK = ("This tool call requires confirmation", "This tool call is rejected")


def recognises(message: dict[str, Any]) -> bool:
    parts = message.get("parts")
    is_content = isinstance(parts, list) and not message.get("content")
    return is_event(message) or (is_content and not any("type" in part for part in dicts_in(parts)))


def is_event(message: dict[str, Any]) -> bool:
    return "author" in message and ("invocation_id" in message or "invocationId" in message)


def read(message: dict[str, Any], run: Listener) -> None:
    if message.get("partial"):  # a piece of a streamed event, which follows whole
        return
    content = as_dict(message.get("content")) if is_event(message) else message
    role = content.get("role") or ("user" if message.get("author", "user") == "user" else "model")
    run.next_turn()
    parts = content.get("parts")
    for part in parts if isinstance(parts, list) else []:
        _read_part(role, {"text": part} if isinstance(part, str) else as_dict(part), run)


def _read_part(role: Any, part: dict[str, Any], run: Listener) -> None:
    if call := as_dict(first(part, "functionCall", "function_call")):
        if not as_text(call.get("name")).startswith(_ASKS_THE_USER):
            run.call(call.get("id"), call.get("name"), call.get("args"))
    elif reply := as_dict(first(part, "functionResponse", "function_response")):
        response = reply.get("response")
        held_back = as_text(as_dict(response).get("error")).startswith(_HELD_BACK)
        if not as_text(reply.get("name")).startswith(_ASKS_THE_USER):
            run.answer(reply.get("id"), response, tool=reply.get("name"), interrupted=held_back)
    elif code := as_dict(first(part, "executableCode", "executable_code")):
        run.call(code.get("id"), "code_execution", {"code": code.get("code")})
    elif ran := as_dict(first(part, "codeExecutionResult", "code_execution_result")):
        failed = ran.get("outcome") in ("OUTCOME_FAILED", "OUTCOME_DEADLINE_EXCEEDED")
        run.answer(ran.get("id"), ran.get("output"), tool="code_execution", failed=failed)
        run.next_turn()
    elif part.get("text") and not part.get("thought"):
        run.say(role, part["text"])
