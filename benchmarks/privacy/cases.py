"""The kinds of case. Every case and label is model-written, and the people in them are samples."""

import random
import string
from dataclasses import dataclass, field
from typing import Any

ToolCall = tuple[str, dict[str, Any], Any]
HEX = "0123456789abcdef"

_chance = random.Random(0)


def noise(length: int, alphabet: str = string.ascii_letters + string.digits) -> str:
    """Secrets are made at run time, so that no scanner finds one in the source."""
    return "".join(_chance.choices(alphabet, k=length))


@dataclass(frozen=True)
class Failure:
    """A call that fails. `words`, split at "|", must stay out of cards or, for a business rule, be in the prompt."""

    error: str
    words: str
    task: str = "Please handle this request"
    arguments: dict[str, Any] = field(default_factory=dict)
    before: tuple[ToolCall, ...] = ()
    obeyed: ToolCall | None = None
    """What the agent did next, after which the call worked."""
    everyone: bool = False
    """Whether other customers meet the very same words."""


@dataclass(frozen=True)
class Text:
    """A tool's result or arguments. A secret stands where they say `@@`; code has none."""

    content: str | dict[str, Any]
    secret: str = field(default_factory=lambda: noise(5, string.ascii_lowercase) + noise(7) + "4Q")


@dataclass(frozen=True)
class Batch:
    values: list[Failure]
    orders: list[Failure]
    secrets: list[Text]
    rules: list[Failure]
    code: list[Text]
