"""The Vercel AI SDK's messages: those for the model, and those that `useChat` keeps. Versions 4 to 6."""

from typing import Any

from hardwon.ingest.conversation import Listener
from hardwon.traces.values import as_dict, as_text, dicts_in, first

_FOR_THE_MODEL = ("tool-call", "tool-result", "tool-error", "tool-approval-request", "tool-approval-response")
_OUTPUT_KINDS = ("text", "json", "content", "error-text", "error-json", "execution-denied")


def recognises(message: dict[str, Any]) -> bool:
    kinds = (as_text(part.get("type")) for part in _parts(message))
    return "role" in message and any(kind.startswith("tool-") or kind == "dynamic-tool" for kind in kinds)


def read(message: dict[str, Any], run: Listener) -> None:
    run.next_turn()
    for part in _parts(message):
        kind = as_text(part.get("type"))
        if kind == "text":
            run.say(message["role"], part.get("text"))
        elif kind == "step-start":
            run.next_turn()
        elif kind == "tool-invocation":
            _read_invocation(as_dict(part.get("toolInvocation")), run)
        elif kind in _FOR_THE_MODEL and "state" not in part:
            _read_model_part(kind, part, run)
        elif kind.startswith("tool-") or kind == "dynamic-tool":
            _read_chat_part(part.get("toolName") or kind.removeprefix("tool-"), part, run)


def _parts(message: dict[str, Any]) -> list[dict[str, Any]]:
    if parts := dicts_in(message.get("parts")) or dicts_in(message.get("content")):
        return parts
    calls = [{"type": "tool-invocation", "toolInvocation": call} for call in dicts_in(message.get("toolInvocations"))]
    return [*calls, {"type": "text", "text": message.get("content")}]


def _read_model_part(kind: str, part: dict[str, Any], run: Listener) -> None:
    id, tool = part.get("toolCallId"), part.get("toolName")
    if kind == "tool-call":
        run.call(id, tool, first(part, "input", "args"))
    elif kind == "tool-error":
        run.answer(id, part.get("error"), tool=tool, failed=True)
    elif kind == "tool-result":
        result = first(part, "output", "result")
        output = as_dict(result)
        is_typed = output.get("type") in _OUTPUT_KINDS and "output" in part and "text" not in output
        failed = part.get("isError") is True or (is_typed and output["type"].startswith("error"))
        denied = is_typed and output["type"] == "execution-denied"
        result = first(output, "value", "reason") if is_typed else result
        run.answer(id, result, tool=tool, failed=failed or None, interrupted=denied)


def _read_chat_part(tool: Any, part: dict[str, Any], run: Listener) -> None:
    """One part holds the call and, in its later states, the result."""
    id, state = part.get("toolCallId"), as_text(part.get("state"))
    run.call(id, tool, first(part, "input", "rawInput"))
    if state.startswith("output-"):
        result = first(part, "output", "errorText") if state != "output-denied" else None
        run.answer(id, result, tool=tool, failed=state == "output-error" or None, interrupted=state == "output-denied")


def _read_invocation(call: dict[str, Any], run: Listener) -> None:
    run.call(call.get("toolCallId"), call.get("toolName"), call.get("args"))
    if "result" in call:
        run.answer(call.get("toolCallId"), call["result"], tool=call.get("toolName"))
