"""Messages of Amazon Bedrock's Converse API, which Strands Agents also keeps."""

from typing import Any

from hardwon.ingest.conversation import Listener
from hardwon.traces.values import as_dict, as_text, dicts_in, first

_KINDS = ("text", "json", "image", "document", "video", "searchResult")


def recognises(message: dict[str, Any]) -> bool:
    return "role" in message and any(
        first(block, "toolUse", "toolResult") for block in dicts_in(message.get("content"))
    )


def read(message: dict[str, Any], run: Listener) -> None:
    run.next_turn()
    for block in dicts_in(message["content"]):
        if use := as_dict(block.get("toolUse")):
            run.call(use.get("toolUseId"), use.get("name"), use.get("input"))
        elif result := as_dict(block.get("toolResult")):
            failed = result.get("status") == "error"
            run.answer(result.get("toolUseId"), text_of_result(result.get("content")), failed=failed or None)
        elif "text" in block:
            run.say(message["role"], block["text"])


def text_of_result(content: Any) -> Any:
    """Each block has one field, which is named for its kind. Any other value comes back as it is."""
    blocks = [(kind, block[kind]) for block in dicts_in(content) for kind in _KINDS if block.keys() == {kind}]
    if not isinstance(content, list) or len(blocks) != len(content):
        return content
    return "\n".join(as_text(value) if kind in ("text", "json") else f"[{kind}]" for kind, value in blocks)
