"""Finds signs of tool calls that no reader understood, so that such a run is refused and not taken for mere talk."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from hardwon.errors import InvalidInput
from hardwon.traces.model import Message

WAY_FORWARD = "convert it to OpenAI chat messages, or add a reader (see 'Your own format' in docs/formats.md)"

_CALLS = re.compile(
    r"(?:tool|function)[_-]?(?:call|use|invocation|execution|result|response|output)s?(?:[_-]?(?:request|result)s?)?"
    r"|tool[_-]?(?:name|input|args)|actions?|calls|(?:intermediate_)?steps",
    re.I,
)
# These describe a run or offer it tools, and may use the same words.
_NOT_THE_RUN = {"metadata", "tools", "functions", "toolConfig", "usage", "config", "info", "extra", "response_format"}
_BESIDE_CONTENT = re.compile(r"role|name|id|type|status|timestamp|refusal|audio|reasoning\w*")
_CALL_IN_TEXT = re.compile(r"<(?:tool_call|tool_use|function_calls?|execute_\w{1,20})>|<function=|^Action Input:", re.M)
_RESULT_IN_TEXT = re.compile(
    r"<(?:returncode|(?:tool|function)_(?:response|result|output)s?|observation)>|(?:observation|execution result)\b"
    r"[^\n:]{0,100}:|\[\w{1,50}[^\n]{0,300}\] Result:",
    re.I,
)


class UnknownFormat(InvalidInput):
    def __init__(self, sign: str) -> None:
        super().__init__(f"unknown format: {sign}; {WAY_FORWARD}")


def field_with_calls(value: Any) -> str | None:
    """The name of a field, or the type of a block, that holds a call or a result."""
    if isinstance(value, list):
        return next(filter(None, map(field_with_calls, value)), None)
    for name, inner in value.items() if isinstance(value, dict) else ():
        if name in ("type", "kind") and isinstance(inner, str) and (inner == "tool" or _CALLS.fullmatch(inner)):
            return inner
        # Outside a message, a text under such a name is a label or a setting.
        is_data = isinstance(inner, dict | list) or (
            isinstance(inner, str) and ("role" in value or name.startswith("tool"))
        )
        if _CALLS.fullmatch(name) and inner and inner != "[]" and is_data:
            return str(name)
        if name not in _NOT_THE_RUN and (found := field_with_calls(inner)):
            return found
    return None


def field_with_words(message: dict[str, Any]) -> str | None:
    """Where a message that has no content may keep it instead."""
    fields = (name for name, value in message.items() if value and not _BESIDE_CONTENT.fullmatch(name))
    return None if "content" in message or "parts" in message else next(fields, None)


def refuse_calls_in_text(messages: Sequence[Message]) -> None:
    for said, reply in pairwise(messages):
        if said.role == "assistant" and (_CALL_IN_TEXT.search(said.text) or _RESULT_IN_TEXT.match(reply.text)):
            raise UnknownFormat("the tool calls are written in the messages' text")
