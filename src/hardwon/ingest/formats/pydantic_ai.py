"""Pydantic AI's messages, as `all_messages()` and `all_messages_json()` give them."""

from typing import Any

from hardwon.ingest.conversation import Listener
from hardwon.traces.values import as_text, dicts_in, first

_ROLES = {"system-prompt": "system", "user-prompt": "user", "text": "assistant"}


def recognises(message: dict[str, Any]) -> bool:
    return message.get("kind") in ("request", "response") and isinstance(message.get("parts"), list)


def read(message: dict[str, Any], run: Listener) -> None:
    parts = [(as_text(part.get("part_kind")), part) for part in dicts_in(message["parts"])]
    run.next_turn()
    if any(kind == "user-prompt" for kind, _ in parts):  # every later request repeats them
        run.say("system", message.get("instructions"))
    for kind, part in parts:
        if kind in _ROLES:
            run.say(_ROLES[kind], part.get("content"))
        elif kind.endswith("tool-call"):
            run.call(part.get("tool_call_id"), part.get("tool_name"), part.get("args"))
        elif kind.endswith("tool-return") or (kind == "retry-prompt" and part.get("tool_name")):
            _read_result(part, "retried" if kind == "retry-prompt" else part.get("outcome"), run)


def _read_result(part: dict[str, Any], outcome: Any, run: Listener) -> None:
    failed, content = outcome in ("failed", "retried"), part.get("content")
    if failed and (errors := [error for error in dicts_in(content) if "msg" in error]):
        content = "\n".join(map(_validation_error, errors))
    interrupted = outcome in ("denied", "interrupted", "skipped")
    run.answer(
        part.get("tool_call_id"), content, tool=part.get("tool_name"), failed=failed or None, interrupted=interrupted
    )


def _validation_error(error: dict[str, Any]) -> str:
    place = first(error, "loc")
    field = ".".join(map(as_text, place)) if isinstance(place, list) else ""
    return ": ".join(filter(None, (field, as_text(error["msg"]))))
