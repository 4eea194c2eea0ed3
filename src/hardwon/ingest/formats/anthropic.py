"""Anthropic messages, whose calls and results are blocks of content."""

from typing import Any

from hardwon.ingest.conversation import Listener
from hardwon.traces.values import as_dict, dicts_in

_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")


def recognises(message: dict[str, Any]) -> bool:
    blocks = dicts_in(message.get("content"))
    return "role" in message and any(block.get("type") in _CALLS or is_result(block) for block in blocks)


def read(message: dict[str, Any], run: Listener) -> None:
    run.next_turn()
    for block in dicts_in(message["content"]):
        if block.get("type") == "text":
            run.say(message["role"], block.get("text"))
        else:
            read_tool_block(block, run)


def is_result(block: dict[str, Any]) -> bool:
    """Tools that run on Anthropic's side have a type each, such as `web_search_tool_result`."""
    return str(block.get("type")).endswith("tool_result")


def read_tool_block(block: dict[str, Any], run: Listener) -> None:
    if block.get("type") in _CALLS:
        run.call(block.get("id"), block.get("name"), block.get("input"), server=block.get("server_name"))
    elif is_result(block):
        content = block.get("content")
        error_code = as_dict(content).get("error_code") if block["type"] != "tool_result" else None
        run.answer(
            block.get("tool_use_id"), error_code or content, failed=bool(block.get("is_error") or error_code) or None
        )
        if block["type"] != "tool_result":  # the model goes on within the same message
            run.next_turn()
