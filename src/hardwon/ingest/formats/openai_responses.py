"""Items of OpenAI's Responses API. Its messages are read as chat messages."""

from typing import Any

from hardwon.ingest.conversation import Listener
from hardwon.traces.values import as_dict, as_text, dicts_in, first

_NO_STEP = ("reasoning", "item_reference", "compaction", "compaction_trigger", "additional_tools", "program")
# These run on OpenAI's side, and hold their own result.
_HOSTED = ("mcp_call", "web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call")


def recognises(item: dict[str, Any]) -> bool:
    kind = str(item.get("type"))
    return "role" not in item and (kind.endswith(("_call", "_output")) or kind.startswith("mcp_") or kind in _NO_STEP)


def read(item: dict[str, Any], run: Listener, *, failed: bool | None = None) -> None:
    kind, id = str(item.get("type")), first(item, "call_id", "id")
    if kind.endswith("_call"):
        _call(kind, id, item, run)
    elif kind.endswith("_output") and kind != "program_output":
        output = _shell_output(item) if kind == "shell_call_output" else first(item, "output", "tools")
        run.answer(id, output, failed=item.get("status") == "failed" or failed)
        run.next_turn()


def _call(kind: str, id: Any, item: dict[str, Any], run: Listener) -> None:
    name = item.get("name") if kind in ("function_call", "custom_tool_call", "mcp_call") else kind.removesuffix("_call")
    namespace = as_text(item.get("namespace"))
    server = item.get("server_label") or (namespace[5:].strip("_") if namespace.startswith("mcp__") else None)
    run.call(id, name, first(item, "arguments", "input", "action", "operation", "queries", "code"), server=server)
    if kind in _HOSTED and item.get("status") not in ("in_progress", "calling", "searching", "incomplete"):
        error = first(as_dict(item.get("error")), "message", "content") or item.get("error")
        failed = bool(error) or item.get("status") == "failed"
        run.answer(id, error or first(item, "output", "outputs", "results"), failed=failed or None)
        run.next_turn()


def _shell_output(item: dict[str, Any]) -> Any:
    """One call runs several commands: the first to go wrong gives the outcome."""
    commands = dicts_in(item.get("output"))
    if not commands:
        return item.get("output")
    outcomes = [as_dict(command.get("outcome")) for command in commands]
    streams = {name: "".join(as_text(command.get(name)) for command in commands) for name in ("stdout", "stderr")}
    return {**streams, "outcome": next((outcome for outcome in outcomes if outcome.get("exit_code") != 0), outcomes[0])}
