"""JSON text that a logger or an exporter cut short."""

import json
import re
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

_OPENING = re.compile(r'[\[\s]{0,20}\{\s{0,20}"')
_LAST_TOKEN = 24  # room for half a word, and for a mark such as "...[truncated]"


def beginning_of(text: Any, *, whole_strings: bool = False) -> Any:
    """The data before the cut. None for whole JSON, and for text that is no JSON."""
    if not isinstance(text, str) or not _OPENING.match(text):
        return None
    try:
        json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        ends_early = error.msg != "Extra data" and error.pos >= len(text) - _LAST_TOKEN
        if ends_early or error.msg.startswith("Unterminated"):
            with suppress(ValueError):
                return from_json(text, allow_partial=True if whole_strings else "trailing-strings")
    except (ValueError, RecursionError):
        return None
    return None
